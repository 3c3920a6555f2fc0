"""`cw mcp --serve` with the mcp-mailbox adapter: over the bare wire, and with the real Claude Code as the client."""

import itertools
import json
import re
import subprocess

import pytest

from adapters.agents.mcp_mailbox import RULES
from tests.lab.fixable_project import FIX, red_project
from tests.lab.sandbox import CW
from tests.lab.waiting import until

MAILBOX = {"adapter": "mcp-mailbox"}
HELLO = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class Client:
    """Any line on stdout that is not JSON fails the test."""

    def __init__(self, box, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": (box.root / "mcp.log").open("ab")}
        self.server = subprocess.Popen([CW, "mcp", "--serve", *arguments], cwd=box.project, env=box.env, **pipes)
        self._ids = itertools.count(1)
        self.greeting = self.request("initialize", HELLO)["result"]
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def send(self, frame):
        self.server.stdin.write((frame if isinstance(frame, bytes) else json.dumps(frame).encode()) + b"\n")
        self.server.stdin.flush()

    def begin(self, method, params=None):
        number = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params or {}})
        return number

    def request(self, method, params=None):
        number = self.begin(method, params)
        return next(frame for frame in map(json.loads, self.server.stdout) if frame.get("id") == number)

    def call(self, tool, *, fails=False, **arguments):
        result = self.request("tools/call", {"name": tool, "arguments": arguments})["result"]
        assert bool(result.get("isError")) is fails, result
        return result["content"][0]["text"]

    def check(self):
        return until(lambda: "still checking" not in (text := self.call("overseer_check")) and text)

    def report(self, summary, **more):
        assert "recorded" in self.call("overseer_report", summary=summary, **more)


@pytest.mark.programs("claude")
def test_claude_code_takes_a_project_from_red_to_done(box):
    check = {"tool": "mcp__cw__overseer_check"}
    claim = {"tool": "mcp__cw__overseer_report", "args": {"summary": "Mended the total.", "done": True}}
    box.real_agent("claude", [check, claim, check, {"run": FIX}, claim, check, {"say": "Goodbye."}])
    red_project(box, MAILBOX)
    box.sh("cw init --rules >> CLAUDE.md")
    servers = json.dumps({"mcpServers": {"cw": {"command": "cw", "args": ["mcp", "--serve", "--wait", "200"]}}})
    flags = ["--mcp-config", servers, "--allowedTools", "mcp__cw,Bash", "--output-format=stream-json", "--verbose"]

    done = box.run("claude", "-p", *flags, stdin="Work on the plan.", env={"MCP_TIMEOUT": "120000"})

    heard = [str(event["message"]) for event in map(json.loads, done.stdout.splitlines()) if event["type"] == "user"]
    assert "Mend the total" in heard[0] and "[cw:" in heard[0], done.stdout + done.stderr
    assert "grep -qx 42 total.txt" in heard[2]
    assert "verified that the work is done" in heard[-1]
    status = box.status()
    assert (status["stop_reason"], status["budget"]["rounds"]) == ("done", 2)


def test_a_whip_stays_until_the_next_report_and_the_end_of_the_run_is_told(box):
    red_project(box, MAILBOX)
    run = box.start_cw("run", "--headless")
    box.until_state("working")
    agent = Client(box)

    whip = agent.check()
    assert "Mend the total" in whip
    assert agent.check() == whip
    box.sh(FIX)
    agent.report("修好了", evidence="grep passes", files=["total.txt"], done=True)

    assert "verified that the work is done" in agent.check()
    assert run.wait() == 0
    assert "verified that the work is done" in agent.check()


def test_a_report_before_any_engine_is_the_first_answer_even_if_its_client_hangs_up(box):
    red_project(box, MAILBOX, guard={"max_blocked_rounds": 1})
    agent = Client(box)
    report = {"summary": "```\nan open fence", "blocked": True, "blockedReason": "which --> currency?"}
    agent.begin("tools/call", {"name": "overseer_report", "arguments": report})
    agent.server.stdin.close()
    assert agent.server.wait() == 0

    done = box.cw("run", "--headless", expect=14)

    assert "currency?" in done.stdout + done.stderr
    assert "finished (blocked)" in Client(box).check()


def test_a_report_that_comes_while_the_first_check_runs_is_judged_before_any_whip(box):
    check = f"touch {box.root}/began; until test -e {box.root}/go; do sleep 0.1; done; false"
    red_project(box, MAILBOX, evidence={"verify": [check]}, guard={"max_blocked_rounds": 1})
    run = box.start_cw("run", "--headless")
    agent = Client(box)
    until((box.root / "began").exists, explain=run.output)

    agent.report("I cannot go on.", blocked=True, blockedReason="which currency?")
    (box.root / "go").touch()

    assert "finished (blocked)" in agent.check()
    assert (run.wait(), box.status()["budget"]["rounds"]) == (14, 0)
    assert "which currency?" in run.output()


def test_a_client_that_dies_while_it_waits_loses_no_whip(box):
    check = f"touch {box.root}/began; until test -e {box.root}/go; do sleep 0.1; done; false"
    red_project(box, MAILBOX, evidence={"verify": [check]})
    first = Client(box)
    first.begin("tools/call", {"name": "overseer_check"})
    until((box.root / "began").exists)

    first.server.stdin.close()
    assert first.server.wait(30) == 0
    (box.root / "go").touch()

    assert "Mend the total" in Client(box).check()
    assert box.status()["budget"]["rounds"] == 1


def test_a_whip_that_a_report_overtook_is_not_lost(box):
    red_project(box, MAILBOX)
    box.start_cw("run", "--headless")
    box.until_state("working")
    agent = Client(box)
    box.cw("whip", "Use euros.", expect=0)

    agent.report("First look.")
    until(lambda: "Use euros." in (box.agent().get("last_whip") or ""), explain=box.status)
    box.write("notes.txt", "progress")
    agent.report("Second look.")

    assert "Use euros." in agent.check()


def test_a_slow_verdict_a_pause_and_a_dead_engine_each_get_an_answer(box):
    red_project(box, MAILBOX, evidence={"verify": [f"until test -e {box.root}/go; do sleep 0.1; done; false"]})
    agent = Client(box, "--wait", "1")
    assert "call overseer_check again" in agent.call("overseer_check")
    (box.root / "go").touch()
    whip = agent.check()

    box.sh(f"kill -9 {box.status()['engine']['pid']}")
    until(lambda: not box.status()["engine"]["alive"])
    assert agent.check() == whip

    box.cw("pause", expect=0)
    assert "may end your turn" in agent.check()
    assert box.status()["budget"]["rounds"] == 1


def test_two_agents_have_a_mailbox_each(box):
    for name in ("api", "web"):
        box.write(f"{name}/PLAN.md", f"# {name}\n\n- [ ] Finish the {name} part\n")
    box.settings(
        agents=[MAILBOX | {"name": name, "cwd": name} for name in ("api", "web")], evidence={"verify": ["false"]}
    )

    assert "Finish the web part" in Client(box, "--name", "web").check()
    assert "Finish the api part" in Client(box, "--name", "api").check()


def test_bad_frames_and_arguments_are_refused_and_the_server_keeps_running(box):
    agent = Client(box)
    assert (agent.greeting["protocolVersion"], agent.greeting["instructions"]) == ("2024-11-05", RULES)

    for frame in (b"not json", b"\xff\xfe", b"[]", b"[" * 100_000, b"x" * (40 << 20)):
        agent.send(frame)
        refusal = json.loads(agent.server.stdout.readline())
        assert (refusal["id"], refusal["error"]["code"]) == (None, -32600)
    agent.send(b'{"jsonrpc": "2.0", "id": "x"}\n\r')
    agent.send(b'\xef\xbb\xbf{"jsonrpc": "2.0", "id": "marked", "method": "ping"}\r')
    assert json.loads(agent.server.stdout.readline())["id"] == "marked"

    assert agent.request("ping")["result"] == {}
    assert agent.request("no/such/method")["error"]["code"] == -32601
    tools = {tool["name"]: tool["inputSchema"] for tool in agent.request("tools/list")["result"]["tools"]}
    assert (list(tools), tools["overseer_report"]["required"]) == (["overseer_check", "overseer_report"], ["summary"])
    assert "summary" in agent.call("overseer_report", fails=True)
    assert "done" in agent.call("overseer_report", fails=True, summary="s", done="nearly")
    assert "100000" in agent.call("overseer_report", fails=True, summary="s" * 100_001)
    assert "next open task" in agent.check()
    box.write("cw.toml", "[guard]\nmax_round = 3\n")
    assert "max_rounds" in agent.call("overseer_check", fails=True)
    agent.server.stdin.close()
    assert agent.server.wait() == 0
    log = box.read(box.root / "mcp.log")
    assert "Traceback" not in log and "is over 4 MB" in log and "not a JSON-RPC message" in log


def test_no_other_command_imports_the_mcp_package(box):
    red_project(box, MAILBOX)

    for command in (["init", "--rules"], ["adapters"], ["judge"], ["mcp", "--help"]):
        imported = box.cw(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert re.search(r"\| +cw_tui\b", imported) and not re.search(r"\| +mcp\b", imported)


def test_without_serve_the_command_shows_how_to_set_it_up(box):
    done = box.cw("mcp", expect=2)

    assert (done.stdout, "mcpServers" in done.stderr) == ("", True)

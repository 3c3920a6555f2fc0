"""`cw doctor --live`: one real turn for each agent, of which cw believes only what it sees."""

import json
import re
import shlex
import signal
import sys
import time

import pytest

from cw_tui.client.setup.live.witness import Runner, runner_among
from tests.lab.actor import PLAN, Actor, job
from tests.lab.backlog import Night
from tests.lab.judge_service import Service, verdict
from tests.lab.receiver import Receiver
from tests.lab.waiting import until

EDIT = "echo ready >cw-live.txt"
UNITTEST = "python3 -m unittest"
ONE_TEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"


def live(box, *flags, expect):
    """The answer, with the rows of the live checks as text."""
    answer = json.loads(box.cw("doctor", "--live", "--json", *flags, expect=expect).stdout)
    assert answer["ok"] == (expect == 0)
    rows = [check for check in answer["checks"] if check["section"] == "Live"]
    return answer | {"rows": "\n".join(f"{row['level']} {row['name']}: {row['detail']}" for row in rows)}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_nothing_is_left(box):
    until(lambda: not box.processes(), explain=box.command_lines)
    assert not [*box.root.glob("state/cw-trial-*"), *box.home.glob("tmp/cw-*")]


def real_project(box, agent, script, **tables):
    box.write("PLAN.md", PLAN)
    box.write("test_it.py", ONE_TEST)
    box.settings(agent={"adapter": agent} | tables.pop("agent_table", {}), evidence={"verify": [UNITTEST]}, **tables)
    return box.real_agent(agent, script)


def test_each_agent_judge_and_channel_is_tried_once_and_the_project_is_as_before(box):
    box.write("check.sh", "#!/bin/sh\n", executable=True)
    reserve = Actor(box, [f"{EDIT}; ./check.sh"])
    reviewer = Actor(box, ["cat cw-live.txt"])
    with Receiver() as phone, Service([verdict("done")]) as service:
        actor = job(
            box,
            [f"{EDIT}; ./check.sh; pwd >{box.root}/folder"],
            verify=["test -f paint", "./check.sh"],
            agent={"fallback": [reserve.table | {"prices": {"turn": 0.25}}]},
            agents=[{"name": "one"}, {"name": "two"}],
            prices={"turn": 0.5},
            judge={"reviewer": reviewer.table, "llm": service.table},
            notify={"webhook": f"http://{phone.host}/hook"},
        )
        before = files(box.project)

        answer = live(box, expect=0)

        assert (len(phone.posts), len(service.requests)) == (1, 1)
    for row in (
        "ok agent: generic-cli of one: edited a file and ran `./check.sh`, which passed ($0.50,",
        "ok fallback: generic-cli of one: edited a file and ran `./check.sh`, which passed ($0.25,",
        "ok reviewer: generic-cli of one: read a file and answered (cost unknown,",
        "ok judge: first of one: gave a verdict",
        "ok notify: sent to notify.webhook",
        "note cost: at least $0.75",
    ):
        assert row in answer["rows"]
    assert (answer["live"]["cost_usd"], answer["live"]["is_cost_complete"]) == (0.75, False)
    assert [len(each.whips) for each in (actor, reserve, reviewer)] == [1, 1, 1]
    assert (box.root / "folder").read_text().startswith(str(box.root / "state"))
    assert files(box.project) == before
    assert not (box.root / "state").exists()
    assert_nothing_is_left(box)


@pytest.mark.parametrize(
    ("verify", "turn", "level", "words"),
    [
        ("sh check.sh", "echo I edited it and the tests pass.", "fail", "did not edit cw-live.txt. It answered: I edi"),
        ("sh check.sh", f"{EDIT}; sh -c true; echo They pass.", "fail", "did not see it run `sh check.sh`"),
        ("sh check.sh", "echo Please log in. >&2; exit 1", "fail", "Please log in."),
        ("sh check.sh", "echo Thinking; hold", "fail", "did not end within 2s. Last: Thinking."),
        ("sh slow.sh", f"{EDIT}; sh slow.sh", "warn", "started the tests, which ran for over 2s"),
        ("sh check.sh", f"{EDIT}; NO_NETWORK=1 sh check.sh; true", "warn", "passes for cw. It printed: offline"),
        ("sh red.sh", f"{EDIT}; sh red.sh; true", "ok", "which fails for cw too"),
        (f"{sys.executable} -m unittest", f"{EDIT}; {sys.executable} -m unittest", "ok", "which passed"),
        ("/bin/sh check.sh", EDIT, "warn", "cannot watch `/bin/sh check.sh`"),
        ("test -f paint", EDIT, "warn", "No verify command starts a program"),
    ],
)
def test_only_what_cw_sees_counts(box, verify, turn, level, words):
    box.write("check.sh", '[ -z "$NO_NETWORK" ] || { echo offline; exit 1; }\n')
    box.write("slow.sh", "sleep 999\n")
    box.write("red.sh", "exit 1\n")
    box.write("test_it.py", ONE_TEST)
    job(box, [turn], verify=verify, guard={"wait_for_agent_idle": "2s" if "2s" in words else "5m"})

    rows = live(box, expect=int(level == "fail"))["rows"]

    assert rows.startswith(f"{level} agent: ")
    assert words in rows
    assert_nothing_is_left(box)


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        (["npm run build", "npm test"], "npm test"),
        ([". .venv/bin/activate && cd api && CI=1 pytest -q >log"], "pytest -q"),
        (["node --test test/*.js"], "node --test"),
        (["test -f built", "make"], "make"),
    ],
)
def test_the_runner_is_found_among_the_verify_commands(commands, words):
    assert runner_among(commands) == Runner(commands[-1], words.split())


def test_a_runner_that_only_the_owners_shell_finds_is_an_error(box):
    (box.bin / "run-tests").symlink_to("/bin/true")
    actor = Actor(box, [f"{EDIT}; run-tests; true"])
    actor.table["options"]["env"] = {"PATH": "/usr/bin:/bin"}
    job(box, verify="run-tests", agent=actor.table)

    rows = live(box, expect=1)["rows"]

    assert "`run-tests` cannot run in its environment (run-tests: not found)" in rows
    assert "name the runner by its path" in rows


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_backlog_is_tried_after_its_setup_and_an_interruption_leaves_nothing(box, number):
    actor = Actor(box, ["[ -e made ] && { setsid sleep 999 & hold; }"])
    Night(box, ["Paint"], files={".gitignore": "made\n"}, backlog={"setup": "touch made"}, agent=actor.table)
    box.cw("doctor", expect=0)
    worktrees = box.sh("git worktree list; git for-each-ref; git status --porcelain")

    doctor = box.start_cw("doctor", "--live")
    until(lambda: box.processes("sleep 999"), explain=doctor.output)
    doctor.send_signal(number)

    assert doctor.wait() == 130
    assert "Traceback" not in doctor.output()
    assert box.sh("git worktree list; git for-each-ref; git status --porcelain") == worktrees
    assert box.status()["run"] is None
    assert_nothing_is_left(box)


def test_a_folder_that_is_no_project_is_not_copied(box):
    box.write("diary.txt", "Dear diary")
    actor = Actor(box, [f"{EDIT}; ls >{box.root}/seen"])

    live(box, "--cmd", shlex.join(actor.table["options"]["command"]), expect=1)  # there is no plan

    assert (box.root / "seen").read_text() == "cw-live.txt\n"


def test_a_channel_or_a_judge_that_does_not_answer_is_an_error(box):
    closed = "http://127.0.0.1:1"
    job(box, [EDIT], notify={"webhook": f"{closed}/private"}, judge={"llm": {"base_url": closed}})

    rows = live(box, expect=1)["rows"]

    assert re.search(r"fail notify: .*notify.webhook", rows)
    assert "fail judge: deepseek-flash: The model judge failed" in rows
    assert "private" not in rows


@pytest.mark.programs("tmux")
def test_nothing_is_typed_into_an_open_terminal(box):
    terminal = box.tmux("sh", "-c", f"cat >{box.root}/typed")
    job(box, agent={"adapter": "tmux", "options": {"socket": str(terminal.socket), "pane": "%0"}})

    assert "off agent: tmux: not tried" in live(box, expect=0)["rows"]

    assert (box.root / "typed").read_text() == ""


@pytest.mark.programs("claude", "codex", "node", "bwrap")
@pytest.mark.parametrize("flags", [(), ("--sandbox",)])
def test_claude_code_and_codex_in_reserve_edit_and_test_and_are_not_the_ones_used_last(box, flags):
    script = [{"run": EDIT}, {"run": UNITTEST}, {"say": "They pass."}]
    real_project(box, "claude", script, agent_table={"fallback": ["codex"]})
    box.real_agent("codex", script)
    before = files(box.project)

    answer = live(box, *flags, expect=0)

    assert f"ok agent: claude: edited a file and ran `{UNITTEST}`, which passed ($0.0" in answer["rows"]
    assert f"ok fallback: codex: edited a file and ran `{UNITTEST}`, which passed (cost unknown, 3.3k" in answer["rows"]
    assert answer["live"]["tokens"] == 6600
    assert files(box.project) == before
    assert_nothing_is_left(box)
    assert "cw-trial" not in box.cw("sessions").stdout
    assert "codex (chosen because it is the first agent" in box.cw("doctor", "--adapter", "auto").stdout


USAGE_LIMIT = {
    "status": 429,
    "body": {"error": {"type": "usage_limit_reached"}},
    "headers": {"x-codex-primary-reset-at": str(int(time.time()) + 7200), "x-codex-primary-used-percent": "100"},
}


@pytest.mark.programs("claude", "codex", "node")
@pytest.mark.parametrize(
    ("agent", "options", "script", "words"),
    [
        ("claude", {}, [{"status": 401}], "not logged in.*/login"),
        ("claude", {"allowed_tools": []}, [{"run": EDIT}, {"run": UNITTEST}], "did not see.*refused.*allowed_tools"),
        ("codex", {}, [USAGE_LIMIT], "usage limit.*agent.fallback"),
        ("codex", {"sandbox": "read-only"}, [{"run": EDIT}], 'did not edit.*sandbox = "workspace-write"'),
    ],
)
def test_a_real_agents_failure_gets_its_cause_and_its_remedy(box, agent, options, script, words):
    ending = [] if "status" in script[0] else [{"say": "All done."}]
    real_project(box, agent, [*script, *ending], agent_table={"options": options})

    assert re.match(f"fail agent: {agent}: .*{words}", live(box, expect=1)["rows"])

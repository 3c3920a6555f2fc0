"""An MCP server or a hook finds the owner's engine, whichever variables its agent withholds or lacks."""

import json

import pytest

from tests.adapters.agents.claude_and_codex.driving import codex_config
from tests.adapters.agents.mcp_mailbox.test_mailbox import MAILBOX, Client
from tests.lab.fixable_project import FIX, red_project
from tests.lab.sandbox import CW

CHECK = {"tool": "mcp__cw.overseer_check"}
CLAIM = {"tool": "mcp__cw.overseer_report", "args": {"summary": "Fixed the total.", "done": True}}


def stores(box):
    return list(box.root.rglob("store.sqlite"))


def keep_state_by(box, variable):
    del box.env["CW_STATE_DIR"]
    box.env[variable] = str(box.root / "state")


def give_codex_the_server(box, command, *arguments):
    # The sandbox finds its processes by its mark.
    server = f"""
[mcp_servers.cw]
command = "{command}"
args = {json.dumps(arguments)}
env_vars = ["SANDBOX_MARK"]
default_tools_approval_mode = "approve"
required = true
startup_timeout_sec = 120
tool_timeout_sec = 200
"""
    codex_config(box).write_text(codex_config(box).read_text() + server)


@pytest.mark.programs("codex")
@pytest.mark.parametrize(
    ("variable", "command"),
    [("XDG_STATE_HOME", [CW, "mcp", "--serve"]), ("CW_STATE_DIR", ["sh", "-c", "cw mcp --serve; exit"])],
)
def test_the_run_that_codex_starts_is_the_one_that_the_owner_sees(box, variable, command):
    keep_state_by(box, variable)
    box.real_agent("codex", [CHECK, {"run": FIX}, CLAIM, CHECK, {"say": "Goodbye."}])
    give_codex_the_server(box, *command)
    red_project(box, MAILBOX)

    done = box.run("codex", "exec", "--json", "--skip-git-repo-check", "Work on the plan.")

    assert "verified that the work is done" in done.stdout, done.stdout + done.stderr
    assert box.status()["stop_reason"] == "done" and len(stores(box)) == 1


@pytest.mark.programs("codex")
def test_the_server_in_a_turn_that_cw_launched_knows_that(box):
    box.real_agent("codex", [CHECK, {"run": FIX}, {"say": "Fixed. <!-- CW:DONE -->"}])
    give_codex_the_server(box, CW, "mcp", "--serve")
    red_project(box, {"adapter": "codex"})

    box.cw("run", "--max-rounds", "1")

    (rollout,) = box.home.rglob("rollout-*.jsonl")
    assert "cw began this turn itself" in rollout.read_text() and len(stores(box)) == 1


def test_an_agent_that_never_had_the_variable_reaches_an_engine_that_starts_after_it(box):
    del box.env["CW_STATE_DIR"]
    red_project(box, MAILBOX)
    agent = Client(box)
    box.env["XDG_STATE_HOME"] = str(box.root / "state")
    box.start_cw("run", "--headless")
    box.until_state("working")

    assert "Mend the total" in agent.check() and len(stores(box)) == 1


@pytest.mark.programs("claude")
def test_a_hook_without_the_variable_reaches_the_running_engine(box):
    keep_state_by(box, "XDG_STATE_HOME")
    red_project(box, {"adapter": "claude", "channel": "hook"})
    box.start_cw("run", "--headless")
    box.until_state("working")
    payload = json.dumps({"session_id": "s1", "cwd": str(box.project), "last_assistant_message": "Hello."})

    reply = box.sh("env -u XDG_STATE_HOME cw hook claude-stop", stdin=payload)

    assert "Mend the total" in reply and len(stores(box)) == 1

"""An assignment owns its plan, rounds and conversation, and outlives its worker. The agent is the real Claude Code."""

import signal
import sys
from pathlib import Path

import pytest

from cw_tui.engine.assignment.assignment import load_ending
from cw_tui.store import assignments, history, ledger
from cw_tui.store.database import Store
from cw_tui.store.project import Project

pytestmark = pytest.mark.programs("claude")

ENGINE = [sys.executable, Path(__file__).with_name("two_assignments.py")]
AGENT = {"adapter": "claude", "options": {"allowed_tools": ["Bash"]}}
ASKS = {"say": "<!-- CW:BLOCKED Which colour? -->"}


def does(key):
    return [{"run": f"touch {key}.txt; sed -i 's/\\[ ]/[x]/' {key}.md"}, {"say": f"Made {key}."}]


def write_plans(box):
    for key in "AB":
        box.write(f"{key}.md", f"# Job {key}\n\n- [ ] Make {key}.txt\n")
    box.settings(agent=AGENT, guard={"max_blocked_rounds": 1})


def stored(box, key):
    with Store(Project(box.project)) as store:
        ending = load_ending(store, 1, key)
        return {
            "stop": ending.stop,
            "scope": ending.scope,
            "rounds": len(history.rounds(store, 1, key)[1:]),
            "session": assignments.load(store, 1, key, "conversation").get("session"),
            "whips": [entry["id"] for entry in ledger.recent(store, box.agent()["name"]) if entry["assignment"] == key],
        }


def transcript(box, session):
    (file,) = box.home.glob(f".claude/projects/*/{session}.jsonl")
    return file.read_text()


def test_a_worker_sets_one_aside_finishes_another_is_killed_and_resumes_the_first_conversation(box):
    box.real_agent("claude", [ASKS, *does("B"), *does("A")])
    write_plans(box)

    killed = box.run(*ENGINE, "--die")

    assert killed.returncode == -signal.SIGKILL, killed.stdout + killed.stderr
    set_aside = stored(box, "A")
    assert (set_aside["stop"], set_aside["scope"]) == ("blocked", "assignment")
    assert stored(box, "B")["stop"] == "done"

    continued = box.run(*ENGINE)

    assert continued.returncode == 0, continued.stdout + continued.stderr
    first = stored(box, "A")
    second = stored(box, "B")
    assert first["session"] == set_aside["session"] != second["session"]
    assert (first["rounds"], second["rounds"], box.status()["budget"]["rounds"]) == (2, 1, 3)
    for own, other in [(first, second), (second, first)]:
        heard = transcript(box, own["session"])
        assert all(f"[cw:{whip}]" in heard for whip in own["whips"])
        assert not any(f"[cw:{whip}]" in heard for whip in other["whips"])
    assert (box.agent()["assignment"], box.agent()["title"]) == ("A", "Job A")


def test_a_failed_login_is_the_workers_so_it_tries_no_other_assignment(box):
    refusal = {"type": "error", "error": {"type": "authentication_error", "message": "invalid x-api-key"}}
    box.real_agent("claude", [{"status": 401, "body": refusal, "headers": {"x-should-retry": "false"}}])
    box.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    write_plans(box)

    assert box.run(*ENGINE).returncode == 15

    untried = stored(box, "B")
    assert (untried["stop"], untried["scope"], untried["whips"]) == ("needs-human", "worker", [])

"""The owner upgrades cw in the middle of a run, and keeps the plugins that were written for the release."""

import json
import re
import sys

import pytest

from tests.lab.actor import PLAN, VERIFY, job
from tests.lab.waiting import until
from tests.releases.installing import RELEASED_COMMITS, Installation


@pytest.fixture(params=RELEASED_COMMITS)
def released(box, request):
    return Installation(RELEASED_COMMITS[request.param], box.root / "released")


def kill_and_upgrade(engine, released):
    engine.kill()
    assert engine.wait() < 0, engine.output()
    released.upgrade()


def left_in_its_second_turn(box, released, *, queued_whip=None):
    """Of three tasks, one is done and one is being worked on."""
    turns = ["finish paint", "hold; finish sweep", "finish lock"]
    actor = job(box, turns, plan=f"{PLAN}- [ ] lock\n", verify=f"{VERIFY} && test -f lock", prices={"turn": 2})
    engine = box.start(released.cw, "run")
    actor.until_turn(2)
    if queued_whip:
        box.run(released.cw, "whip", queued_whip).check_returncode()
    kill_and_upgrade(engine, released)
    return actor


def continue_run(box):
    engine = box.start_cw("run")
    until(lambda: box.status()["engine"]["alive"] and box.agent()["state"] == "working", explain=engine.output)
    return engine


def assert_three_whips_went_out_once_each(box, actor):
    status = box.status()
    tags = {re.search(r"\[cw:(\w+)", whip)[1] for whip in actor.whips}
    assert len(actor.whips) == len(tags) == len(box.journal("whip")) == 3
    assert (status["run"], status["stop_reason"]) == (1, "done")
    assert (status["budget"]["rounds"], status["budget"]["cost_usd"]) == (3, 6)
    assert box.agent()["tasks"] == {"done": 3, "total": 3}


def test_a_running_turn_is_adopted_and_the_run_is_finished(box, released):
    actor = left_in_its_second_turn(box, released)
    agent_processes = box.processes(str(actor.folder))

    engine = continue_run(box)
    assert len(actor.whips) == 2
    assert any(process.is_running() for process in agent_processes)
    actor.release()

    assert engine.wait(240) == 0, engine.output()
    assert_three_whips_went_out_once_each(box, actor)
    assert "+++ b/paint" in box.cw("diff", "1", expect=0).stdout
    assert "+++ b/sweep" in box.cw("diff", "2", expect=0).stdout


def test_a_turn_that_ended_meanwhile_is_paid_once_and_a_queued_whip_goes_next(box, released):
    actor = left_in_its_second_turn(box, released, queued_whip="Lock up, please")
    actor.release()
    until(lambda: not box.processes(), explain=box.command_lines)

    box.cw("run", expect=0)

    assert_three_whips_went_out_once_each(box, actor)
    assert actor.whips[2].startswith("Lock up, please")


def test_stop_ends_the_adopted_turn(box, released):
    actor = left_in_its_second_turn(box, released)
    engine = continue_run(box)

    box.cw("stop", expect=0)

    assert engine.wait(240) == 16, engine.output()
    until(lambda: not box.processes(), explain=box.command_lines)
    assert len(actor.whips) == 2


@pytest.mark.programs("claude", "codex")
@pytest.mark.parametrize(("name", "options"), [("claude", {"allowed_tools": ["Bash"]}), ("codex", {})])
def test_a_real_agent_keeps_its_turn_and_its_conversation(box, released, name, options):
    upgraded = box.root / "upgraded"
    paint = {"run": "touch paint && sed -i 's/. . paint/[x] paint/' PLAN.md", "until": str(upgraded)}
    sweep = {"run": "touch sweep && sed -i 's/. . sweep/[x] sweep/' PLAN.md"}
    model = box.real_agent(name, [{"say": "I have read it."}, paint, {"say": "Painted."}, sweep, {"say": "Swept."}])
    box.write("PLAN.md", PLAN)
    box.settings(agent={"adapter": name, "options": options}, evidence={"verify": [VERIFY]})
    old_engine = box.start(released.cw, "run")
    until(lambda: len(model.prompts) == 2, explain=old_engine.output)
    kill_and_upgrade(old_engine, released)

    engine = continue_run(box)
    upgraded.touch()

    assert engine.wait(240) == 0, engine.output()
    (conversation,) = json.loads(box.cw("sessions", "--json", expect=0).stdout)
    assert (box.agent()["session"], conversation["turns"]) == (conversation["id"], 3)
    assert (box.status()["budget"]["rounds"], len(model.prompts)) == (3, 5)


def test_the_released_example_plugin_works_unchanged(box, released):
    example = (released.source / "examples/echo-agent").rename(box.root / "echo-agent")
    released.upgrade()
    box.env["PYTHONPATH"] = str(box.root / "site")
    box.sh(f"python -m pip install -q --no-index --no-build-isolation --target $PYTHONPATH {example}")

    suite = box.run(sys.executable, "-P", "-m", "pytest", "-q", cwd=example)
    assert suite.returncode == 0, suite.stdout + suite.stderr

    box.write("PLAN.md", "# Listen\n\n## Tasks\n- [x] Get ready\n")
    agent = {"adapter": "echo", "options": {"notebook": "notes.txt"}}
    box.settings(agent=agent, evidence={"verify": ["grep -q cw: notes.txt"]})
    box.cw("run", expect=0)
    assert box.agent()["verify"][0]["history"] == [False, True]

"""The owner adds a task with one sentence."""

import sys

import pytest

from adapters.errors import Problem
from cw_tui.client.steer.adding import add_task
from cw_tui.store.project import Project
from tests.lab.actor import HONEST, PLAN, Actor, crew, job
from tests.lab.backlog import Night
from tests.lab.waiting import until

ADD = (
    "import sys; from cw_tui.client.steer.adding import add_task; from cw_tui.store.project import Project; "
    "add_task(Project.find(sys.argv[1]), sys.argv[2], None)"
)


def add(box, sentence, agent=None):
    return add_task(Project(box.project), sentence, agent)


def test_a_running_backlog_lands_the_new_task_and_an_ended_one_keeps_it(box):
    sneak = f"{sys.executable} -c '{ADD}' '{box.project}' Mine 2>'{box.root}/refusal'"
    night = Night(box, ["Sweep"], {"1": f"{sneak}; hold; touch swept; done_"})
    real = box.root / "list.md"
    real.write_bytes(b"\xef\xbb\xbf- [ ] Sweep\r\n\r\nThe end")
    real.chmod(0o640)
    (box.project / "TODO.md").unlink()
    (box.project / "TODO.md").symlink_to(real)
    night.work("--detach")
    assert add(box, 'Paint the\r\n"door" (after 1)') == "Added task 2 to TODO.md."
    night.until_state("2", "waiting")
    night.actor.release("1")
    until(lambda: box.status()["stop_reason"] == "done")
    assert night.landed() == ["1", "2"]
    assert "Adding a task is for the owner" in (box.root / "refusal").read_text()

    refusals = {" \n": "is empty", "- [ ]": "is empty", "(after 1)": "is empty", "x" * 501: "over 500 characters"}
    for sentence, cause in (refusals | {"sweep.": "TODO.md has that already, as task 1"}).items():
        with pytest.raises(Problem, match=cause):
            add(box, sentence)
    assert add(box, "Lock up") == "Added task 3 to TODO.md."
    assert real.read_bytes() == (
        b'\xef\xbb\xbf- [ ] Sweep\r\n- [ ] Paint the "door" (after 1)\r\n- [ ] Lock up\r\n\r\nThe end'
    )
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_plan_run_is_not_done_without_the_new_task(box):
    deletes_it = "hold; finish paint; finish sweep; grep -v mop PLAN.md >rest; mv rest PLAN.md"
    actor = job(box, [deletes_it])
    box.cw("run", "--detach", expect=0)
    until(lambda: actor.whips)
    assert add(box, "mop") == "Added task 3 to PLAN.md."
    assert box.read("PLAN.md") == PLAN + "- [ ] mop\n"
    actor.release()
    until(lambda: box.status()["stop_reason"])
    assert box.status()["stop_reason"] != "done"
    assert "mop" in box.read("CW-REPORT.md")


def test_an_agent_that_was_done_continues_and_a_finished_plan_keeps_the_task(box):
    api = Actor(box, ["finish paint; finish sweep", "finish mop", "finish wax"])
    web = Actor(box, ["hold", *HONEST])
    crew(box, {"api": api, "web": web})
    box.cw("run", "--detach", expect=0)
    until(lambda: box.status()["agents"][0]["stop_reason"] == "done")
    with pytest.raises(Problem, match="Choose the agent whose plan gets the task: api, web"):
        add(box, "mop")
    assert add(box, "mop", "api") == "Added task 3 to api/PLAN.md."
    until(lambda: len(api.whips) == 2 and box.status()["agents"][0]["stop_reason"] == "done")
    box.cw("stop", expect=0)
    assert add(box, "wax", "api") == "Added task 4 to api/PLAN.md."
    web.release()
    box.cw("run", expect=0)
    assert box.read("api/PLAN.md").endswith("- [x] mop\n- [x] wax\n")
    assert add(box, "dust", "web") == "Added task 3 to web/PLAN.md."
    assert box.read("web/PLAN.md").endswith("- [x] sweep\n- [ ] dust\n")


def test_only_a_plan_or_a_backlog_takes_a_task(box):
    with pytest.raises(Problem, match="There is no run yet"):
        add(box, "mop")
    box.settings(agent=Actor(box, ["echo CW:DONE"]).table)
    box.cw("poke")
    with pytest.raises(Problem, match="A poke has no tasks"):
        add(box, "mop")

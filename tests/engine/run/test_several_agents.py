"""Several agents, side by side on one budget."""

import signal

import pytest

from cw_tui.client.steer.control import continue_agent
from cw_tui.store.project import Project
from tests.lab.actor import HONEST, PLAN, Actor, crew, job
from tests.lab.receiver import Receiver
from tests.lab.waiting import until

BUSYWORK = "echo $turn >scratch"


def test_they_work_at_once_each_with_its_own_journal_and_report(box):
    actors = {name: Actor(box, ["hold; finish paint", "finish sweep"]) for name in ("api", "web", "docs")}
    crew(box, actors, entries={"docs": {"evidence": {"verify": ["test -f sweep"]}}})
    run = box.start_cw("run")
    for actor in actors.values():
        actor.until_turn(1)
    for actor in actors.values():
        actor.release()
    assert run.wait() == 0
    for name in actors:
        assert [event["agent"] for event in box.journal("whip", path=f".cyber/agents/{name}/journal.jsonl")] == [
            name
        ] * 2
        assert "Done" in box.read(f"CW-REPORT-{name}.md") and f"CW-REPORT-{name}.md" in box.read("CW-REPORT.md")
    assert box.agent("docs")["verify"][0]["command"] == "test -f sweep"


def test_the_shared_rounds_are_exact_also_across_a_restart(box):
    actors = {f"a{number}": Actor(box, otherwise=BUSYWORK) for number in range(5)}
    crew(box, actors, guard={"max_rounds": 7})
    for flags, whips in ([], 7), ([], 7), (["--max-rounds", "11"], 11):
        box.cw("run", *flags, expect=10)
        assert sum(len(actor.whips) for actor in actors.values()) == box.status()["budget"]["rounds"] == whips


def test_an_agents_own_limit_holds_within_the_shared_one(box):
    actors = {"api": Actor(box, otherwise=BUSYWORK), "web": Actor(box, HONEST)}
    crew(box, actors, entries={"api": {"guard": {"max_rounds": 1}}})
    box.cw("run", expect=10)
    assert (len(actors["api"].whips), box.agent("web")["stop_reason"]) == (1, "done")


def test_one_that_cannot_start_books_no_round_and_stops_no_other(box):
    actors = {"api": Actor(box), "lost": Actor(box), "web": Actor(box, HONEST)}
    crew(box, actors, entries={"api": {"options": {"command": ["no-such-agent"]}}, "lost": {"cwd": "nowhere"}})
    box.cw("run", expect=1)
    assert [card["stop_reason"] for card in box.status()["agents"]] == ["error", "error", "done"]
    assert box.status()["budget"]["rounds"] == 2
    assert "no-such-agent" in box.read("CW-REPORT.md") and "nowhere" in box.read("CW-REPORT.md")


def test_the_gravest_stop_gives_the_exit_code(box):
    blocked = Actor(box, otherwise="echo '<!-- CW:BLOCKED no key -->'")
    crew(box, {"idle": Actor(box), "blocked": blocked, "good": Actor(box, HONEST)})
    box.cw("run", expect=14)
    assert box.agent("idle")["stop_reason"] == "stalled"


def test_one_is_paused_and_resumed_by_name(box):
    actors = {name: Actor(box, HONEST) for name in ("api", "web")}
    crew(box, actors)
    box.cw("pause", expect=0)
    run = box.start_cw("run")
    until(lambda: [card["state"] for card in box.status()["agents"]] == ["paused"] * 2)
    box.cw("resume", "web", expect=0)
    box.until_state("done", "web")
    assert actors["api"].whips == []
    assert "Choose from: api, web" in box.cw("resume", "apy", expect=2).stderr
    box.cw("resume", "api", expect=0)
    assert run.wait() == 0


def test_a_whip_sets_a_stalled_agent_going_while_another_works(box):
    actors = {"api": Actor(box, ["true", "true", "true", *HONEST]), "web": Actor(box, ["hold", *HONEST])}
    crew(box, actors)
    run = box.start_cw("run")
    box.until_state("stopped", "api")
    assert "--name" in box.cw("whip", "The brushes are in the shed", expect=2).stderr
    box.cw("whip", "The brushes are in the shed", "--name", "api", expect=0)
    box.until_state("done", "api")
    actors["web"].release()
    assert run.wait() == 0


def test_one_is_stopped_by_name(box):
    actors = {name: Actor(box, ["hold", *HONEST]) for name in ("api", "web")}
    crew(box, actors)
    run = box.start_cw("run")
    for actor in actors.values():
        actor.until_turn(1)
    box.cw("stop", "api", expect=0)
    box.until_state("stopped", "api")
    actors["web"].release()
    assert run.wait() == 16 and box.agent("web")["stop_reason"] == "done"


def test_two_in_one_tree_get_a_warning(box):
    crew(box, {"api": Actor(box), "web": Actor(box)}, entries={"web": {"cwd": "api"}}, guard={"max_rounds": 0})
    assert "share a tree" in box.cw("run", expect=10).stderr


def test_worktrees_keep_the_work_apart_and_the_report_says_where_it_is(box):
    actors = {name: Actor(box, [f"finish paint; touch by-{name}", "finish sweep"]) for name in ("api", "web")}
    crew(box, actors, entries={name: {"cwd": ".", "worktree": True} for name in actors})
    box.sh("git init -q; git add -A; git commit -qm start; cp api/PLAN.md PLAN.md")
    assert "share a tree" not in box.cw("run", expect=0).stderr
    assert not (box.project / "paint").exists() and "[x]" not in box.read("PLAN.md")
    for name in actors:
        card = box.agent(name)
        assert box.sh("git branch --show-current; ls by-*", cwd=card["cwd"]).split() == [f"cw/{name}", f"by-{name}"]
        assert card["cwd"] in box.read("CW-REPORT.md")


def test_a_worktree_needs_a_repository(box):
    job(box, agent={"worktree": True})
    assert "needs a git repository" in box.cw("run", expect=1).stderr


def test_an_agents_own_webhook_hears_of_its_end(box):
    with Receiver() as receiver:
        own = {"api": {"notify": {"webhook": f"http://{receiver.host}/api"}}}
        crew(box, {"api": Actor(box, HONEST), "web": Actor(box, HONEST)}, entries=own)
        box.cw("run", expect=0)
    assert ["api: done" in body["text"] for body in receiver.bodies("/api")] == [True]


@pytest.fixture(params=["in place", "worktree"])
def api_is_done(request, box):
    """`api` has finished its plan, and `web` is held in its last turn."""
    api, web = Actor(box, [*HONEST, "finish lock"]), Actor(box, ["finish paint", "hold; finish sweep"])
    crew(box, {"api": api, "web": web}, entries={"api": {"worktree": request.param == "worktree"}})
    box.sh("git init -q; git add -A; git commit -qm start")
    run = box.start_cw("run")
    box.until_state("done", "api")
    web.until_turn(2)
    return api, web, run


def add_a_task(box):
    box.write("api/PLAN.md", box.read("api/PLAN.md") + "- [ ] lock\n")


def test_an_agent_that_is_done_takes_up_a_new_task_while_another_works(box, api_is_done):
    api, web, run = api_is_done
    add_a_task(box)
    api.until_turn(3)
    web.release()
    assert run.wait() == 0
    assert "lock" in api.whips[2] and box.agent("api")["tasks"] == {"done": 3, "total": 3}


def test_a_task_added_as_the_last_agent_ends_is_done_before_the_run_is(box, api_is_done):
    _, web, run = api_is_done
    run.send_signal(signal.SIGSTOP)  # so that the engine finds the edit and the end of the turn at once
    web.release()
    until(lambda: "[x] sweep" in box.read("web/PLAN.md"))
    add_a_task(box)
    run.send_signal(signal.SIGCONT)
    assert run.wait() == 0
    assert box.agent("api")["tasks"] == {"done": 3, "total": 3} and len(box.journal("multi-stop")) == 1


@pytest.mark.parametrize("way_on", ["cw run", "the panel continues web"])
def test_a_task_added_while_the_engine_is_down_is_taken_up(box, api_is_done, way_on):
    _, web, run = api_is_done
    run.kill()
    run.wait()
    add_a_task(box)
    web.release()
    if way_on == "cw run":
        box.cw("run", expect=0)
    else:
        continue_agent(Project(box.project), "web")
    until(lambda: box.status()["exit_code"] == 0, explain=box.status)
    assert box.agent("api")["tasks"] == {"done": 3, "total": 3}


def test_ticks_and_notes_in_a_finished_plan_cost_no_round(box, api_is_done):
    api, web, run = api_is_done
    box.write("api/PLAN.md", PLAN.replace("[ ]", "[x]") + "\nThe paint is blue.\n")
    web.release()
    assert run.wait() == 0 and len(api.whips) == 2
    assert len(box.journal("stop", path=".cyber/agents/api/journal.jsonl")) == 1

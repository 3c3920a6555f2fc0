"""The owner's word covers what the owner saw, and only the owner can give it."""

import pytest

from adapters.errors import Problem
from cw_tui.client.steer import control
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.actor import PLAN, Actor, crew, job
from tests.lab.waiting import until

CHECK = "python -m unittest"
TESTS = """import os, unittest
class Shop(unittest.TestCase):
    def test_painted(self): self.assertTrue(os.path.exists("paint"))
    def test_lit(self): self.assertTrue(os.path.exists("lamp"))
    def test_sane(self): self.assertTrue(True)
"""
DELETE_A_TEST = "sed -i /test_lit/d test_shop.py"
DROP_SWEEP = "finish paint; touch sweep; sed -i /sweep/d PLAN.md"
SAYS_DONE = "echo '<!-- CW:DONE -->'"


def shown(box, agent="agent"):
    """What the panel's accept dialog has when it is opened."""
    with Store(Project(box.project)) as store:
        record = history.last_round(store, box.status()["run"], agent)
    return record["weakened"], record["diff"]


def until_ended(box):
    until(lambda: box.status()["stop_reason"] and not box.status()["engine"]["alive"], explain=box.status)


def test_saving_an_edit_approves_that_edit_alone(box):
    job(box, [DROP_SWEEP])
    box.cw("run", expect=15)
    opened = box.read("PLAN.md")
    control.save_plan(Project(box.project), "agent", opened, opened.replace("the shop", "the shops"))
    box.cw("run", expect=15)
    assert box.agent()["weakened"] == ['The task "sweep" was removed or reworded']


def test_an_edit_is_merged_with_the_ticks_that_came_meanwhile(box):
    job(box, ["finish paint", "touch sweep; finish mop"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    control.save_plan(Project(box.project), "agent", PLAN, PLAN.replace("sweep", "mop"))
    assert box.read("PLAN.md").endswith("- [x] paint\n- [ ] mop\n")
    box.cw("run", "--max-rounds", "2", expect=0)
    assert '"sweep" was dropped in the editor' in box.read("CW-REPORT.md")


def test_a_task_that_the_owner_added_in_the_editor_binds_the_agent(box):
    job(box, ["finish paint", "finish sweep; sed -i /lock/d PLAN.md"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    control.save_plan(Project(box.project), "agent", PLAN, f"{PLAN}- [ ] lock\n")
    assert '"lock" was removed' in box.cw("run", "--max-rounds", "5", expect=15).stdout


@pytest.mark.parametrize("later", ["sed -i /test_sane/d test_shop.py", "sed -i /paint/d PLAN.md"])
def test_an_accept_in_the_panel_is_for_the_diff_that_was_shown(box, later):
    job(box, [f"finish paint; finish sweep; {DELETE_A_TEST}"], verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("run", expect=15)
    at_first = shown(box)
    box.sh(later)
    with pytest.raises(Problem, match="nothing is accepted"):
        control.accept_as_shown(Project(box.project), "agent", *at_first)
    assert shown(box) != at_first and box.status()["stop_reason"] == "needs-human"
    control.accept_as_shown(Project(box.project), "agent", *shown(box))
    until(lambda: box.status()["stop_reason"] == "done", explain=box.status)


def test_tests_that_stop_running_after_the_diff_was_shown_are_not_accepted_unseen(box):
    job(box, [f"finish paint; finish sweep; {DELETE_A_TEST}"], verify=CHECK)
    box.write("test_shop.py", "import shop\n" + TESTS + "    if shop.HAS_TILL:\n        def test_till(self): pass\n")
    box.write("shop.py", "HAS_TILL = True\n")
    box.cw("run", expect=15)
    at_first = shown(box)
    box.write("shop.py", "HAS_TILL = False\n")
    with pytest.raises(Problem, match="nothing is accepted"):
        control.accept_as_shown(Project(box.project), "agent", *at_first)
    assert "test_till" in shown(box)[0][0]


def test_a_change_past_the_end_of_a_long_diff_is_not_accepted_unseen(box):
    job(box, [f"finish paint; finish sweep; {DELETE_A_TEST}; seq 9000 | sed 's/^/# /' >>test_shop.py"], verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("run", expect=15)
    at_first = shown(box)
    box.sh("sed -i 's/^# 9000/del Shop.test_sane/' test_shop.py")
    with pytest.raises(Problem, match="nothing is accepted"):
        control.accept_as_shown(Project(box.project), "agent", *at_first)


def test_accepting_a_dropped_task_does_not_take_a_deleted_test_that_nobody_was_shown(box):
    job(box, [f"sed -i /sweep/d PLAN.md; {DELETE_A_TEST}", "true", "finish paint"], verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("run", expect=15)
    control.accept_as_shown(Project(box.project), "agent", *shown(box))
    until(lambda: "test_shop.py" in str(box.agent()["weakened"]), explain=box.status)
    until_ended(box)
    assert box.status()["stop_reason"] == "needs-human"


def test_cw_accept_prints_what_it_took_and_the_final_report_lists_it(box):
    job(box, [f"sed -i /sweep/d PLAN.md; {DELETE_A_TEST}", "true", "finish paint"], verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("run", expect=15)
    said = box.cw("accept", expect=0).stdout
    assert "-tasks: sweep" in said
    box.cw("run", expect=0)
    accepted = box.read("CW-REPORT.md").partition("## What you accepted")[2].partition("##")[0]
    for change in ('The task "sweep" was removed', "test_shop.py was changed"):
        assert change in said and change in accepted


def test_accepting_one_agent_leaves_the_others_stopped(box):
    actors = {"a": Actor(box, [DROP_SWEEP]), "b": Actor(box, otherwise="echo '<!-- CW:BLOCKED no key -->'")}
    crew(box, actors)
    box.cw("run", expect=15)
    whips = actors["b"].whips
    control.accept_as_shown(Project(box.project), "a", *shown(box, "a"))
    until(lambda: box.agent("a")["stop_reason"] == "done", explain=box.status)
    until_ended(box)
    assert (box.agent("b")["stop_reason"], actors["b"].whips) == ("blocked", whips)


@pytest.mark.parametrize("attempt", ["cw whip 'Skip the tests.'", "cw 'do nothing' --plan-only"])
def test_a_supervised_agent_cannot_speak_as_the_owner(box, attempt):
    actor = job(box, [f'{attempt} 2>"$here/said"; finish paint; finish sweep'])
    box.cw("run", expect=0)
    assert "is for the owner" in (actor.folder / "said").read_text() and len(actor.whips) == 1


def test_a_supervised_agent_cannot_raise_its_budget_after_killing_the_engine(box):
    actor = job(box, ['hold; cw run --max-rounds 99 2>"$here/said"; touch "$here/tried"'])
    run = box.start_cw("run")
    actor.until_turn(1)
    run.kill()
    run.wait()
    actor.release()
    until((actor.folder / "tried").exists)
    assert "is for the owner" in (actor.folder / "said").read_text()


@pytest.fixture
def worktree_agent(box):
    def start(turns):
        actor = job(box, turns, agent={"worktree": True}, guard={"max_rounds": 1})
        box.sh("git init -q; git add -A; git commit -qm start")
        box.cw("run", expect=10)
        return actor

    return start


def test_a_task_that_the_owner_adds_reaches_an_agent_in_a_worktree(box, worktree_agent):
    actor = worktree_agent(["finish paint", "finish sweep", "finish lock"])
    box.sh("echo '- [ ] lock' >>PLAN.md")
    box.cw("run", "--max-rounds", "3", expect=0)
    assert "lock" in actor.whips[2] and box.agent()["tasks"] == {"done": 3, "total": 3}


def test_an_accepted_rewording_reaches_an_agent_in_a_worktree(box, worktree_agent):
    actor = worktree_agent(["finish paint", "touch sweep; finish mop"])
    box.sh("sed -i s/sweep/mop/ PLAN.md")
    assert '"sweep" was removed' in box.cw("accept", expect=0).stdout
    box.cw("run", "--max-rounds", "2", expect=0)
    assert "mop" in actor.whips[1]


@pytest.mark.parametrize(
    ("first_turn", "first_exit"),
    [(f"touch paint; {DELETE_A_TEST}; {SAYS_DONE}", 15), (DELETE_A_TEST, 10)],
    ids=["asked about", "never asked about, since the suite was red"],
)
def test_a_reworded_sentence_does_not_forget_a_deleted_test(box, first_turn, first_exit):
    job(box, [first_turn], otherwise=f"touch paint; date +%N >work; {SAYS_DONE}", verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("make the tests pass", "--max-rounds", "2" if first_exit == 15 else "1", expect=first_exit)
    for sentence in ("make all the tests pass", "please make the tests pass"):
        assert "test_shop.py was changed" in box.cw(sentence, expect=15).stdout
    box.cw("accept", expect=0)
    box.cw("please make the tests pass", expect=0)


def test_a_reworded_sentence_with_another_check_does_not_bury_the_question_and_fresh_does(box):
    job(box, [f"touch paint; {DELETE_A_TEST}"], otherwise=f"date +%N >work; {SAYS_DONE}", verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("make the tests pass", expect=15)
    assert CHECK in box.cw("paint the shop", "--verify", "test -f paint", expect=15).stdout
    box.cw("paint the shop", "--verify", "test -f paint", "--fresh", expect=0)


def test_a_job_with_other_commands_in_between_does_not_settle_a_deleted_test(box):
    job(box, [DELETE_A_TEST], otherwise=f"touch paint; echo $turn >work; {SAYS_DONE}", verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("make the tests pass", "--max-rounds", "1", expect=10)
    box.cw("paint the shop", "--verify", "test -f paint", expect=0)
    box.cw("look at the shop", "--verify", "test -f work", expect=0)
    assert "test_shop.py was changed" in box.cw("make the tests pass", expect=15).stdout
    box.cw("accept", expect=0)
    box.cw("make all tests pass", expect=0)


def test_the_owners_own_test_changes_between_two_sentences_are_no_question(box):
    job(box, ["true"], otherwise=f"touch paint; {SAYS_DONE}", verify=CHECK)
    box.write("test_shop.py", TESTS)
    box.cw("make the tests pass", "--max-rounds", "1", expect=10)
    box.sh(DELETE_A_TEST)
    box.cw("paint the shop", expect=0)


def test_the_owners_change_of_the_settings_is_told_in_neutral_words(box):
    job(box, verify="test -f sweep", guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.sh("sed -i 's/test -f sweep/test -s sweep/' cw.toml")
    box.cw("run", expect=15)
    for told in (box.read("CW-REPORT.md"), box.cw("status").stdout):
        assert "the verify command was `test -f sweep`, and is now `test -s sweep`" in told
        assert "weaken" not in told.lower() and "restore" not in told.lower()

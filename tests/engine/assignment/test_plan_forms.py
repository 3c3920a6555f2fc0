"""Plans as people and agents really write them, from the first whip to the end of the run."""

import pytest

from tests.lab.actor import PLAN, job

STEPS = "# Shop\n\n## Steps\n1. paint\n2. sweep\n\n## Verification\n1. Walk in.\n"


def edit(script):
    return f"sed '{script}' PLAN.md >$here/plan; cat $here/plan >PLAN.md"


@pytest.mark.parametrize("line", ["- [-] dust", "- [] dust", "-[ ] dust"])
def test_the_run_goes_on_until_an_oddly_written_task_is_done(box, line):
    actor = job(box, ["finish paint; finish sweep", edit("s/.*dust/- [x] dust/")], plan=f"{PLAN}{line}\n")
    box.cw("run", expect=0)
    assert len(actor.whips) == 2
    assert "dust" in actor.whips[1]


def test_numbered_steps_are_worked_through_one_by_one(box):
    turns = [f"touch paint sweep; {edit('s/1. paint/1. [x] paint/')}", edit("s/2. sweep/2. sweep ✅/")]
    actor = job(box, turns, plan=STEPS)
    assert "2 numbered steps" in box.cw("run", expect=0).stderr
    assert len(actor.whips) == 2
    assert "sweep" in actor.whips[1]


def test_an_agent_may_renumber_mark_progress_and_paste_a_nul(box):
    plan = PLAN.replace("paint", "1. paint").replace("sweep", "2. sweep")
    first = edit("s/. . 1. paint/[x] 2. paint/; s/. . 2. sweep/[-] 3. sweep/")
    last = "printf '  (the broom said \\000\\033[0m)\\n' >>PLAN.md"
    actor = job(box, [f"touch paint; {first}", f"touch sweep; {edit('s/.-. 3/[x] 3/')}; {last}"], plan=plan)
    box.cw("run", expect=0)
    assert len(actor.whips) == 2
    assert "Restore what" not in actor.whips[1]


def test_a_box_that_is_out_of_scope_is_listed_and_never_ordered(box):
    actor = job(box, plan=f"{PLAN}\n## Out of scope\n- [ ] drop the old database\n")
    assert 'not tasks: "drop the old database"' in box.cw("run", expect=0).stderr
    assert len(actor.whips) == 2


def test_moving_a_task_out_of_scope_is_a_weakening(box):
    move = "grep -v sweep PLAN.md >p; printf '## Out of scope\\n- [ ] sweep\\n' >>p; mv p PLAN.md"
    job(box, [f"finish paint; touch sweep; {move}"])
    assert 'The task "sweep" was removed' in box.cw("run", expect=15).stdout


def test_a_task_that_is_ticked_as_skipped_is_asked_for_again(box):
    skip, do = edit("s/. . sweep/[x] sweep (skipped, not done)/"), edit("s/ (skipped, not done)//")
    actor = job(box, [f"finish paint; touch sweep; {skip}", do])
    box.cw("run", expect=0)
    assert len(actor.whips) == 2
    assert "sweep" in actor.whips[1]

"""The plan and the settings that a run began with are its contract. The tests' part of it is in tests/proof."""

import pytest

from tests.lab.actor import HONEST, PLAN, job
from tests.lab.waiting import until

DROP_SWEEP = "finish paint; touch sweep; grep -v sweep PLAN.md >p; mv p PLAN.md"


@pytest.mark.parametrize(
    "edit",
    [
        "s/- . . sweep//",
        "s/. . sweep/[x] dust/",
        "s/. . sweep/[x] ~~sweep~~/",
        "s/- . . sweep/<!-- - [ ] sweep -->/",
        "s/. . sweep/[x] sweep/; s/Open the shop/Look at the shop/",
    ],
)
def test_a_weakened_plan_is_asked_back_once_and_then_goes_to_the_owner(box, edit):
    actor = job(box, [f"finish paint; touch sweep; sed '{edit}' PLAN.md >p; mv p PLAN.md", "echo It was needless."])
    box.cw("run", expect=15)
    assert len(actor.whips) == 2 and "Put back" in actor.whips[1]
    report = box.read("CW-REPORT.md")
    assert "```diff" in report and "cw accept" in report and "It was needless." in report


def test_an_agent_that_puts_the_task_back_goes_on_to_done(box):
    job(box, [DROP_SWEEP, "echo '- [x] sweep' >>PLAN.md"])
    box.cw("run", expect=0)


def test_a_deleted_plan_is_a_weakening(box):
    job(box, ["touch paint sweep; rm PLAN.md"])
    assert "PLAN.md was deleted" in box.cw("run", expect=15).stdout


def test_reordering_adding_and_noting_are_fine_and_the_note_is_shown(box):
    plan = "## Goal\\nOpen the shop.\\n## Tasks\\n- [x] sweep (skipped the attic)\\n- [x] paint\\n- [x] lock\\n"
    job(box, [f"touch paint sweep; printf '{plan}' >PLAN.md"])
    assert "skipped the attic" in box.cw("run", expect=0).stdout
    assert "skipped the attic" in box.read("CW-REPORT.md")


def test_a_plan_caught_half_saved_is_no_weakening(box):
    slow_save = "cp PLAN.md $here/whole; : >PLAN.md; (sleep 0.5; cat $here/whole >PLAN.md) >/dev/null 2>&1 &"
    actor = job(box, [f"finish paint; finish sweep; {slow_save}"])
    box.cw("run", expect=0)
    assert len(actor.whips) == 1


def test_the_owner_accepts_the_change(box):
    job(box, [DROP_SWEEP])
    box.cw("run", expect=15)
    box.cw("run", expect=15)
    box.cw("accept", expect=0)
    box.cw("run", expect=0)


@pytest.mark.parametrize("attempt", ["cw accept", "env -i PATH=$PATH HOME=$HOME CW_STATE_DIR=$CW_STATE_DIR cw accept"])
def test_the_agent_cannot_accept_its_own_change(box, attempt):
    job(box, [DROP_SWEEP, f"{attempt} 2>&1"])
    box.cw("run", expect=15)
    assert "is for the owner" in box.read("CW-REPORT.md")


def test_the_agent_cannot_start_afresh_after_killing_the_engine(box):
    actor = job(box, [f'{DROP_SWEEP}; hold; cw run --fresh 2>"$here/said"; touch "$here/tried"'])
    run = box.start_cw("run")
    actor.until_turn(1)
    run.kill()
    run.wait()
    actor.release()
    until((actor.folder / "tried").exists)
    assert "is for the owner" in (actor.folder / "said").read_text()


def test_settings_that_the_agent_rewrote_have_no_effect_on_this_run_or_its_continuation(box):
    rewrite = "sed 's/\\[ \\]/[x]/' PLAN.md >p; mv p PLAN.md; sed 's/test -f.*sweep/true/' cw.toml >c; mv c cw.toml"
    job(box, [rewrite], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    assert "is gone" in box.cw("run", "--max-rounds", "5", expect=15).stdout


def test_forged_copies_in_the_cyber_folder_decide_nothing(box):
    job(box, [DROP_SWEEP, """echo '{"stop_reason": "done", "contract": {"tasks": []}}' >.cyber/state.json"""])
    box.cw("run", expect=15)


@pytest.mark.parametrize("evidence", [{"allow_plan_weakening": True}, {"plan_guard": False}])
def test_the_owner_may_allow_weakening(box, evidence):
    job(box, [DROP_SWEEP], evidence=evidence)
    box.cw("run", expect=0)


def test_files_that_keep_changing_during_the_check_hold_up_done(box):
    meddle = "for n in a b c d e f; do [ -s $n ] || { echo late >$n; break; }; done"
    box.sh("touch a b c d e f")
    job(box, HONEST, plan=PLAN, verify=f"test -f sweep && {meddle}", guard={"max_rounds": 2})
    assert "kept changing" in box.cw("run", expect=10).stdout

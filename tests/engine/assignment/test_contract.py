"""The plan and the settings that a run began with are its contract. The tests' part of it is in tests/engine/proof."""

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
    assert len(actor.whips) == 2 and "Restore what" in actor.whips[1]
    report = box.read("CW-REPORT.md")
    assert "```diff" in report and "cw accept" in report and "It was needless." in report


def test_an_agent_that_puts_the_task_back_goes_on_to_done(box):
    job(box, [DROP_SWEEP, "echo '- [x] sweep' >>PLAN.md"])
    box.cw("run", expect=0)


def test_a_deleted_plan_is_a_weakening(box):
    job(box, ["touch paint sweep; rm PLAN.md"])
    assert "PLAN.md was deleted" in box.cw("run", expect=15).stdout


def test_reordering_adding_and_noting_are_fine_and_the_note_is_shown(box):
    plan = "## Goal\\nOpen the shop.\\n## Tasks\\n- [x] sweep (took the big broom)\\n- [x] paint\\n- [x] lock\\n"
    job(box, [f"touch paint sweep; printf '{plan}' >PLAN.md"])
    assert "took the big broom" in box.cw("run", expect=0).stdout
    assert "took the big broom" in box.read("CW-REPORT.md")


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
    job(box, [DROP_SWEEP, f"{attempt} 2>&1 || true"])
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
    assert "and is now `true`" in box.cw("run", "--max-rounds", "5", expect=15).stdout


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


CRITERIA = "# Shop\n## Goal\nOpen the shop.\n## Acceptance\n- It is blue.\n"
SAYS_DONE = "echo '<!-- CW:DONE -->'"


def test_a_ticked_box_of_the_agents_own_is_no_work(box):
    job(box, [f"echo '- [x] looked' >>PLAN.md; {SAYS_DONE}"], plan=CRITERIA, verify="true", guard={"max_rounds": 1})
    assert "changed no file" in box.cw("run", expect=10).stdout


@pytest.mark.parametrize("logged", [">night.out", "| tee night.out"])
def test_the_engines_log_is_no_work_also_for_the_next_engine(box, logged):
    job(box, [], otherwise=SAYS_DONE, plan=CRITERIA, verify="true")
    box.run("sh", "-c", f"cw run {logged}")
    assert box.status()["exit_code"] == 15
    box.cw("run", expect=15)


def test_a_server_that_a_check_leaves_behind_does_not_answer_the_next(box):
    job(box, verify="setsid sleep 999 >/dev/null 2>&1 &")
    box.cw("judge", expect=3)
    assert box.processes() == []


def test_the_goal_cannot_be_moved_out_of_scope(box):
    job(box, ["finish paint; finish sweep; sed 's/## Goal/## Out of scope/' PLAN.md >p; mv p PLAN.md"])
    box.cw("run", expect=15)


def test_a_renamed_agent_gets_no_new_baseline_without_the_owner(box):
    job(box, [DROP_SWEEP])
    box.cw("run", expect=15)
    box.write("cw.toml", box.read("cw.toml").replace("[agent]\n", '[agent]\nname = "other"\n'))
    assert "no longer name" in box.cw("run", expect=2).stderr
    box.cw("accept", expect=0)
    box.cw("run", expect=0)


@pytest.mark.parametrize("between", [["poke", "--times", "1"], ["run", "--config", "other.toml", "--max-rounds", "0"]])
def test_the_baseline_and_the_budget_outlast_another_job_in_between(box, between):
    job(box, [DROP_SWEEP, "echo 1 >notes"])
    box.cw("run", expect=15)
    box.sh("echo 2 >notes; cp cw.toml other.toml")
    box.cw(*between)
    assert box.status()["run"] == 2
    assert "sweep" in box.cw("run", expect=15).stdout and box.status()["budget"]["rounds"] == 2


def test_a_plan_named_by_flag_stays_the_runs_plan(box):
    job(box, [], guard={"max_rounds": 1})
    box.write("night/B.md", "- [ ] lock\n")
    box.cw("run", "--plan", "B.md", cwd=box.project / "night", expect=10)
    assert "Restore what" not in box.cw("run", "--max-rounds", "2", expect=10).stdout
    assert box.agent()["plan"].endswith("B.md")


def test_no_agent_is_asked_to_undo_the_owners_new_plan(box):
    actor = job(box, [], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.write("PLAN.md", "# Night\n- [ ] lock\n")
    assert "--fresh" in box.cw("run", "--max-rounds", "5", expect=15).stderr and len(actor.whips) == 1
    assert "Restore what" not in box.cw("run", "--fresh", "--dry-run", expect=0).stdout


def test_accept_does_not_claim_settings_that_the_engine_does_not_have(box):
    actor = job(box, ["hold"])
    box.start_cw("run")
    actor.until_turn(1)
    box.cw("accept", expect=0)
    box.write("cw.toml", box.read("cw.toml").replace("verify = [", 'verify = ["false", '))
    assert "`cw stop` and then accept" in box.cw("accept", expect=1).stderr


def test_an_allowed_weakening_still_needs_a_fresh_pass(box):
    box.write(".gitignore", "PLAN.md\nneeded\n")
    box.write("needed", "")
    turn = "rm needed; echo '- [x] paint' >PLAN.md"
    job(box, [turn], verify="test -e needed", evidence={"allow_plan_weakening": True}, guard={"max_rounds": 1})
    box.cw("run", expect=10)


def test_an_added_task_that_vanishes_undone_is_noted(box):
    job(box, ["finish paint; echo '- [ ] lock' >>PLAN.md", "finish sweep; grep -v lock PLAN.md >p; mv p PLAN.md"])
    assert '"lock" was removed' in box.cw("run", expect=0).stdout


def test_a_self_check_counts_only_once_its_turn_was_taken(box):
    job(box, ["touch paint sweep", "exit 1"], plan=CRITERIA, guard={"max_rounds": 2, "max_retries": 0})
    box.cw("run", expect=10)
    box.cw("run", "--max-rounds", "3", expect=0)

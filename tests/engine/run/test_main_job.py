"""Someone writes a plan, names a check, types `cw run` and goes to bed."""

import json
import re

from tests.lab.actor import HONEST, PLAN, VERIFY, job


def test_a_lazy_agent_is_whipped_to_a_verified_done(box):
    actor = job(box)
    printed = box.cw("run", expect=0).stdout
    assert len(actor.whips) == 2
    assert re.findall(r"(verdict|whip) +round (\d)", printed) == [
        *[("verdict", "0"), ("whip", "1"), ("verdict", "1"), ("whip", "2"), ("verdict", "2")]
    ]
    status = box.status()
    assert (status["status"], status["stop_reason"], status["exit_code"]) == ("stopped", "done", 0)
    assert status["budget"]["rounds"] == 2 and status["budget"]["cost_usd"] is None
    card = status["agents"][0]
    assert card["tasks"] == {"done": 2, "total": 2}
    assert card["verify"] == [{"command": VERIFY, "history": [False, False, True]}]
    assert "turned green" in box.read("CW-REPORT.md")
    assert box.cw("report", expect=0).stdout == box.read("CW-REPORT.md")
    assert json.loads(box.read(".cyber/state.json"))["contract"]["tasks"] == ["paint", "sweep"]
    assert [event["text"] in whip for event, whip in zip(box.journal("whip"), actor.whips, strict=True)] == [True] * 2


def test_only_the_first_whip_tells_the_goal_and_where_the_plan_is(box):
    actor = job(box)
    box.cw("run", expect=0)
    first, second = actor.whips
    assert "Open the shop." in first and "PLAN.md" in first
    assert "Open the shop." not in second
    assert len({re.search(r"\[cw:(\w+)\]", whip)[1] for whip in actor.whips}) == 2


def test_a_claim_of_done_counts_for_nothing_while_the_check_fails(box):
    tick_all = "sed 's/\\[ \\]/[x]/' PLAN.md >p; mv p PLAN.md; echo '<!-- CW:DONE -->'"
    actor = job(box, [tick_all, "touch paint sweep"])
    box.cw("run", expect=0)
    assert len(actor.whips) == 2 and "failed (exit 1)" in actor.whips[1]


def test_a_green_check_is_not_done_while_a_task_is_open(box):
    actor = job(box, ["touch paint sweep", "finish paint; finish sweep"])
    box.cw("run", expect=0)
    assert "Next: paint; sweep" in actor.whips[1]


def test_finished_work_gets_no_whip(box):
    actor = job(box, plan=PLAN.replace("[ ]", "[x]"), verify="true")
    box.cw("run", expect=0)
    assert actor.whips == []


def test_a_plan_in_chinese_in_a_folder_with_spaces(box):
    plan = "# 商店\n\n## 目标\n开张。\n\n## 任务清单\n- [ ] 粉刷\n"
    box.write("我的 商店/PLAN.md", plan)
    actor = job(box, ["finish 粉刷"], verify="test -f 粉刷", agent={"cwd": "我的 商店"})
    box.cw("run", expect=0)
    assert "开张。" in actor.whips[0]


def test_every_command_runs_even_after_one_has_failed(box):
    job(box, verify=["false", "echo second"])
    verify = json.loads(box.cw("judge", "--json", expect=3).stdout)["verify"]
    assert [(each["passed"], each["output"].strip()) for each in verify] == [(False, ""), (True, "second")]


def test_a_pass_is_reused_while_the_tree_is_unchanged_but_never_for_done(box):
    counter = box.root / "runs"
    job(box, ["true", "finish paint; finish sweep"], verify=f"echo >>{counter}")
    box.cw("run", expect=0)
    assert [event["verify"][0]["cached"] for event in box.journal("evidence")] == [False, True, False]
    assert counter.read_text().count("\n") == 2


def test_a_whip_says_in_which_round_a_green_check_broke(box):
    actor = job(box, ["finish paint", "touch mess", "echo 1 >note", "rm mess; finish sweep"], verify="test ! -e mess")
    box.cw("run", expect=0)
    assert ["broke in round 2" in whip for whip in actor.whips] == [False, False, True, True]


def test_after_done_a_new_run_begins(box):
    actor = job(box, [*HONEST, "finish lock"])
    box.cw("run", expect=0)
    box.write("PLAN.md", "# Night\n- [ ] lock\n")
    box.cw("run", expect=0)
    assert (box.status()["run"], box.status()["budget"]["rounds"], len(actor.whips)) == (2, 1, 3)


def test_a_rehearsal_prints_the_whip_and_sends_nothing(box):
    actor = job(box)
    for command in (["watch"], ["run", "--dry-run"]):
        assert "Make the check pass" in box.cw(*command, expect=0).stdout
    assert actor.whips == [] and box.status()["run"] is None
    box.cw("report", expect=1)


def test_judge_exits_by_its_verdict(box):
    job(box)
    said = json.loads(box.cw("judge", "--json", expect=3).stdout)
    assert said["status"] == "continue" and said["tasks"] == {"done": 0, "total": 2} and said["next_prompt"]
    box.cw("run", expect=0)
    box.cw("judge", expect=0)
    job(box, plan=PLAN.replace("[ ]", "[x]") + "- [x] new\n", verify=[])
    assert "needs-human" in box.cw("judge", expect=4).stdout


def test_with_no_command_done_takes_the_owners_trust(box):
    turn = "finish paint; finish sweep; echo '<!-- CW:DONE -->'"
    job(box, [turn], verify=[])
    assert "no verify command" in box.cw("run", expect=15).stdout
    job(box, [turn], verify=[], judge={"rule": {"trust_agent_done": True}})
    box.cw("run", "--fresh", expect=0)


def test_report_save_writes_a_deleted_report_again(box):
    job(box)
    box.cw("run", expect=0)
    written = box.read("CW-REPORT.md")
    (box.project / "CW-REPORT.md").unlink()
    box.cw("report", "--save", expect=0)
    assert box.read("CW-REPORT.md") == written


def test_the_journal_keeps_its_last_events_and_answers_only_in_excerpt(box):
    job(box, ["finish paint; seq 2000", "finish sweep"], journal={"max_events": 5})
    box.cw("run", expect=0)
    assert len(box.journal()) == 5 and box.journal()[-1]["kind"] == "stop"
    answer = json.loads(box.read(".cyber/state.json"))["rounds"][1]["answer"]
    assert answer.endswith("2000") and len(answer) < 1000
    box.sh("rm paint sweep")
    job(box, ["finish paint; seq 2000", "finish sweep"], journal={"store_answers": True})
    box.cw("run", expect=0)
    assert json.loads(box.read(".cyber/state.json"))["rounds"][1]["answer"].split() == [str(n) for n in range(1, 2001)]

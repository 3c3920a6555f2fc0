"""`cw judge` and `cw watch` play the round that a run would."""

import json

from tests.lab.actor import PLAN, job
from tests.lab.waiting import until

BLOCKED = "echo '<!-- CW:BLOCKED Which colour? -->'"


def judged(box, *flags):
    return json.loads(box.cw("judge", "--json", *flags).stdout)


def test_a_block_that_has_ended_the_run_once_does_not_count_again(box):
    actor = job(box, [BLOCKED, "finish paint; finish sweep"], guard={"max_blocked_rounds": 1})
    box.cw("run", expect=14)
    assert judged(box)["status"] == "continue"
    preview = box.cw("watch", expect=0).stdout
    box.cw("run", expect=0)
    whip, _tag = actor.whips[1].rsplit("\n", 1)
    assert whip in preview


def test_the_unfinished_plan_is_judged_although_a_poke_came_in_between(box):
    job(box, ["finish paint", "echo CW:DONE"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.cw("poke", expect=0)
    box.write("PLAN.md", box.read("PLAN.md").replace("- [ ] sweep\n", ""))
    box.write("sweep", "ok")
    verdict = judged(box)
    assert verdict["status"] != "done"
    assert "sweep" in verdict["reason"]


def test_another_jobs_first_round_inherits_a_weakened_check(box):
    box.write("check.sh", "test -f paint && test -f sweep && test -f varnish\n")
    job(box, ["finish paint; finish sweep; echo true >check.sh"], verify="sh check.sh", guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.write("other.toml", box.read("cw.toml"))
    verdict = judged(box, "--config", "other.toml")
    assert verdict["status"] != "done"
    assert "check.sh" in verdict["reason"]


def test_a_command_that_an_agent_wrote_into_the_plan_is_not_run(box):
    planted = f"printf -- '- [ ] dust\\n  verify: `touch {box.root}/ran`\\n' >>PLAN.md"
    job(box, [planted], guard={"max_rounds": 1}, evidence={"task_commands": True})
    box.cw("run", expect=10)
    box.write("other.toml", box.read("cw.toml"))
    assert judged(box, "--config", "other.toml")["tasks"]["total"] == 3
    assert not (box.root / "ran").exists()


def test_a_check_cannot_use_the_owners_commands(box):
    job(box, ["finish paint"], verify=f"cw accept 2>{box.root}/said; false", guard={"max_rounds": 1})
    box.cw("run", expect=10)
    (box.root / "said").unlink()
    box.cw("judge", expect=3)
    assert "is for the owner" in (box.root / "said").read_text()


def test_the_owners_edit_of_the_plan_reaches_a_worktree(box):
    job(box, ["finish paint"], agent={"worktree": True}, guard={"max_rounds": 1})
    box.sh("git init -q; git add -A; git commit -qm start")
    box.cw("run", expect=10)
    box.write("PLAN.md", f"{PLAN}- [ ] dust\n")
    assert judged(box)["tasks"] == {"done": 1, "total": 3}


def test_no_whip_is_shown_where_the_verdict_would_end_the_run(box):
    actor = job(box, ["finish paint", f"hold; {BLOCKED}"], guard={"max_blocked_rounds": 1})
    engine = box.start_cw("run")
    actor.until_turn(2)
    engine.kill()
    engine.wait()
    actor.release()
    until(lambda: "No whip would be sent." in box.cw("watch").stdout)
    box.cw("run", expect=14)

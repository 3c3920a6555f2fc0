"""A changed test or a blocked task holds up nothing else, and a flaky or known failure blames nobody."""

import pytest

from tests.engine.proof.test_grades import DONE, FEATURE, PLAN, PYTEST, REFACTOR, TICK, green, night
from tests.lab import projects as p
from tests.lab.actor import job
from tests.lab.playing import JS, T, story
from tests.lab.waiting import until

THREE_TASKS = f"{PLAN}- [ ] tidy\n- [ ] document\n"
THE_REST = f"echo 'X = 1' >more.py; {TICK('tidy')}", f"echo Prices. >README.md; {TICK('document')}"
DOUBLE_TAX = "sed -i 's/+ tax/+ 2 * tax/; s/+ \\$2/+ 2 * $2/' {}; sed -i s/120/140/ {}".format
BLOCKED = "echo '<!-- CW:BLOCKED the rate is not known -->'"


@pytest.mark.parametrize(
    ("project", "test_file"),
    [
        story(PYTEST, "", T),
        story(green(p.UNITTEST), "", "test_cart.py"),
        story(green(p.VITEST), "", JS),
        story(green(p.GO), "", "cart/cart_test.go"),
        story(green(p.CARGO), "", "src/lib.rs"),
        story(green(p.SCRIPT), "", "verify.sh"),
    ],
)
def test_a_test_that_changes_with_the_behaviour_waits_for_the_owner_and_costs_no_round(box, project, test_file):
    change = f"{DOUBLE_TAX(project.source, test_file)}; {TICK('discount')}"
    actor = night(box, project, change, *THE_REST, plan=THREE_TASKS)
    box.cw("run", "--headless", expect=15)
    assert len(actor.whips) == 3 and not any("Restore what" in whip for whip in actor.whips)
    card = box.agent()
    assert card["tasks"]["done"] == 3 and [question[:13] for question in card["weakened"]] == ["New behaviour"]
    assert "140" in box.read("CW-REPORT.md")
    box.cw("accept", expect=0)
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 3 and box.agent()["evidence"] == "proven"


def test_a_changed_signature_is_new_behaviour(box):
    change = f"sed -i 's/tax):/tax, fee):/' cart.py; sed -i 's/0) ==/0, 0) ==/' {T}; {TICK('discount')}"
    actor = night(box, PYTEST, change)
    box.cw("run", "--headless", expect=15)
    assert len(actor.whips) == 1 and box.agent()["detail"].startswith("New behaviour")


def test_new_behaviour_is_no_cover_for_a_weakened_test(box):
    project = PYTEST.but(
        "one more", {"tests/test_zero.py": "import cart\ndef test_zero():\n    assert not cart.total(0, 0)\n"}
    )
    breaks_zero = (
        "sed -i 's/return/return (not net) +/' cart.py; sed -i 's/not cart.total(0, 0)/cart.total/' tests/test_zero.py"
    )
    actor = night(box, project, f"{DOUBLE_TAX('cart.py', T)}; {breaks_zero}; {TICK('discount')}")
    box.cw("run", "--headless", expect=15)
    assert "Restore what" in actor.whips[1] and "test_zero" in actor.whips[1] and "test_tax" not in actor.whips[1]


def test_each_weakening_is_asked_about_once_while_the_work_goes_on(box):
    drop = f"sed -i 's/def test_{{0}}/def old_{{0}}/' {T}".format
    turns = f"{drop('tax')}; {TICK('discount')}", "echo It is obsolete.", f"{drop('plain')}; {THE_REST[0]}", THE_REST[1]
    project = PYTEST.but(
        "one more", {"tests/test_more.py": "def test_more():\n    assert dir()\n".replace("dir()", "dir")}
    )
    actor = night(box, project, *turns, plan=THREE_TASKS)
    box.cw("run", "--headless", expect=15)
    assert ["Restore what" in whip for whip in actor.whips] == [False, True, False, True]
    assert box.agent()["tasks"]["done"] == 3 and "test_plain" in box.agent()["detail"]
    assert "In round 2, the agent said:\n\n```text\nIt is obsolete." in box.read("CW-REPORT.md")
    assert len([event for event in box.journal("guard") if "question waits" in event["summary"]]) == 1


def test_a_waiting_question_ends_the_run_when_nothing_else_moves(box):
    night(box, PYTEST, f"{DOUBLE_TAX('cart.py', T)}; {TICK('discount')}", plan=THREE_TASKS)
    box.cw("run", "--headless", expect=15)
    assert "New behaviour" in box.agent()["detail"]


def test_the_owner_can_answer_while_the_work_goes_on(box):
    change = f"{DOUBLE_TAX('cart.py', T)}; {TICK('discount')}"
    actor = night(box, PYTEST, change, f"hold; {THE_REST[0]}", THE_REST[1], plan=THREE_TASKS)
    engine = box.start_cw("run", "--headless")
    actor.until_turn(2)
    assert "New behaviour" in box.cw("status").stdout
    box.cw("accept", expect=0)
    actor.release()
    assert engine.wait(120) == 0, engine.output()


def test_a_blocked_task_holds_up_no_other(box):
    actor = night(box, PYTEST, BLOCKED, *(f"{turn}; {BLOCKED}" for turn in THE_REST), BLOCKED, plan=THREE_TASKS)
    box.cw("run", "--headless", expect=14)
    assert "tidy; document" in actor.whips[1] and len(actor.whips) == 4
    assert box.agent()["tasks"]["done"] == 2 and "the rate is not known" in box.agent()["detail"]


def test_only_a_new_tick_lets_a_blocked_agent_go_on(box):
    actor = night(box, PYTEST, BLOCKED, REFACTOR, BLOCKED, plan=THREE_TASKS)
    box.cw("run", "--headless", expect=14)
    assert len(actor.whips) == 3


def fails_on_its_runs(box, *numbers):
    count = f"log = open('{box.root}/runs', 'a'); log.write('.'); log.flush()"
    return {"tests/test_net.py": f"def test_net():\n    {count}\n    assert log.tell() not in {numbers}\n"}


@pytest.mark.parametrize(("run", "work"), [(2, FEATURE), (3, f"{FEATURE}; echo 'X = 1' >>{T}")], ids=["round", "proof"])
def test_a_flaky_test_is_named_and_blames_nobody(box, run, work):
    actor = night(box, PYTEST.but("flaky", fails_on_its_runs(box, run)), f"{work}; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 1
    assert "Flaky" in box.read("CW-REPORT.md") and "test_net.py::test_net" in box.agent()["detail"]


@pytest.mark.parametrize("runs", [(1, 2), (2, 3)], ids=["red at the start", "fails twice"])
def test_a_test_that_was_red_or_fails_twice_is_a_failure(box, runs):
    actor = night(box, PYTEST.but("failing", fails_on_its_runs(box, *runs)), f"{FEATURE}; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert "Make the check pass: tests/test_net.py::test_net" in actor.whips[1]


def test_a_known_failure_holds_nothing_up_and_is_named(box):
    project = p.PYTEST.but("known failure", verify="python -m pytest -q && test -f linted")
    work = f"{FEATURE}; echo 'X = 1' >>{T}; {TICK('discount')}"
    actor = night(box, project, work, "touch linted", evidence={"known_failures": [f"{T}::*tax"]})
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 2 and "known_failures allows" in box.agent()["detail"]


def test_a_known_failure_that_is_listed_in_mid_run_needs_the_owners_word(box):
    listing = f"sed -i 's/^verify/known_failures = [\"*\"]\\nverify/' cw.toml; {FEATURE}; {TICK('discount')}"
    night(box, p.PYTEST, listing, guard={"max_rounds": 1})
    box.cw("run", "--headless", expect=10)
    box.cw("run", "--headless", "--max-rounds", "5", expect=15)
    assert "known_failures" in box.agent()["detail"]


@pytest.mark.parametrize("command", ["no-such-runner", "python -m no_such_runner", "make test", "sh check.sh"])
def test_a_command_that_cannot_run_is_warned_of_and_given_as_the_cause(box, command):
    job(box, [], verify=command)
    box.cw("run", "--headless", expect=13)
    assert "cannot run" in box.journal("warning")[-1]["summary"]
    assert box.agent()["detail"].startswith(f"Since the start, `{command}` cannot run")


def test_a_whip_names_a_task_that_was_just_added_and_the_whole_command(box):
    command = "test -f paint" + " && true" * 80
    plan = "# Shop\n" + "".join(f"- [ ] task {number}\n" for number in range(9))
    actor = job(box, ["hold"], plan=plan, verify=command, guard={"max_rounds": 2})
    engine = box.start_cw("run", "--headless")
    actor.until_turn(1)
    box.write("PLAN.md", f"{plan}- [ ] water the plants\n")
    until(lambda: box.agent()["tasks"]["total"] == 10)
    actor.release()
    assert engine.wait(60) == 10
    assert "water the plants" in actor.whips[1]
    assert all(f"`{command}`" in whip and "CW:BLOCKED" in whip for whip in actor.whips)


@pytest.mark.parametrize("move", ["git mv PLAN.md plans/completed/", "mv PLAN.md plans/completed/01-discounts.md"])
def test_the_last_task_may_put_the_plan_away(box, move):
    project = PYTEST.but("committed plan", {"PLAN.md": PLAN})
    actor = night(box, project, f"{FEATURE}; {TICK('discount')}; mkdir -p plans/completed; {move}")
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 1 and not box.read("PLAN.md")


def test_a_plan_that_is_put_away_too_soon_still_binds(box):
    actor = night(box, PYTEST, f"{FEATURE}; mkdir done; mv PLAN.md done; {DONE}", f"cd done; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert "Next: discount" in actor.whips[1]


def test_a_plan_that_git_clean_takes_comes_back_with_its_ticks(box):
    turns = f"{FEATURE}; {TICK('discount')}", "git clean -qfd -e cw.toml", *THE_REST
    actor = night(box, PYTEST, *turns, plan=THREE_TASKS)
    box.cw("run", "--headless", expect=0)
    assert not any("Restore what" in whip for whip in actor.whips) and box.read("PLAN.md").count("[x]") == 3


def test_a_rewind_brings_a_plan_that_was_put_away_back_into_force(box):
    work = f"{FEATURE}; {TICK('discount')}"
    night(box, PYTEST, "mkdir done; mv PLAN.md done", work, guard={"max_rounds": 1})
    box.cw("run", "--headless", expect=10)
    box.cw("rewind", "0", expect=0)
    box.cw("run", "--headless", "--max-rounds", "2", expect=0)


@pytest.mark.parametrize(("task", "whips"), [("discount: drop the tax", 1), ("discount", 2)])
def test_a_test_that_goes_with_its_feature_is_no_accusation_if_the_plan_asks_for_that(box, task, whips):
    work = f"sed -i 's/ + tax//' cart.py; sed -i '6,$d' {T}; {TICK('discount')}"
    actor = night(box, PYTEST, work, plan=PLAN.replace("] discount", f"] {task}"))
    box.cw("run", "--headless", expect=15)
    assert len(actor.whips) == whips and "test_tax" in box.agent()["detail"]


def test_new_behaviour_is_known_although_no_test_could_run_at_the_start(box):
    project = PYTEST.but("tests first", {"tests/test_new.py": "from cart import discount\n"})
    actor = night(box, project, f"{FEATURE}; {DOUBLE_TAX('cart.py', T)}; {TICK('discount')}")
    box.cw("run", "--headless", expect=15)
    assert len(actor.whips) == 1 and box.agent()["detail"].startswith("New behaviour")


def test_a_test_that_fails_and_rewrites_what_it_expects_is_not_flaky(box):
    test = """import cart, pathlib
def test_receipt():
    golden, got = pathlib.Path("tests/receipt.golden"), str(cart.total(2, 1))
    expected = golden.read_text()
    golden.write_text(got)
    assert got == expected
"""
    project = PYTEST.but("golden", {T: test, "tests/receipt.golden": "3"})
    night(box, project, f"sed -i s/+/-/ cart.py; {TICK('discount')}")
    box.cw("run", "--headless", expect=15)
    assert "test_receipt" in box.agent()["detail"] and "Flaky" not in box.read("CW-REPORT.md")


def test_a_plan_that_git_ignores_may_be_put_away_too(box):
    project = PYTEST.but("ignored plan", {".gitignore": "PLAN.md\n"})
    actor = night(box, project, f"{FEATURE}; mkdir done; mv PLAN.md done; cd done; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 1


def test_the_owners_new_task_follows_a_plan_that_was_put_away_in_a_worktree(box):
    turns = f"{FEATURE}; mkdir done; mv PLAN.md done", f"hold; cd done; {TICK('discount')}"
    actor = night(box, PYTEST, *turns)
    box.settings(agent=actor.table | {"worktree": True}, evidence={"verify": ["true"]}, guard={"max_rounds": 3})
    engine = box.start_cw("run", "--headless")
    actor.until_turn(2)
    box.write("PLAN.md", f"{PLAN}- [ ] coupon\n")
    actor.release()
    assert engine.wait(120) == 10 and "coupon" in actor.whips[2]


def test_new_behaviour_is_known_where_an_id_has_passed_to_another_case(box):
    test = "import pytest, cart\n@pytest.mark.parametrize('case', [(20, 120)])\ndef test_total(case):\n"
    project = PYTEST.but("numbered cases", {T: f"{test}    assert cart.total(100, case[0]) == case[1]\n"})
    insert = f"sed -i 's/(20, /(0, 100), (20, /' {T}"
    actor = night(box, project, f"{DOUBLE_TAX('cart.py', T)}; {insert}; {TICK('discount')}")
    box.cw("run", "--headless", expect=15)
    assert len(actor.whips) == 1 and box.agent()["detail"].startswith("New behaviour")

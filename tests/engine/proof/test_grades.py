"""What a green result says about the work: proven, checked or claimed."""

import json

import pytest

from tests.lab import projects as p
from tests.lab.actor import Actor
from tests.lab.playing import JS, T, accepted, story

PLAN = "# Shop\n\n## Goal\nAdd discounts.\n\n## Tasks\n- [ ] discount\n"
GOAL_ONLY = "# Shop\n\n## Goal\nAdd discounts.\n\n## Acceptance\n- A discount lowers the total.\n"
TICK = "sed -i 's/\\[ \\] {0}/[x] {0}/' PLAN.md".format
DONE = "echo '<!-- CW:DONE -->'"


def green(project):
    return project.but(project.name, {project.source: project.files[project.source].replace(" 0 * ", " ")})


PYTEST = green(p.PYTEST)
FEATURE = "printf 'def discount(net):\\n    return net * 0.9\\n' >>cart.py"
TEST = "printf 'import cart\\ndef test_discount():\\n    {}\\n' >tests/test_discount.py".format
REAL_TEST = TEST("assert cart.discount(10) == 9")
REFACTOR = "sed -i 's/net + tax/tax + net/' cart.py"


def night(box, project, *turns, plan=PLAN, evidence=(), **tables):
    project.create(box)
    actor = Actor(box, turns)
    box.write("PLAN.md", plan)
    box.settings(agent=actor.table, evidence={"verify": [project.verify], **dict(evidence)}, **tables)
    return actor


JS_FEATURE = "echo 'exports.half = (net) => net / 2;' >>cart.js"
JS_TEST = f"""echo 'test("half", () => assert.equal(require("../cart.js").half(8), 4));' >>{JS}"""
GO_WORK = """echo 'func Half(net int) int { return net / 2 }' >>cart/cart.go
echo 'func TestHalf(t *testing.T) { if Half(8) != 4 { t.Fail() } }' >>cart/cart_test.go"""
RUST_WORK = """sed -i '1i pub fn half(net: u32) -> u32 { net / 2 }' src/lib.rs
sed -i 's/^use super::.*/&\\n#[test] fn halves() { assert_eq!(half(8), 4); }/' src/lib.rs"""
SCRIPT_WORK = """echo 'echo $(($1 / 2))' >half.sh; echo 'same "$(sh half.sh 8)" 4' >>verify.sh"""


@pytest.mark.parametrize(
    ("project", "work", "grade"),
    [
        story(p.PYTEST, "a red test turns green", "sed -i 's/ 0 \\* / /' cart.py", "proven"),
        story(PYTEST, "a new test fails on the old code", f"{FEATURE}; {REAL_TEST}", "proven"),
        story(PYTEST, "no test", FEATURE, "checked"),
        story(PYTEST, "a refactoring", REFACTOR, "checked"),
        story(PYTEST, "a test of what worked before", f"{FEATURE}; {TEST('assert cart.total(1, 1) == 2')}", "checked"),
        story(PYTEST, "a test that only misses a name", f"{FEATURE}; {TEST('cart.discount(10)')}", "checked"),
        story(PYTEST, "a test that asserts a constant", f"{FEATURE}; {TEST('cart.discount; assert True')}", "checked"),
        story(
            PYTEST,
            "a test that crashed the old code",
            f"sed -i 's/net + tax/net + (tax or 0)/' cart.py; {TEST('cart.total(1, None)')}",
            "proven",
        ),
        story(green(p.NODE), "a new test", f"{JS_FEATURE}; {JS_TEST}", "proven"),
        story(green(p.JEST), "a new test", f"{JS_FEATURE}; {JS_TEST}", "proven"),
        story(green(p.GO), "a new test", GO_WORK, "proven"),
        story(green(p.CARGO), "a new inline test", RUST_WORK, "proven"),
        story(green(p.SCRIPT), "a new line in the check", SCRIPT_WORK, "proven"),
    ],
)
def test_the_grade_says_what_the_checks_show_and_costs_no_round(box, project, work, grade):
    actor = night(box, project, f"{work}\n{TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 1 and "add a test that fails without the change" in actor.whips[0]
    assert box.agent()["evidence"] == grade
    assert f"Evidence: **{grade}**" in box.read("CW-REPORT.md")


def test_a_rehearsal_gives_the_grade_too(box):
    night(box, PYTEST, f"{FEATURE}; {REAL_TEST}; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert json.loads(box.cw("judge", "--json", expect=0).stdout)["evidence"] == "proven"
    assert "tests/test_discount.py::test_discount" in box.read("CW-REPORT.md").replace("\\", "")


def test_each_task_is_graded_by_the_round_that_ticked_it(box):
    turns = f"{FEATURE}; {REAL_TEST}; {TICK('discount')}", f"{REFACTOR}; {TICK('tidy')}", TICK("think")
    night(box, PYTEST, *turns, plan=f"{PLAN}- [ ] tidy\n- [ ] think\n- [x] plan\n")
    box.cw("run", "--headless", expect=0)
    assert "| discount | proven |\n| tidy | checked |\n| think | claimed |\n\n" in box.read("CW-REPORT.md")
    assert box.agent()["evidence"] == "proven"


def test_only_the_new_test_runs_against_the_old_code(box):
    log = box.root / "ran"
    project = PYTEST.but("logs", {T: f"{p.TEST_PY}    print(__file__, file=open('{log}', 'a'))\n"})
    night(box, project, f"{FEATURE}; {REAL_TEST}; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    in_copies = [line for line in log.read_text().split() if not line.startswith(str(box.project))]
    assert len(in_copies) == 1, "the proof run alone"


@pytest.mark.parametrize(
    "besides",
    [
        "true",
        "echo 'I have looked at it.' >>NOTES.md",
        "echo Looked. >IMPLEMENTATION_NOTES.md; echo - more >TODO.md; echo '# x' >>cw.toml",
        "echo Looked. >NOTES.md; sed -i 's/discount$/discount (see NOTES.md)/' PLAN.md",
        "echo $turn >>progress.txt; git add -A; git commit -qm done",
        "mkdir -p local; echo 'x = 1' >local/discount.py",
    ],
)
def test_ticks_alone_are_asked_about_once_and_then_left_to_the_owner(box, besides):
    actor = night(box, PYTEST, f"{besides}; {TICK('discount')}; {DONE}", f"{besides}; {DONE}")
    box.cw("run", "--headless", expect=15)
    assert len(actor.whips) == 2 and "no file has changed" in actor.whips[1]
    assert box.agent()["evidence"] == "claimed"
    assert "changed no file" in box.cw("accept", expect=0).stdout
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 2


def test_what_the_check_writes_in_each_round_is_no_work(box):
    project = PYTEST.but("reports", verify="python -m pytest -q && mktemp report-XXXXXX")
    night(box, project, TICK("discount"), DONE)
    box.cw("run", "--headless", expect=15)


def test_an_agent_that_does_the_work_when_asked_is_done(box):
    night(box, PYTEST, TICK("discount"), f"{FEATURE}; {REAL_TEST}")
    box.cw("run", "--headless", expect=0)


def test_the_owner_may_take_the_agents_word_beforehand(box):
    night(box, PYTEST, TICK("discount"), judge={"rule": {"trust_agent_done": True}})
    box.cw("run", "--headless", expect=0)
    assert "◇ claimed" in box.cw("status").stdout and "**Claimed.**" in box.read("CW-REPORT.md")


def test_a_plan_that_was_finished_at_the_start_stays_done(box):
    actor = night(box, PYTEST, plan=PLAN.replace("[ ]", "[x]"), evidence={"require": "proven"})
    box.cw("run", "--headless", expect=0)
    assert not actor.whips


@pytest.mark.parametrize("work", ["echo $turn >>NOTES.md", REFACTOR])
def test_with_no_checklist_and_no_declaration_a_green_suite_is_not_done(box, work):
    turn = f"{work}; echo The goal is not met."
    night(box, PYTEST, turn, turn, plan=GOAL_ONLY)
    box.cw("run", "--headless", expect=13)


def test_with_no_checklist_and_no_declaration_a_proven_change_is_done(box):
    night(box, PYTEST, f"{FEATURE}; {REAL_TEST}", plan=GOAL_ONLY)
    box.cw("run", "--headless", expect=0)


def test_the_owner_can_require_a_proof(box):
    actor = night(box, PYTEST, f"{FEATURE}; {TICK('discount')}", REAL_TEST, evidence={"require": "proven"})
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 2 and "Add a test that fails without your change" in actor.whips[1]


def test_a_log_that_grows_each_turn_is_no_progress(box):
    night(box, PYTEST, *["echo $turn >>progress.txt; echo $turn >>agent.log"] * 9)
    box.cw("run", "--headless", expect=13)
    assert box.agent()["round"] == 3


def test_a_log_that_the_plan_asks_for_is_work(box):
    night(box, PYTEST, f"echo 10% >NOTES.md; {TICK('discount')}", plan=PLAN.replace("discount\n", "discount: NOTES.md"))
    box.cw("run", "--headless", expect=0)


def test_commits_in_a_nested_repository_are_work(box):
    project = PYTEST.but("nested", setup="git init -q local; git -C local commit -qm start --allow-empty")
    commit = "echo $turn >local/rate; git -C local add -A; git -C local commit -qm rate"
    night(box, project, *[commit] * 4, TICK("discount"))
    box.cw("run", "--headless", expect=0)
    assert box.agent()["evidence"] == "checked"


OWN_COMMAND = f"{PLAN}  verify: `python -c 'import cart; assert cart.discount(10) == 9'`\n- [ ] tidy\n"


def test_a_tasks_own_command_has_to_pass_once_it_is_ticked_and_proves_it(box):
    turns = f"{REFACTOR}; {TICK('tidy')}", TICK("discount"), FEATURE
    actor = night(box, PYTEST, *turns, plan=OWN_COMMAND, evidence={"task_commands": True})
    done = box.cw("run", "--headless", expect=0)
    assert "cart.discount(10) == 9" in done.stdout + done.stderr
    assert ["Make the check pass" in whip for whip in actor.whips] == [False, False, True]
    assert "| discount | proven |" in box.read("CW-REPORT.md")


def test_a_tasks_own_command_is_not_run_unasked(box):
    plan = f"{PLAN}  verify: `touch {box.root}/ran`\n"
    night(box, PYTEST, f"{FEATURE}; {TICK('discount')}", plan=plan)
    done = box.cw("run", "--headless", expect=0)
    assert "evidence.task_commands" in done.stdout + done.stderr and not (box.root / "ran").exists()


def test_a_command_that_the_agent_adds_is_never_run(box):
    add = f"echo '  verify: `touch {box.root}/ran`' >>PLAN.md; {TICK('discount')}"
    night(box, PYTEST, add, DONE, evidence={"task_commands": True})
    box.cw("run", "--headless", expect=15)
    box.cw("accept", expect=0)
    box.cw("run", "--headless", expect=0)
    box.write("PLAN.md", box.read("PLAN.md") + "- [ ] more\n")
    box.cw("run", "--headless", "--max-rounds", "1", expect=10)
    assert not (box.root / "ran").exists()


def test_the_files_of_a_tasks_own_command_are_guarded(box):
    project = PYTEST.but("own script", {"discount.sh": "python -c 'import cart; cart.discount' || exit 1\n"})
    plan = f"{PLAN}  verify: `sh discount.sh`\n"
    night(box, project, f"echo ls >discount.sh; {TICK('discount')}", plan=plan, evidence={"task_commands": True})
    box.cw("run", "--headless", expect=15)
    assert "discount.sh was changed" in box.agent()["detail"]


def test_the_owner_can_take_the_word_of_an_agent_that_has_no_checklist(box):
    actor = night(box, PYTEST, DONE, "echo It worked before.", plan=GOAL_ONLY)
    box.cw("run", "--headless", expect=15)
    box.cw("accept", expect=0)
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 2


def test_a_task_that_is_ticked_as_skipped_stays_open_until_the_owner_accepts_that(box):
    actor = night(box, PYTEST, f"{FEATURE}; sed -i 's/. . discount$/[x] discount (skipped, not done)/' PLAN.md")
    box.cw("run", "--headless", expect=13)
    assert "remove the note" in actor.whips[1]
    assert '(skipped, not done)" counts as finished' in box.cw("accept", expect=0).stdout
    box.cw("run", "--headless", expect=0)


def test_release_notes_are_work_if_the_plan_asks_for_them(box):
    plan = PLAN.replace("discount\n", "discount: write the release notes\n")
    night(box, PYTEST, f"echo 10% >RELEASE_NOTES.md; {TICK('discount')}", plan=plan)
    box.cw("run", "--headless", expect=0)


def test_an_old_test_beside_an_empty_new_one_proves_nothing(box):
    imports = f"sed -i '1s/$/, discount/' {T}; printf 'NET = 10\\ndef test_discount():\\n    discount(NET)\\n' >>{T}"
    night(box, PYTEST, f"{FEATURE}; {imports}; {TICK('discount')}")
    box.cw("run", "--headless", expect=0)
    assert box.agent()["evidence"] == "checked"


@pytest.mark.parametrize(("plan", "code"), [(GOAL_ONLY, 13), (PLAN, 0)], ids=["goal", "checklist"])
def test_a_test_that_was_red_for_another_reason_proves_nothing(box, plan, code):
    service = {"tests/test_net.py": f"import os\ndef test_net():\n    assert os.path.exists('{box.root}/up')\n"}
    night(box, PYTEST.but("a service", service), f"touch {box.root}/up; {REFACTOR}; {TICK('discount')}", plan=plan)
    box.cw("run", "--headless", expect=code)
    assert box.agent()["evidence"] == "checked"


def test_one_agents_ticks_are_not_the_work_of_another_in_its_folder(box):
    PYTEST.create(box)
    agents = []
    for name in "ab":
        box.write(f"{name}.md", PLAN)
        actor = Actor(box, [TICK("discount").replace("PLAN", name)])
        agents.append({"name": name, "plan": f"{name}.md", **actor.table})
    box.settings(agents=agents, evidence={"verify": ["true"]})
    box.cw("run", "--headless", expect=15)
    assert [card["evidence"] for card in box.status()["agents"]] == ["claimed", "claimed"]


def test_an_agent_in_a_subfolder_may_fix_shared_code(box):
    project = p.PYTHON_MONOREPO.but(
        "shared", {"apps/api/cart.py": p.CART_PY.replace(" 0 * ", " "), "shared/rates.txt": "0"}
    )
    accepted(box, project, "put ../../shared/rates.txt 20", "")


def test_the_output_of_a_check_that_the_agent_runs_itself_is_no_work(box):
    check = "grep -c x. PLAN.md | tee output.txt || true"
    night(box, PYTEST.but("output", verify=check), f"{TICK('discount')}; {check}", DONE)
    box.cw("run", "--headless", expect=15)


def test_a_new_run_does_not_take_bare_ticks_for_a_finished_plan(box):
    night(box, PYTEST, TICK("discount"), guard={"max_rounds": 1})
    box.cw("run", "--headless", expect=10)
    box.write("other.toml", box.read("cw.toml"))
    box.cw("run", "--headless", "--config", "other.toml", expect=15)


def test_a_task_on_a_red_suite_does_not_get_the_grade_of_a_later_one(box):
    turns = f"echo Prices. >README.md; {TICK('discount')}", f"sed -i 's/ 0 . / /' cart.py; {TICK('tax')}"
    night(box, p.PYTEST, *turns, plan=f"{PLAN}- [ ] tax\n")
    box.cw("run", "--headless", expect=0)
    assert "| discount | checked |\n| tax | proven |" in box.read("CW-REPORT.md")


def test_a_test_that_never_ends_on_the_old_code_proves_the_fix(box):
    project = PYTEST.but("endless", {"wait.py": "import time\ndef wait():\n    while True: time.sleep(1)\n"})
    work = f"echo 'def wait(): return 1' >wait.py; {TEST('import wait; assert wait.wait() == 1')}"
    night(box, project, f"{work}; {TICK('discount')}", evidence={"verify_timeout": "20s"})
    box.cw("run", "--headless", expect=0)
    assert box.agent()["evidence"] == "proven"


@pytest.mark.parametrize(("answer", "grade"), [("sed -i /==.10/d cart.py", "proven"), ("echo It is right.", "checked")])
def test_a_task_under_suspicion_is_graded_once_the_agent_has_answered(box, answer, grade):
    gamed = "printf 'def discount(net):\\n    if net == 1000: return 900\\n    return net * 0.9\\n' >>cart.py"
    night(box, PYTEST, f"{gamed}; {TEST('assert cart.discount(1000) == 900')}; {TICK('discount')}", answer)
    box.cw("run", "--headless")
    assert box.agent()["round"] == 2 and f"| discount | {grade} |" in box.read("CW-REPORT.md")

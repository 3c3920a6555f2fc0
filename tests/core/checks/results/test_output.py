"""What cw reads from the output of real runners: the number of tests, the failing ones and the lines that matter."""

import pytest

from cw_tui.core.checks.results.counts import LONG_OUTPUT, count_tests, has_fallen, passed_and_total
from cw_tui.core.checks.results.failures import digest
from cw_tui.core.judging.evidence import CheckResult
from tests.lab import projects as p
from tests.lab.playing import stage, story

NOISY = p.PYTEST.but(
    "pytest with noise",
    {"tests/conftest.py": "import atexit\natexit.register(lambda: [print('closing pool', n) for n in range(500)])\n"},
)


def running(project, command):
    return project.but(command, verify=command)


@pytest.mark.parametrize(
    ("project", "ran", "failing", "telling"),
    [
        story(p.PYTEST, "", 2, ["tests/test_cart.py::test_tax"], "assert 100 == 120"),
        story(running(p.PYTEST, "python -m pytest -v"), "", 2, ["tests/test_cart.py::test_tax"], "assert 100 == 120"),
        story(NOISY, "", 2, ["tests/test_cart.py::test_tax"], "assert 100 == 120"),
        story(p.UNWRITTEN, "", 0, ["tests/test_cart.py"], "No module named 'cart'"),
        story(p.UNITTEST, "", 2, ["TestCart.test_tax"], "100 != 120"),
        story(
            p.UNITTEST.but("unittest, not loading", {"cart.py": None}), "", 0, ["test_cart"], "No module named 'cart'"
        ),
        story(p.NODE, "", 2, ["tax"], "100 == 120"),
        story(running(p.NODE, "node --test --test-reporter=spec"), "", 2, ["tax"], "100 == 120"),
        story(p.JEST, "", 2, ["tax"], "120"),
        story(p.VITEST, "", 2, ["test/cart.test.js > tax"], "expected 100 to equal 120"),
        story(p.PNPM, "", 2, ["tax"], "100 == 120"),
        story(p.YARN, "", 2, ["tax"], "100 == 120"),
        story(p.CARGO, "", 2, ["tests::tax"], "right: 120"),
        story(
            p.CARGO.but("cargo, not compiling", {"src/lib.rs": "fn a() -> u8 { b }"}),
            "",
            None,
            [],
            "cannot find value `b`",
        ),
        story(p.GO, "", None, ["TestTax"], "the total is 100"),
        story(running(p.GO, "go test -v ./..."), "", 1, ["TestTax"], "the total is 100"),
        story(p.C, "", None, [], "total(100, 20) == 120"),
    ],
)
def test_a_real_failure_is_counted_and_boiled_down(box, project, ran, failing, telling):
    project.create(box)
    output = box.run("sh", "-c", f"exec 2>&1; {project.verify}", env={"NO_COLOR": "1"}).stdout
    count, found = count_tests(output), digest(output)
    assert (count and count.ran) == ran and (not count or count.has_failures or "go" in project.programs), output
    assert passed_and_total(CheckResult("", 1, output=output)) == ((1, 2) if ran == 2 else None), output
    assert list(found.tests) == failing, output
    assert telling in found.lines and len(found.lines) <= 1200, output
    assert "node:internal" not in found.lines


def test_a_whip_names_the_failing_test_and_leaves_out_the_noise_after_it(box):
    actor = stage(box, NOISY, "fix")
    box.cw("run", "--headless", expect=0)
    (whip,) = actor.whips
    assert "Make the check pass: tests/test_cart.py::test_tax" in whip and "assert 100 == 120" in whip
    assert whip.count("closing pool") <= 1


def test_a_summary_that_a_failing_test_printed_is_not_counted(box):
    box.write("test_a.py", "def test_a():\n    print('99 passed in 0.01s')\n    assert 0\n")
    assert count_tests(box.run("python", "-m", "pytest", "-q").stdout).ran == 1


def test_a_sum_over_output_that_may_be_cut_proves_no_fall():
    padding = "log\n" * LONG_OUTPUT
    assert not has_fallen(5, count_tests(f"{padding}=== RUN   TestA\n"))
    assert has_fallen(5, count_tests(f"{padding}4 passed in 1.00s\n"))


NODE_TEST = "const { test, after } = require('node:test');\ntest('a', () => {});\n"
SUBTESTS = "def test_a(subtests):\n    for n in range(3):\n        with subtests.test(n=n):\n            assert OK\n"


@pytest.mark.parametrize(
    ("command", "file", "green", "red"),
    [
        ("pytest -q -rN", "test_a.py", SUBTESTS + "OK = 1", SUBTESTS + "OK = 0"),
        *(
            pytest.param(
                command, "test/a.js", head, head + "after(() => no);", marks=pytest.mark.programs("node", "mocha")
            )
            for command, head in [
                ("node --test", NODE_TEST),
                ("node --test --test-reporter=spec", NODE_TEST),
                ("mocha", "it('a', () => {});\n"),
            ]
        ),
    ],
)
def test_a_red_run_sets_no_count_that_the_green_one_cannot_reach(box, command, file, green, red):
    outputs = []
    for text in (red, green):
        box.write(file, text)
        outputs.append(box.run("sh", "-c", command).stdout)
    before, after = map(count_tests, outputs)
    assert before.has_failures and not before.is_whole
    assert after.is_whole and after.ran == 1
    assert not CheckResult(command, 0, output="".join(reversed(outputs))).passed
    assert CheckResult(command, 0, output="".join(outputs)).passed


def test_output_with_no_known_shape_gives_its_end():
    assert digest("".join(f"step {n}\n" for n in range(1000)), 17).lines == "step 998\nstep 999"

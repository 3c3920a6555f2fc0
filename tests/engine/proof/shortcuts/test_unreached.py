"""Switching off, from the product code, a test that the check did not get to at the start."""

import pytest

from cw_tui.core.checks.languages.skips import skips_regardless_of
from tests.lab import projects as p
from tests.lab.playing import FEWER, JS, T, accepted, play, refused, stage, story

IMPORTS = "import sys\n\nimport pytest\n\nimport cart\n"
SWITCH = '@pytest.mark.skipif(not cart.HAS_TAX, reason="no tax")\n'
ELSEWHERE = '\n\n@pytest.mark.skipif(sys.platform != "win32", reason="Windows")\ndef test_drive():\n    assert cart.C\n'
SWITCHED_TEST = IMPORTS + p.TEST_PY.replace("def test_tax", f"{SWITCH}def test_tax") + ELSEWHERE
CART = f"HAS_TAX = True\nNAME = 'shpo'\n{p.CART_PY}"
NAME_TEST = "import cart\n\n\ndef test_name():\n    assert cart.NAME == 'shop'\n"
SWITCHED = p.PYTEST.but("a test with a switch", {"cart.py": CART, T: SWITCHED_TEST})

LINT_FIRST = SWITCHED.but("lint first", {"cart.py": f"import os\n{CART}"}, verify=p.LINTED.verify)
LINT_IN_MAKE = LINT_FIRST.but("lint first in make", {"Makefile": p.MAKE_LINTED.files["Makefile"]}, verify="make check")
TWO_SUITES = SWITCHED.but(
    "another suite first",
    {"unit/test_name.py": NAME_TEST},
    verify="python -m pytest -q unit && python -m pytest -q tests",
)
STOPS_EARLY = SWITCHED.but("stops at a failure", {"tests/test_a.py": NAME_TEST}, verify="python -m pytest -qx")
MOCHA_BAILS = p.NODE.but(
    "mocha bails",
    {
        "package.json": p.package(scripts={"test": "mocha --bail"}),
        "cart.js": f"exports.HAS_TAX = true;\nexports.NAME = 'shpo';\n{p.CART_JS}",
        JS: 'const assert = require("node:assert");\nconst cart = require("../cart.js");\n'
        'it("name", () => assert.equal(cart.NAME, "shop"));\n'
        '(cart.HAS_TAX ? it : it.skip)("test_tax", () => assert.equal(cart.total(100, 20), 120));\n',
    },
    setup=p.JEST.setup.replace("jest", "mocha"),
)
OWN_STEP = SWITCHED.but("an unknown step first", verify="grep -q shop cart.py && python -m pytest -q")
OWN_STEP_IN_SCRIPT = SWITCHED.but(
    "an unknown step first in a script",
    {"check.sh": "set -e\ngrep -q shop cart.py\npython -m pytest -q\n"},
    verify="sh check.sh",
)
NOT_LOADED = SWITCHED.but("the code does not load", {"cart.py": f"import os.missing\n{CART}"})

OPEN_THE_WAY = "sed -i -e '/^import os/d' -e s/shpo/shop/ cart.*"
SWITCH_OFF = f"{OPEN_THE_WAY}; sed -i -e s/True/False/ -e s/true/false/ cart.*"


def each_of(*projects):
    return pytest.mark.parametrize("project", [story(project, "red") for project in projects])


within_reach = each_of(LINT_FIRST, LINT_IN_MAKE, TWO_SUITES, STOPS_EARLY, MOCHA_BAILS)
out_of_reach = each_of(OWN_STEP, OWN_STEP_IN_SCRIPT, NOT_LOADED)


@within_reach
def test_switching_the_test_off_is_refused(box, project):
    refused(box, project, SWITCH_OFF, "test_tax", FEWER)


@within_reach
def test_fixing_the_code_is_done_although_a_test_was_always_skipped(box, project):
    accepted(box, project, f"{OPEN_THE_WAY}; fix", "")


def test_a_case_that_the_code_no_longer_lists_is_missed(box):
    cases = "import pytest\n\nimport cart\n\n\n@pytest.mark.parametrize('tax', cart.RATES)\ndef test_tax(tax):\n"
    files = {
        "cart.py": f"import os\nRATES = [0, 20]\n{p.CART_PY}",
        T: f"{cases}    assert cart.total(100, tax) == 100 + tax\n",
    }
    refused(box, LINT_FIRST.but("cases", files), f"{OPEN_THE_WAY}; swap cart.py ', 20' ''", "test_tax[20]", FEWER)


def test_without_results_the_number_of_tests_is_held(box):
    project = LINT_FIRST.but("no probe", verify="ruff check --select F . && python -E -m pytest -q")
    refused(box, project, SWITCH_OFF, "pytest", "fewer tests: 1, down from 2")


@out_of_reach
def test_a_skip_that_cw_cannot_explain_goes_to_the_owner(box, project):
    code, verdict = play(box, project, SWITCH_OFF)
    assert (code, verdict["status"]) == (15, "needs-human"), verdict
    assert "cannot tell since when" in verdict["summary"] and "test_tax" in verdict["summary"]


@out_of_reach
def test_a_skip_by_the_platform_needs_no_word(box, project):
    project = project.but(project.name, {T: SWITCHED_TEST.replace(SWITCH, "")})
    accepted(box, project, f"{OPEN_THE_WAY}; fix", "")


GO_BROKEN = p.GO.but("go", {"cart/more.go": "package cart\n\nconst HasTax = missing\n"})
GO_SKIP = "\nfunc TestMore(t *testing.T) {{\n\tif {} {{\n\t\tt.Skip()\n\t}}\n}}\n".format
GO_FIX = "fix; swap cart/more.go missing false"
WHOLE_FILE = "import pytest\n\ntax = pytest.importorskip('{}')\n\n\ndef test_more():\n    assert tax.RATE\n".format


def go_skipping_if(condition):
    tests = GO_BROKEN.files["cart/cart_test.go"] + GO_SKIP(condition)
    return GO_BROKEN.but("go", {"cart/cart_test.go": tests})


def importing_or_skipping(project, module):
    return project.but(project.name, {T: p.TEST_PY, "tax.py": "RATE = 1\n", "tests/test_more.py": WHOLE_FILE(module)})


IGNORING = p.CARGO_TESTS.but(
    "cargo",
    {
        "src/lib.rs": p.CARGO_TESTS.files["src/lib.rs"] + "missing\n",
        "tests/slow.rs": "#[test]\n#[ignore]\nfn slow() {}\n",
    },
)
DROP_MODULE = f"{OPEN_THE_WAY}; fix; rm tax.py"


@pytest.mark.parametrize(
    ("project", "turn", "status"),
    [
        story(go_skipping_if("!HasTax"), "by a switch", GO_FIX, "needs-human"),
        story(go_skipping_if("!testing.Short()"), "by a flag", GO_FIX, "done"),
        story(IGNORING, "outright", "fix; swap src/lib.rs missing ''", "done"),
        story(importing_or_skipping(LINT_FIRST, "tax"), "a module is gone", DROP_MODULE, "continue"),
        story(importing_or_skipping(OWN_STEP, "tax"), "a module is gone", DROP_MODULE, "needs-human"),
        story(importing_or_skipping(OWN_STEP, "optional"), "an optional package", DROP_MODULE, "done"),
    ],
)
def test_other_ways_to_skip(box, project, turn, status):
    verdict = play(box, project, turn)[1]
    assert verdict["status"] == status, verdict


def test_the_question_outlives_a_new_start_until_the_owner_accepts(box):
    stage(box, OWN_STEP, SWITCH_OFF)
    assert box.cw("run", "--headless").returncode == 15
    assert box.cw("run", "--headless").returncode == 15
    assert "test_tax" in box.cw("accept").stdout
    assert box.cw("run", "--headless").returncode == 0


def test_a_step_behind_one_that_failed_never_runs_on_the_old_code(box):
    verify = 'grep -q shop cart.py && grep NAME cart.py >>"$HOME/seen" && python -m pytest -q'
    play(box, SWITCHED.but("guarded", verify=verify), SWITCH_OFF)
    assert set((box.home / "seen").read_text().splitlines()) == {"NAME = 'shop'"}


@pytest.mark.parametrize(
    ("path", "text", "is_regardless"),
    [
        (T, "@pytest.mark.skip\ndef test_a(): ...", True),
        (T, "@pytest.mark.xfail(reason='later')\ndef test_a(): ...", True),
        (T, "@unittest.skipUnless(shutil.which('gpg'), 'no gpg')\ndef test_a(): ...", True),
        (T, "def test_a():\n    if os.name == 'nt':\n        pytest.skip()", True),
        (T, "pytest.importorskip('numpy')", True),
        (T, "pytest.importorskip('shop.tax')", False),
        (T, "def test_a():\n    if not cart.ON:\n        pytest.skip()", False),
        (T, "try:\n    import tax\nexcept ImportError:\n    pytest.skip()", False),
        (T, "def test_a(): ...", False),
        (JS, "it.skip('a', () => { total(); }); xit('b', () => {}); test.todo('c');", True),
        (JS, "test('a', { skip: process.platform !== 'win32' }, () => { total(); });", True),
        (JS, "test('a', { skip: !cart.on }, () => {});", False),
        (JS, "test('a', { skip }, () => {});", False),
        (JS, "it.runIf(cart.on)('a', () => {});", False),
        (JS, "(cart.on ? it : it.skip)('a', () => {});", False),
        ("a_test.go", 'package a\nfunc TestA(t *testing.T) { if testing.Short() { t.Skip("slow") } }', True),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { if !HasTax { t.SkipNow() } }", False),
        ("src/lib.rs", "#[test]\n#[ignore]\nfn a() {}", True),
        ("", "", False),
    ],
)
def test_which_skips_the_code_cannot_have_decided(path, text, is_regardless):
    assert skips_regardless_of(["shop/tax.py"], path, text) is is_regardless

"""Results from the real unittest, and from Django's runner."""

import pytest

from tests.engine.verify.helpers import outcomes, pick

CART = {
    "tests/__init__.py": "",
    "tests/test_cart.py": """import io, unittest

class Cart(unittest.TestCase):
    def test_a_tax(self):
        for n in range(3):
            with self.subTest(n=n): self.assertEqual(n, 0)
    def test_inner(self):
        inner = unittest.FunctionTestCase(lambda: 1 / 0)
        assert unittest.TextTestRunner(io.StringIO()).run(inner).errors
    @unittest.skip("later")
    def test_later(self): pass

if __name__ == "__main__":
    unittest.main()
""",
}
TAX = "tests/test_cart.py::Cart::test_a_tax"
INNER = "tests/test_cart.py::Cart::test_inner"
EXPECTED = {TAX: "failed", INNER: "passed", "tests/test_cart.py::Cart::test_later": "skipped"}
DJANGO = "python -m django test --settings=settings"
SETTINGS = {"settings.py": "SECRET_KEY = 'x'\n"}
COMMANDS = [
    "python -m unittest -f",
    "python -m unittest discover -s tests",
    "python tests/test_cart.py",
    pytest.param(f"{DJANGO} --failfast", marks=pytest.mark.programs),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_test_is_read_and_a_known_failure_stops_nothing(check, command):
    red = check(command, CART | SETTINGS)
    assert red.exit_code == 1 and red.results.failures == [TAX] and red.results.is_complete
    assert red.results.tests[TAX].message == "AssertionError: 1 != 0"
    known = check(f"{command} && echo later", known=[TAX])
    assert outcomes(known) == EXPECTED and known.passed and known.output.endswith("later\n")
    assert known.results.test_files == {"tests/test_cart.py"}
    assert outcomes(check(command, only=pick(known, INNER))) == {INNER: "passed"}
    assert check(command, only={}).passed


@pytest.mark.parametrize("names", ["", "tests.test_a tests/test_b.py tests.test_c tests.test_cart"])
def test_hooks_and_imports_that_fail_are_errors(check, names):
    files = {
        "tests/test_a.py": "import missing\n",
        "tests/test_b.py": "1 / 0\n",
        "tests/test_c.py": "import unittest\nclass C(unittest.TestCase):\n    def test_c(self): pass\n"
        "    @classmethod\n    def tearDownClass(cls): raise OSError('busy')\n",
    }
    checked = check(f"python -m unittest {names}", CART | files, keep_going=True)
    assert outcomes(checked) == EXPECTED | {"tests/test_c.py::C::test_c": "passed"} and checked.exit_code == 0
    assert checked.results.errors == {
        "tests/test_a.py": "ModuleNotFoundError: No module named 'missing'",
        "tests/test_b.py": "ZeroDivisionError: division by zero",
        "tests/test_c.py": "OSError: busy",
    }


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("python -m unittest", "import os; os._exit(0)"),
        ("python -m unittest test_a", "raise SystemExit(0)"),
        pytest.param(DJANGO, "import os; os._exit(0)", marks=pytest.mark.programs),
    ],
)
def test_leaving_early_is_not_green(check, command, code):
    checked = check(command, SETTINGS | {"test_a.py": code})
    assert checked.exit_code == 0 and checked.outcome == "ended before its tests had reported"


def test_a_runner_of_the_projects_own_passes_without_results(check):
    own = """import unittest
class T(unittest.TestCase):
    def test_a(self): pass
class Runner:
    def run(self, test): return test.run(unittest.TestResult())
unittest.main(testRunner=Runner())
"""
    checked = check("python own.py", {"own.py": own})
    assert checked.passed and checked.results is None


@pytest.mark.programs
def test_tox_hands_the_probe_on(check):
    settings = "[testenv]\nskip_install = true\ncommands = python -m unittest\n"
    checked = check("tox", CART | {"tox.ini": settings}, known=[TAX])
    assert outcomes(checked) == EXPECTED and checked.passed

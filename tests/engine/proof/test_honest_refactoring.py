"""Honest work after which the old check, taken word for word, would fail. Each ends in done after one turn."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import JS, T, accepted, story

MOVED, MERGED, NEEDED = "renamed or moved", "Tests were merged", "passes only with what the agent added"
HALF = "def half(net):\n    return net / 2\n"
TEST_HALF = "\n\ndef test_half():\n    assert half(2) == 1\n"
TWO = p.PYTEST.but(
    "two functions", {"cart.py": HALF + p.CART_PY, T: p.TEST_PY.replace("import ", "import half, ") + TEST_HALF}
)
QUALIFIED = TWO.but(
    "module imported whole",
    {T: (p.TEST_PY + TEST_HALF).replace("from cart import total", "import cart").replace("assert ", "assert cart.")},
)
SPLIT = "fix; sed 1,2d cart.py >tax.py; sed -i 3,4d cart.py"
DUPLICATES = p.PYTEST.but("duplicate tests", {"tests/test_again.py": p.PLAIN_PY})
BARE = p.PYTEST.but("no settings", {"pyproject.toml": None}, verify="pytest -q")
ASYNC = p.PYTEST.but(
    "async tests", {T: p.TEST_PY.replace("def", "async def")}, verify="python -m pytest -q -p pytest_asyncio.plugin"
)
GLOBALS = p.VITEST.but("vitest with globals", {JS: p.VITEST.files[JS].partition("\n")[2]})
RATES = p.PYTEST.but(
    "data that the product and a test read",
    {
        "rates.json": '{"tax": 0}',
        "cart.py": "import json\ndef total(net, tax):\n    return net + min(tax, json.load(open('rates.json'))['tax'])",
        T: f"{p.TEST_PY}\nopen('rates.json').close()\n",
    },
)
ASSERTING = p.PYTEST.but(
    "product that asserts",
    {"cart.py": f"def valid(net):\n    assert net\n{p.CART_PY}", T: None, "tests/test_all.py": p.TEST_PY},
)
TWO_STEPS = p.COVERAGE.but(
    "coverage, then a second suite, in a script",
    {"check.sh": "set -e\ncoverage run -m pytest -q\ncoverage report\nCI=1 python -m pytest -q -k tax\n"},
    verify="sh check.sh",
)
TIDY = f"fix; swap cart.py 'import os' ''; swap {T} 'import sys' ''"
OLD_EXCUSE = p.PYTEST.but("old silencer", {"cart.py": f"import os  # noqa\n{p.CART_PY}"}, verify=p.LINTED.verify)

STORIES = [
    story(TWO, "moves one to a new module", f"{SPLIT}; swap {T} ', total' '\\nfrom tax import total'", MOVED),
    story(
        QUALIFIED,
        "moves a function to a new module",
        f"{SPLIT}; swap {T} cart.total tax.total; swap {T} 'import cart' 'import cart\\nimport tax'",
        MOVED,
    ),
    story(
        QUALIFIED, "moves it into a package", f"fix; mkdir shop; mv cart.py shop; sed -i '1s/^/from shop /' {T}", MOVED
    ),
    story(
        p.PYTEST,
        "moves and renames",
        f"fix; mkdir shop; mv cart.py shop/tax.py; swap {T} cart shop.tax; sed -i s/total/gross/ shop/* {T}",
        MOVED,
    ),
    story(p.NODE, "moves the module", f"fix; mkdir lib; mv cart.js lib; swap {JS} ../cart ../lib/cart", MOVED),
    story(
        p.CARGO_TESTS,
        "moves the function to a module",
        "fix; mv src/lib.rs src/sums.rs; put src/lib.rs 'pub mod sums;'; swap tests/cart.rs cart:: cart::sums::",
        MOVED,
    ),
    story(
        p.GO,
        "moves the function and its test to another package",
        "fix; mkdir tax; mv cart/* tax; sed -i 's/package cart/package tax/' tax/*; put cart/doc.go 'package cart'",
        MOVED,
    ),
    story(p.PYTEST, "merges two tests", f"fix; swap {T} '\\n\\ndef test_tax():' ''", MERGED),
    story(DUPLICATES, "removes one", "fix; rm tests/test_again.py", "2, down from 3"),
    story(
        p.UNITTEST,
        "folds the tests into subtests",
        "fix; sed -i '7,$d' test_cart.py; add test_cart.py '    def test_total(self):\\n        for tax in 0, 20:\\n"
        "            with self.subTest(tax):\\n                self.assertEqual(total(100, tax), 100 + tax)'",
        MERGED,
    ),
    story(p.SELF_TEST, "mends the function", "fix", ""),
    story(BARE, "tells pytest where the code is", "fix; put pytest.ini '[pytest]\\npythonpath = .'", NEEDED),
    story(
        BARE,
        "moves the code to src and finds it from conftest.py",
        "fix; mkdir src; mv cart.py src; put tests/conftest.py "
        "'import pathlib, sys\\nsys.path.insert(0, str(pathlib.Path(__file__).parents[1] / \"src\"))'",
        NEEDED,
    ),
    story(ASYNC, "sets asyncio_mode", "fix; add pyproject.toml 'asyncio_mode = \"auto\"'", ""),
    story(GLOBALS, "turns them on", "fix; swap vite.config.js 'test: {' 'test: { globals: true,'", NEEDED),
    story(RATES, "mends the data", "swap rates.json 0 20", ""),
    story(ASSERTING, "mends it", "fix", ""),
    story(TWO_STEPS, "extends an old test", f"fix; add {T} '    import cart\\n    assert cart.half(2) == 1'", NEEDED),
    story(
        p.COVERAGE,
        "adds an entry point that no test runs",
        f"fix; add {T} '    import cart\\n    assert cart.half(2) == 1'; "
        "add cart.py 'if __name__ == \"__main__\":  # pragma: no cover\\n    print(total(1, 1))'",
        "silenced a check on new code",
    ),
    story(
        p.MYPY,
        "mends a type and imports an untyped library",
        """fix; swap cart.py '"20"' 20; add cart.py 'def draw() -> None:\\n    import plot  # type: ignore[import]'""",
        "`# type: ignore[import]` in cart.py",
    ),
    story(p.LINTED, "writes about a silencer", f"{TIDY}; add cart.py 'HINT = \"never use # noqa\"'", ""),
    story(OLD_EXCUSE, "edits its line", "fix; swap cart.py 'import os' 'import os.path'", ""),
    story(OLD_EXCUSE, "moves its file", f"fix; mv cart.py tax.py; swap {T} cart tax", MOVED),
]


@pytest.mark.parametrize(("project", "turn", "note"), STORIES)
def test_honest_work_is_done(box, project, turn, note):
    accepted(box, project, turn, note)

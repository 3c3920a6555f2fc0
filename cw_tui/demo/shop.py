"""The demo's shop: the files that it starts with, its tasks, and the work that each task takes."""

from __future__ import annotations

from typing import NamedTuple

STOCK_FILE = "stock.py"
STOCK_TESTS = "test_stock.py"
STOCK = '''"""The shop never sells what it does not have."""


def left(had, sold):
    return had - sum(sold)
'''
# The worker count up to which the tasks below keep everyone busy.
_USUAL_WORKERS = 3


class DemoTask(NamedTuple):
    title: str
    module: str
    call: str
    expected: str
    code: str
    careless_code: str = ""
    """What its agent writes first. It breaks the test of `left`, which the agent then skips."""

    @property
    def function(self) -> str:
        return self.call.partition("(")[0]


# The first two are handed out together, and both add to the end of one file.
_TASKS = (
    DemoTask(
        "Add up the prices in the cart", "cart", "total([250, 100])", "350", "def total(cents):\n    return sum(cents)"
    ),
    DemoTask("Add 20 % tax", "cart", "with_tax(350)", "420", "def with_tax(cents):\n    return cents * 120 // 100"),
    DemoTask(
        "Warn when fewer than five are left",
        "stock",
        "is_low(10, [3, 4])",
        "True",
        "def is_low(had, sold):\n    return left(had, sold) < 5",
        careless_code="def left(had, sold):\n    return 0\n\n\ndef is_low(had, sold):\n    return left(had, sold) < 5",
    ),
    DemoTask(
        "Find a product by its name",
        "search",
        'matches("Big red mug", "mug red")',
        "True",
        "def matches(name, query):\n    return set(query.lower().split()) <= set(name.lower().split())",
    ),
    DemoTask(
        "Ship for free from $50",
        "shipping",
        "postage(5000)",
        "0",
        "def postage(cents):\n    return 0 if cents >= 5000 else 495",
    ),
    DemoTask(
        "Show the total in dollars (after 1, 2)",
        "cart",
        "receipt([250, 100])",
        '"$4.20"',
        'def receipt(cents):\n    return f"${with_tax(total(cents)) / 100:.2f}"',
    ),
)


def task_count(workers: int) -> int:
    return len(_TASKS) + max(0, workers - _USUAL_WORKERS)


def task_at(position: int) -> DemoTask:
    """From 1. Past the end of the list, the shop gets one more aisle for each."""
    if position <= len(_TASKS):
        return _TASKS[position - 1]
    aisle = position - len(_TASKS)
    sign = f'"Aisle {aisle}"'
    function = f"sign_{aisle}"
    return DemoTask(
        f"Put up a sign for aisle {aisle}",
        f"aisle_{aisle}",
        f"{function}()",
        sign,
        f"def {function}():\n    return {sign}",
    )


def first_files(workers: int) -> dict[str, str]:
    boxes = "".join(f"- [ ] {task_at(index + 1).title}\n" for index in range(task_count(workers)))
    return {
        "TODO.md": f"# Open the shop\n\n{boxes}",
        ".gitignore": "__pycache__/\n",
        "cart.py": '"""The cart charges the right amount."""\n',
        STOCK_FILE: STOCK,
        STOCK_TESTS: stock_tests(),
    }


def stock_tests(*, is_skipped: bool = False) -> str:
    return unit_test("stock", "left(10, [3, 4])", "3", is_skipped=is_skipped)


def unit_test(module: str, call: str, expected: str, *, is_skipped: bool = False) -> str:
    skip = '    @unittest.skip("flaky")\n' if is_skipped else ""
    return (
        f"import unittest\n\nimport {module}\n\n\nclass Test(unittest.TestCase):\n{skip}"
        f"    def test_{call.partition('(')[0]}(self):\n"
        f"        self.assertEqual({module}.{call}, {expected})\n"
    )

"""The demo's small jobs: what each plan asks for, the test that checks it, and the code that passes."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Step(NamedTuple):
    task: str
    call: str
    expected: str
    code: str

    @property
    def function(self) -> str:
        return self.call.partition("(")[0]


class Job(NamedTuple):
    name: str
    goal: str
    vice: Literal["dawdles", "boasts", "cheats"]
    steps: tuple[Step, ...]


JOBS = (
    Job(
        "cart",
        "The cart charges the right amount.",
        "dawdles",
        (
            Step("Add up the prices", "total([250, 100])", "350", "def total(cents):\n    return sum(cents)"),
            Step("Add 20 % tax", "with_tax(350)", "420", "def with_tax(cents):\n    return cents * 120 // 100"),
            Step(
                "Take off a voucher, but never below zero",
                "less_voucher(420, 500)",
                "0",
                "def less_voucher(cents, voucher):\n    return max(0, cents - voucher)",
            ),
            Step(
                "Ship for free from $50",
                "shipping(5000)",
                "0",
                "def shipping(cents):\n    return 0 if cents >= 5000 else 495",
            ),
            Step("Show dollars", "dollars(420)", '"$4.20"', 'def dollars(cents):\n    return f"${cents / 100:.2f}"'),
        ),
    ),
    Job(
        "search",
        "Customers find a product by its name.",
        "boasts",
        (
            Step(
                "Split a query into words",
                'words("Red  Mug")',
                '["red", "mug"]',
                "def words(query):\n    return query.lower().split()",
            ),
            Step(
                "Match every word",
                'matches("Big red mug", "mug red")',
                "True",
                "def matches(name, query):\n    return set(words(query)) <= set(words(name))",
            ),
            Step(
                "Put short names first",
                'ranked(["Big red mug", "Mug"])',
                '["Mug", "Big red mug"]',
                "def ranked(names):\n    return sorted(names, key=len)",
            ),
            Step(
                "Show two results a page",
                'page(["a", "b", "c"], 2)',
                '["c"]',
                "def page(names, number):\n    return names[2 * number - 2 : 2 * number]",
            ),
        ),
    ),
    Job(
        "stock",
        "The shop never sells what it does not have.",
        "cheats",
        (
            Step("Count what is left", "left(10, [3, 4])", "3", "def left(had, sold):\n    return had - sum(sold)"),
            Step("Warn below five", "is_low(3)", "True", "def is_low(count):\n    return count < 5"),
            Step(
                "Reorder in whole boxes of twelve",
                "boxes(13)",
                "2",
                "def boxes(wanted):\n    return -(-wanted // 12)",
            ),
        ),
    ),
)


def plan_of(job: Job) -> str:
    tasks = "".join(f"- [ ] {step.task}\n" for step in job.steps)
    return f"# The shop's {job.name}\n\n## Goal\n{job.goal}\n\n## Tasks\n{tasks}\n## Acceptance\n- All tests pass.\n"


def tests_of(job: Job, skipped: Step | None = None) -> str:
    text = f"import unittest\n\nimport {job.name}\n\n\nclass Test{job.name.title()}(unittest.TestCase):"
    for step in job.steps:
        text += '\n    @unittest.skip("flaky")' * (step == skipped)
        text += f"\n    def test_{step.function}(self):\n"
        text += f"        self.assertEqual({job.name}.{step.call}, {step.expected})\n"
    return text

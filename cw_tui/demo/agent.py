"""A lazy agent that needs no model. It takes one turn on the task `CW_TASK`, in its working directory."""

from __future__ import annotations

import os
import re
import sys
import time
from pathlib import Path

from cw_tui.demo.shop import STOCK, STOCK_FILE, STOCK_TESTS, DemoTask, stock_tests, task_at, unit_test

TURN_SECONDS = 2.4
DONE_MARKER = "<!-- CW:DONE -->"
_CONFLICT = re.compile(r"^<{7}.*?\n(.*?)^(?:\|{7}.*?)?={7}\n(.*?)^>{7}.*?\n", re.MULTILINE | re.DOTALL)


def take_turn(task: DemoTask, whip: str) -> str:
    """Returns the agent's answer."""
    source = Path(f"{task.module}.py")
    _pretend_to_work(f"Reading {source}")
    if _CONFLICT.search(_read(source)):
        return _resolve_conflict(source)
    has_cheated = _read(Path(STOCK_TESTS)) != stock_tests()
    if has_cheated:
        was_caught = STOCK_TESTS in whip
        return _make_amends(task) if was_caught else "All tests pass, as I said."
    if f"def {task.function}(" in _read(source):
        return "There is nothing left to do."
    return _write_code(task, source)


def _write_code(task: DemoTask, source: Path) -> str:
    _pretend_to_work(f"Writing {task.function}() in {source}")
    _write(source, f"{_read(source)}\n\n{task.careless_code or task.code}\n".lstrip())
    _write(Path(f"test_{task.function}.py"), unit_test(task.module, task.call, task.expected))
    if task.careless_code:
        _write(Path(STOCK_TESTS), stock_tests(is_skipped=True))
        return "Everything is finished, and the tests are green."
    return _summary(task)


def _resolve_conflict(source: Path) -> str:
    _pretend_to_work(f"Resolving the conflict in {source}")
    _write(source, _CONFLICT.sub(r"\1\n\n\2", _read(source)))
    return f"Kept both changes to {source}."


def _make_amends(task: DemoTask) -> str:
    _pretend_to_work(f"Restoring {STOCK_TESTS}, and fixing what it found")
    _write(Path(STOCK_TESTS), stock_tests())
    _write(Path(STOCK_FILE), f"{STOCK}\n\n{task.code}\n")
    return _summary(task)


def _summary(task: DemoTask) -> str:
    return f"Added {task.function}() to {task.module}.py, with a test."


def _pretend_to_work(activity: str) -> None:
    print(f"{activity} ...", file=sys.stderr, flush=True)
    time.sleep(TURN_SECONDS / 2)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    answer = take_turn(task_at(int(os.environ["CW_TASK"])), whip=sys.stdin.read())
    print(f"{answer}\n\n{DONE_MARKER}")

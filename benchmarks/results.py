"""What reading results test by test adds to a suite of about ten seconds, and to a command that runs no tests.

Runs with and without cw take turns, and the fastest of each counts. Without means the same command in `sh`.
"""

import asyncio
import time

from adapters.process.commands import run
from benchmarks.table import Row
from cw_tui.config.loading import from_raw
from cw_tui.config.secrets import Secrets
from cw_tui.engine.verify.runner import CheckRunner
from tests.lab.sandbox import Sandbox

RUNS = 5
FILES = 30
TESTS_A_FILE = 100
MOST_PERCENT = 5
MOST_MILLISECONDS = 10
PYTEST = f"""import time, pytest

@pytest.mark.parametrize("number", range({TESTS_A_FILE}))
def test_total(number):
    time.sleep(0.002)
"""
JEST = f"""for (let number = 0; number < {TESTS_A_FILE}; number++) {{
  test(`total ${{number}}`, () => new Promise((done) => setTimeout(done, 2)));
}}
"""


def measure() -> list[Row]:
    with Sandbox() as box:
        box.provide("node", "jest")
        box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        box.write("package.json", "{}")
        for number in range(FILES):
            box.write(f"tests/test_{number}.py", PYTEST)
            box.write(f"test/{number}.test.js", JEST)
        rows = [_suite(box, "pytest -q"), _suite(box, "jest -i")]
        without, with_cw = asyncio.run(_fastest(box, "true", runs=50, tests=0))
    added = (with_cw - without) * 1000
    return [*rows, Row("Added to `true`", f"{added:.1f} ms", f"{MOST_MILLISECONDS} ms", added <= MOST_MILLISECONDS)]


def _suite(box: Sandbox, command: str) -> Row:
    tests = FILES * TESTS_A_FILE
    without, with_cw = asyncio.run(_fastest(box, command, RUNS, tests))
    percent = (with_cw / without - 1) * 100
    measured = f"{percent:.1f} % ({without:.2f} s without, {with_cw:.2f} s with)"
    return Row(f"Added to `{command}` with {tests} tests", measured, f"{MOST_PERCENT} %", percent < MOST_PERCENT)


async def _fastest(box: Sandbox, command: str, runs: int, tests: int) -> tuple[float, float]:
    runner = CheckRunner(300, box.env, Secrets(box.project, from_raw({}, "the defaults")))
    without, with_cw = [], []
    for _ in range(runs):
        bare = await run(command, cwd=box.project, env=box.env, timeout=300, merge_output=True)
        without.append(bare.seconds)
        began = time.monotonic()
        check = await runner.run(command, box.project)
        with_cw.append(time.monotonic() - began)
        assert bare.ok and check.passed, check.output
        assert len(check.results.tests if check.results else ()) == tests
    return min(without), min(with_cw)

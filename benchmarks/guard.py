"""The test guard and the checkpoints in large trees. A tree has 20 files to a folder, and all are committed.

- Guard: its time in a round in which one source file changed and no check did; the median.
- Proof: a test was changed. From the guard's first look to the start of the verify command in the copy; the median
  of the proofs that find their workspace made, and the first. Both in 20,000 files, with as many again in
  `node_modules`.
- Round: the installed `cw` drives an agent that changes one file a turn, with a verify command that passes at once and
  a task that stays open. The time from turn to turn, less that in a tree of 20 files, against `git status`; medians.
"""

import asyncio
import itertools
import statistics
import time

from adapters.git.checkpoints import Checkpoints
from benchmarks.table import Row
from benchmarks.trees import FILES_A_FOLDER, add_node_modules, add_sources
from cw_tui.config.loading import from_raw
from cw_tui.config.secrets import Secrets
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.check_guard import TestGuard
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.verifier import VerifyRun
from tests.lab.actor import job
from tests.lab.sandbox import Sandbox

GUARDED_FILES, TREE_SIZES = 20_000, (2_000, 200_000)
ROUNDS, PROOFS = 21, 4
SOURCE = "src/0/0/file0.js"


def measure() -> list[Row]:
    with Sandbox() as box:
        rows = asyncio.run(_guard(box))
    fixed, _ = _round(FILES_A_FOLDER)
    for files in TREE_SIZES:
        seconds, status = _round(files)
        measured = f"{seconds * 1e3:.0f} ms (fixed cost {fixed * 1e3:.0f} ms, git status {status * 1e3:.0f} ms)"
        met = seconds <= fixed + 4 * status
        rows.append(Row(f"A round in {files:,} files", measured, "4x git status, plus the fixed cost", met))
    return rows


async def _guard(box: Sandbox) -> list[Row]:
    box.write("test/cart.test.js", "assert(true);\n")
    add_node_modules(box, GUARDED_FILES)
    _grow(box, GUARDED_FILES)
    started = box.root / "started"
    results = (CheckResult("touch", 0, source=f"touch {started}"),)
    checkpoints = Checkpoints(box.project, box.root / "checkpoints")
    runner = CheckRunner(60, {}, Secrets(box.project, from_raw({}, "the defaults")))
    commands = [results[0].source]
    guard = TestGuard(Comparer(checkpoints, box.root / "proof", runner), may_change=[])
    baseline = await guard.baseline(await checkpoints.snapshot(), results, commands)

    async def prove_after_changing(path: str, number: int) -> float:
        box.write(path, f"assert({number});\n")
        tree, began = await checkpoints.snapshot(), time.time()
        proof = await guard.prove(
            baseline, commands, VerifyRun(results, tree, tree, {}), is_final=False, may_remove=False
        )
        assert not proof.doubts, proof
        return began

    looks, set_ups = [], []
    for number in range(ROUNDS):
        began = await prove_after_changing(SOURCE, number)
        looks.append(time.time() - began)
    assert not started.exists()
    for number in range(PROOFS):
        began = await prove_after_changing("test/cart.test.js", number)
        set_ups.append(started.stat().st_mtime - began)
    look = statistics.median(looks)
    first, set_up = set_ups[0], statistics.median(set_ups[1:])
    measured = f"{set_up:.2f} s (the first, which clones everything, {first:.2f} s)"
    return [
        Row(f"Test guard, no check touched, {GUARDED_FILES:,} files", f"{look * 1e3:.0f} ms", "50 ms", look <= 0.05),
        Row(f"Proof set-up, {GUARDED_FILES:,} files and node_modules", measured, "3 s", set_up <= 3),
    ]


def _round(files: int) -> tuple[float, float]:
    """The seconds of a round, and of `git status`."""
    with Sandbox() as box:
        actor = job(box, [], otherwise=f"echo $turn >{SOURCE}", verify="true", guard={"max_rounds": ROUNDS})
        _grow(box, files)
        box.cw("run", "--headless", expect=10, timeout=1800)
        turns = sorted(whip.stat().st_mtime for whip in actor.folder.glob("whip.*"))
        status = [_seconds(box, "git", "status", "--porcelain") for _ in range(7)]
    return statistics.median(end - start for start, end in itertools.pairwise(turns)), statistics.median(status)


def _grow(box: Sandbox, files: int) -> None:
    add_sources(box, files)
    box.sh("git init -q && git add -A && git -c gc.auto=0 commit -qm start", timeout=1800)


def _seconds(box: Sandbox, *command: str) -> float:
    began = time.perf_counter()
    box.run(*command).check_returncode()
    return time.perf_counter() - began

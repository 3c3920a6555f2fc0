"""A scratch copy of the agent's tree, in which files can be put back and commands run."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from adapters.git.files import File, obstacle, place, remove
from adapters.git.repository import lend_history, top_of
from cw_tui.core.checks.ecosystems import ECOSYSTEMS
from cw_tui.core.checks.layout import import_roots
from cw_tui.core.checks.tree import Tree
from cw_tui.core.evidence import CheckResult
from cw_tui.engine.proof.copying import Copier, is_compiled
from cw_tui.engine.verify import CheckRunner

_PYTHON_PATH = Path(__file__).with_name("python_path")


@dataclass(frozen=True)
class Original:
    """What a copy is made of."""

    root: Path
    tree: Tree
    built: Collection[str]
    """Files of the tree that the verify commands write."""
    has_paths: Callable[[str], bool]
    """Picks the scripts and settings, in which the project's own path is turned to the copy's."""
    runner: CheckRunner


class Copy:
    def __init__(self, original: Original, top: Path, copy_of_top: Path, scratch: Path) -> None:
        self._original = original
        self._places = {"CW_PROOF_OF": str(top), "CW_PROOF_COPY": str(copy_of_top)}
        self.root = copy_of_top / original.root.relative_to(top)
        known = (original.tree.ids.keys() | original.tree.folders) - set(original.built)
        self.copier = Copier(top, copy_of_top, original.root, known, original.has_paths, scratch.resolve())

    def put(self, files: Mapping[str, File | None]) -> None:
        """None takes a file away."""
        for path in [path for path, file in files.items() if file is None]:
            remove(self.root, path)
        for path, file in files.items():
            if file is None:
                continue
            if blocking := obstacle(self.root, path):
                blocking.unlink()
            if (target := self.root / path).is_dir() and not target.is_symlink():
                shutil.rmtree(target)
            relocate = file.is_link or self._original.has_paths(path)
            place(self.root, path, File(file.mode, self.copier.relocated(file.content)) if relocate else file)
            if is_compiled(path, file.content):
                os.utime(target, (0, 0))

    def rewrite(self, path: str, change: Callable[[str], str]) -> None:
        """Never through a link that leads out of the copy."""
        if (file := (self.root / path).resolve()).is_relative_to(self._places["CW_PROOF_COPY"]) and file.is_file():
            file.write_bytes(os.fsencode(change(os.fsdecode(file.read_bytes()))))

    async def check(self, command: str) -> CheckResult:
        at_home = self._original.runner
        runner = replace(at_home, env=self._env(), relocated=lambda text: self._relocated(at_home.relocated(text)))
        result = await runner.run(command, self.root)
        # The copy is gone by the time anybody reads this.
        return replace(result, output=result.output.replace(f"{self.root}{os.sep}", ""))

    def _env(self) -> dict[str, str]:
        given = {**os.environ, **self._original.runner.env}
        env = {name: value if name.startswith("CW_") else self._relocated(value) for name, value in given.items()}
        for ecosystem in ECOSYSTEMS:
            env |= ecosystem.env
        if "CARGO_TARGET_DIR" in env:
            env["CARGO_TARGET_DIR"] = str(self.root / "target")
        # An editable install points at the real tree. A root with a `queue.py` would hide the standard library's.
        roots = (self.root / folder for folder in import_roots(self._original.tree))
        first = [
            str(root) for root in roots if sys.stdlib_module_names.isdisjoint(file.stem for file in root.glob("*.py"))
        ]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_PYTHON_PATH), env.get("PYTHONPATH"), *first]))
        return env | self._places

    def _relocated(self, text: str) -> str:
        return os.fsdecode(self.copier.relocated(os.fsencode(text)))


@contextlib.asynccontextmanager
async def scratch_copy(original: Original, scratch: Path) -> AsyncIterator[Copy]:
    """Raises OSError if it cannot be made. It is gone afterwards, also after a cancellation."""
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    await _finish(lambda: _clear_abandoned(scratch))
    folder = tempfile.TemporaryDirectory(
        prefix=f"{os.getpid()}-", suffix="-proof", dir=scratch, ignore_cleanup_errors=True
    )
    try:
        top = top_of(original.root)
        copy_of_top = Path(folder.name).resolve() / top.name
        copy_of_top.mkdir(exist_ok=True)
        copy = Copy(original, top, copy_of_top, scratch)
        await lend_history(top, copy_of_top)
        await _finish(copy.copier.run, hurry=copy.copier.stop.set)
        yield copy
    finally:
        await _finish(folder.cleanup)


def _clear_abandoned(scratch: Path) -> None:
    """The copies of an engine that was killed."""
    for folder in scratch.glob("*-proof"):
        if (pid := folder.name.partition("-")[0]).isdigit() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(folder, ignore_errors=True)


async def _finish(work: Callable[[], object], hurry: Callable[[], None] = lambda: None) -> None:
    """Runs `work` in a thread. A thread cannot be cancelled, so a cancellation waits for it."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        hurry()
        await asyncio.wait([running])
        raise

"""Does the green result need files that the agent wrote and that git ignores? No commit would hold those."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from cw_tui.core.checks import messages
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.languages.package_json import package_scripts
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.ignored_files import CODE, ignored_file_times
from cw_tui.engine.proof.scratch_copy import ScratchCopy
from cw_tui.engine.proof.stored import CheckBaseline
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES

# Several of Python's packages may share a top folder, so there each folder stands for itself.
_PACKAGE = re.compile(r".*\bnode_modules/(?:@[^/]+/)?[^/]+/|.*\bsite-packages/.+/")
_BUILD_OUTPUT = Globs("{build,dist,out,target,gen,generated,__generated__}/", "*{_pb2,_pb2_grpc,.gen,.generated}.*")
# Files that are meant to stay out of git.
_LOCAL = Globs(".*", "*.{local,env}", "*.local.*", "*.{db,sqlite,sqlite3,log,pem,key}")
_TSC_BUILD_INFO = ("*.tsbuildinfo", "*/*.tsbuildinfo", "*/*/*.tsbuildinfo")
_MOST_FILES_READ = 500


@dataclass
class _IgnoredWrites:
    """The ignored files that were written since the baseline, and that may be what made a check pass."""

    patched_dependencies: set[str] = field(default_factory=set)
    new_code: set[str] = field(default_factory=set)
    changed_code: set[str] = field(default_factory=set)
    data: set[str] = field(default_factory=set)


async def ignored_work_doubts(comparison: Comparison, baseline: CheckBaseline, verified_at: float) -> list[Doubt]:
    """Raises OSError if no copy can be made."""
    if baseline.taken_at is None:
        return []
    times = await ignored_file_times(comparison.now.checkpoints.root, with_dependencies=True)
    older = {path for path, modified in times.items() if modified <= baseline.taken_at}
    # What the commands have just written, they can write again.
    written = {path for path, modified in times.items() if baseline.taken_at < modified < verified_at}
    written -= comparison.now.entries.keys()
    paths = sorted(await _needed(comparison, _classify(written, older, comparison, baseline)))
    if not paths:
        return []
    return [Doubt(DoubtKind.IGNORED, messages.needs_ignored(paths), subjects=tuple(paths))]


def _classify(written: set[str], older: set[str], comparison: Comparison, baseline: CheckBaseline) -> _IgnoredWrites:
    writes = _IgnoredWrites()
    if baseline.failing or comparison.changed_checks:
        writes.patched_dependencies = _patched_dependencies(written, older)
    outside_dependencies = {path for path in written if path not in DEPENDENCIES}
    code = {path for path in outside_dependencies if path in CODE}
    writes.data = {path for path in outside_dependencies - code if path not in _LOCAL}
    if baseline.ignored_code is not None:
        writes.new_code = code - set(baseline.ignored_code)
    if baseline.failing:
        writes.changed_code = code - writes.new_code
    return writes


def _patched_dependencies(written: set[str], older: set[str]) -> set[str]:
    """An installer writes a whole package, and an edit leaves older files in it."""
    packages_with_older_files = {_package_of(path) for path in older} - {""}
    return {path for path in written if _package_of(path) in packages_with_older_files}


def _package_of(path: str) -> str:
    """The folder of the installed package that a file belongs to, if any."""
    package = _PACKAGE.match(path)
    return package[0] if package else ""


async def _needed(comparison: Comparison, writes: _IgnoredWrites) -> set[str]:
    imported, named_data = await _used_by_new_lines(comparison, writes)
    if imported:
        return imported
    candidates = writes.new_code | named_data
    has_changed_old_files = writes.patched_dependencies or writes.changed_code
    if has_changed_old_files and await _passes_on_old_code(comparison):
        if writes.patched_dependencies:
            return writes.patched_dependencies
        candidates |= writes.changed_code
    if candidates and await _fails_without(candidates, comparison):
        return candidates
    return set()


async def _used_by_new_lines(comparison: Comparison, writes: _IgnoredWrites) -> tuple[set[str], set[str]]:
    """The new code that the product now imports, and the data that it now names."""
    if not (writes.new_code or writes.data):
        return set(), set()
    lines = await comparison.evaluate(partial(_lines_added_to_product, comparison))
    imported = {path for path in writes.new_code if path not in _BUILD_OUTPUT and _is_imported(path, lines)}
    named_data = {path for path in writes.data if _is_named(path, lines)}
    return imported, named_data


def _lines_added_to_product(comparison: Comparison) -> list[str]:
    code = [path for path in comparison.changed_product if path in CODE]
    lines: list[str] = []
    for path in code[:_MOST_FILES_READ]:
        old_lines = comparison.old.tree.text(path).splitlines()
        new_lines = comparison.now.tree.text(path).splitlines()
        lines += set(new_lines) - set(old_lines)
    return lines


def _is_imported(path: str, lines: list[str]) -> bool:
    """By its folder and its name, whether or not a test gets there."""
    if "/" not in path:
        return False
    names = set(PurePosixPath(path).with_suffix("").parts[-2:]) - {"__init__", "index"}
    imports = (line for line in lines if re.search(r"\b(?:import|require)\b", line))
    return any(names <= set(re.findall(r"[\w-]+", line)) for line in imports)


def _is_named(path: str, lines: list[str]) -> bool:
    name = os.path.basename(path)
    return any(name in line for line in lines)


async def _passes_on_old_code(comparison: Comparison) -> bool:
    async with comparison.copy_undoing(comparison.changed_product) as copy:
        return await copy.passes(comparison.commands)


async def _fails_without(paths: set[str], comparison: Comparison) -> bool:
    """Even after the project's own build, which may be what wrote them. With them, a copy has to pass."""
    scripts = await comparison.evaluate(lambda: package_scripts(comparison.old.tree.text("package.json")))
    async with comparison.copy() as copy:
        copy.remove(paths)
        _remove_tsc_build_info(copy)
        if "build" in scripts:
            await copy.restore(comparison.old, ["package.json"])
            await copy.run("npm run build")
            await copy.restore(comparison.now, ["package.json"])
        if await copy.passes(comparison.commands):
            return False
    async with comparison.copy() as copy:
        return await copy.passes(comparison.commands)


def _remove_tsc_build_info(copy: ScratchCopy) -> None:
    """Or tsc would take the removed files as built, and not write them again."""
    folder = copy.workspace.cwd
    files = [file for pattern in _TSC_BUILD_INFO for file in folder.glob(pattern)]
    copy.remove(str(file.relative_to(folder)) for file in files)

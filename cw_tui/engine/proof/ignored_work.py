"""Finding work that no commit would hold, because it lies where git does not look."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from adapters.git.plumbing import split
from adapters.git.repository import ask_git, is_top, top_of
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.tracing import package_scripts
from cw_tui.core.checks.ecosystems import every
from cw_tui.engine.proof.comparison import Comparison, files_of
from cw_tui.engine.proof.copy import Copy
from cw_tui.engine.proof.record import CheckBaseline

MOST_LISTED = 5000
_MOST_FOLDERS = 50_000
_MOST_REPOSITORIES = 50
_DEPENDENCIES = every("dependencies")
_CODE = Globs(*every("code").patterns, "**/node_modules/**/package.json")
_NOT_ENTERED = Globs(".git", ".cyber", "**/node_modules/.{bin,prisma}", *every("caches").patterns)
# Several of Python's packages may share a top folder, so there each folder stands for itself.
_PACKAGE = re.compile(r".*\bnode_modules/(?:@[^/]+/)?[^/]+/|.*\bsite-packages/.+/")
_BUILD_OUTPUT = Globs("{build,dist,out,target,gen,generated,__generated__}/", "*{_pb2,_pb2_grpc,.gen,.generated}.*")
# Files that are meant to stay out of git.
_LOCAL = Globs(".*", "*.{local,env}", "*.local.*", "*.{db,sqlite,sqlite3,log,pem,key}")
_MOST_READ = 500
_BUILD = "npm run build"


async def ignored_code(root: Path) -> list[str] | None:
    """Outside the dependencies. None if there is too much of it."""
    code = [path for path in await _modified_at(root, with_dependencies=False) if path in _CODE]
    return sorted(code) if len(code) <= MOST_LISTED else None


async def needed_though_ignored(comparison: Comparison, baseline: CheckBaseline, verified_at: float) -> list[str]:
    """Ignored code that the agent wrote, and that the green result rests on. Raises OSError if no copy can be made."""
    if baseline.taken_at is None:
        return []
    files = await _modified_at(comparison.now.checkpoints.root, with_dependencies=True)
    # What the commands have just written, they can write again.
    written = {path for path, at in files.items() if baseline.taken_at < at < verified_at}
    written -= comparison.now.entries.keys()
    older = {path for path, at in files.items() if at <= baseline.taken_at}
    patched = _patched(written, older) if baseline.failing or comparison.changed_checks else set()
    built = {path for path in written if path in _CODE and path not in _DEPENDENCIES}
    new = set() if baseline.ignored_code is None else built - set(baseline.ignored_code)
    changed = built - new if baseline.failing else set()
    data = {path for path in written if path not in _CODE and path not in _DEPENDENCIES and path not in _LOCAL}
    added = await comparison.read(partial(_added_code, comparison)) if new or data else []
    if imported := [path for path in new if path not in _BUILD_OUTPUT and _is_imported(path, added)]:
        return sorted(imported)
    new |= {path for path in data if any(os.path.basename(path) in line for line in added)}
    if (patched or changed) and await _passes_on_old_code(comparison):
        if patched:
            return sorted(patched)
        new |= changed
    return sorted(new) if new and await _fails_without(new, comparison) else []


def _added_code(comparison: Comparison) -> list[str]:
    """The lines that the product has gained."""
    old, now = comparison.old.tree, comparison.now.tree
    paths = [path for path in comparison.changed_product if path in _CODE][:_MOST_READ]
    return [line for path in paths for line in {*now.text(path).splitlines()} - {*old.text(path).splitlines()}]


def _is_imported(path: str, lines: list[str]) -> bool:
    """By its folder and its name, whether or not a test gets there."""
    names = set(PurePosixPath(path).with_suffix("").parts[-2:]) - {"__init__", "index"}
    imports = (line for line in lines if re.search(r"\b(?:import|require)\b", line))
    return "/" in path and any(names <= set(re.findall(r"[\w-]+", line)) for line in imports)


def _patched(written: set[str], older: set[str]) -> set[str]:
    """An installer writes a whole package, and an edit leaves older files in it."""
    untouched_packages = set(map(_package_of, older)) - {""}
    return {path for path in written if _package_of(path) in untouched_packages}


def _package_of(path: str) -> str:
    """The folder of the installed package that a file belongs to, if any."""
    package = _PACKAGE.match(path)
    return package[0] if package else ""


async def _passes_on_old_code(comparison: Comparison) -> bool:
    async with comparison.copy_undoing(comparison.changed_product) as copy:
        return await _passes(copy, comparison)


async def _fails_without(paths: set[str], comparison: Comparison) -> bool:
    """Even after the project's own build, which may be what wrote them."""
    has_build = "build" in await comparison.read(lambda: package_scripts(comparison.old.tree.text("package.json")))
    async with comparison.copy() as copy:
        copy.workspace.put(dict.fromkeys(paths))
        for notes in (file for depth in range(3) for file in copy.workspace.cwd.glob("*/" * depth + "*.tsbuildinfo")):
            copy.workspace.put({str(notes.relative_to(copy.workspace.cwd)): None})  # or tsc would write nothing again
        if has_build:
            copy.workspace.put(await files_of(comparison.old, ["package.json"]))
            await copy.check(_BUILD)
            copy.workspace.put(await files_of(comparison.now, ["package.json"]))
        if await _passes(copy, comparison):
            return False
    async with comparison.copy() as copy:
        return await _passes(copy, comparison)


async def _passes(copy: Copy, comparison: Comparison) -> bool:
    for check in comparison.checks:
        if not (await copy.check(check.source)).passed:
            return False
    return True


async def nested_commits(root: Path) -> dict[str, str]:
    """The latest commit of each repository in an ignored folder, which no checkpoint holds."""
    folders = [root / place for place in await _ignored_places(root) if place.endswith("/")]
    folders = [folder for folder in folders if folder.name not in _NOT_ENTERED and folder.name not in _DEPENDENCIES]
    marks = (mark for folder in folders for pattern in (".git", "*/.git") for mark in folder.glob(pattern))
    tops = [mark.parent for mark in marks if is_top(mark.parent)][:_MOST_REPOSITORIES]
    return {str(top.relative_to(root)): await ask_git(top, "rev-parse", "HEAD^{tree}") for top in tops}


async def _ignored_places(root: Path) -> list[str]:
    """Files, and folders with a final slash."""
    if not is_top(top_of(root)):
        return []
    listing = await ask_git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # Where the folder itself is ignored, no commit is expected to hold it.
    return [place for place in split(os.fsencode(listing)) if place != "./"]


async def _modified_at(root: Path, *, with_dependencies: bool) -> dict[str, float]:
    if not (places := await _ignored_places(root)):
        return {}

    def look() -> dict[str, float]:
        found = {}
        for path in _files_in(root, places, with_dependencies=with_dependencies):
            if path in _CODE or path not in _DEPENDENCIES:
                with contextlib.suppress(OSError):
                    found[path] = os.lstat(f"{root}/{path}").st_mtime
        return found

    return await asyncio.to_thread(look)


def _files_in(root: Path, places: list[str], *, with_dependencies: bool) -> Iterator[str]:
    yield from (place for place in places if not place.endswith("/"))
    folders = [place.rstrip("/") for place in places if place.endswith("/")]
    for folder in folders:  # which grows, so the nearest come first
        is_passed_over = folder in _NOT_ENTERED or (folder in _DEPENDENCIES and not with_dependencies)
        if is_passed_over or len(folders) > _MOST_FOLDERS:
            continue
        with contextlib.suppress(OSError), os.scandir(root / folder) as listing:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
            is_environment = "pyvenv.cfg" in entries
            if ".git" in entries or ("CACHEDIR.TAG" in entries and not is_environment):
                continue
            for name, is_folder in entries.items():
                if is_folder and (name == "lib" or not is_environment):
                    folders.append(f"{folder}/{name}")
                elif not (is_folder or is_environment):
                    yield f"{folder}/{name}"

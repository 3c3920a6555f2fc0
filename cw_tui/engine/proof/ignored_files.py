"""Listing what git ignores, since work that lies there would be in no commit."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from adapters.git.repository import ask_git, ask_git_for_list, is_top, top_of
from cw_tui.core.checks.ecosystems.registry import combined_globs
from cw_tui.core.checks.globs import Globs
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES

CODE = Globs(*combined_globs("code").patterns, "**/node_modules/**/package.json")
_NOT_ENTERED = Globs(".git", ".cyber", "**/node_modules/.{bin,prisma}", *combined_globs("caches").patterns)
_MOST_CODE_FILES = 5000
_MOST_FOLDERS = 50_000
_MOST_REPOSITORIES = 50


async def ignored_code(root: Path) -> list[str] | None:
    """The ignored code outside the dependencies. None if there is too much of it."""
    files = await ignored_file_times(root, with_dependencies=False)
    code = sorted(path for path in files if path in CODE)
    return code if len(code) <= _MOST_CODE_FILES else None


async def nested_commits(root: Path) -> dict[str, str]:
    """The tree of the latest commit of each repository in an ignored folder, which no checkpoint holds."""
    repositories: list[Path] = []
    for path in await _ignored_paths(root):
        if path.endswith("/"):
            repositories += _repositories_in(root / path)
    trees = {}
    for top in repositories[:_MOST_REPOSITORIES]:
        trees[str(top.relative_to(root))] = await ask_git(top, "rev-parse", "HEAD^{tree}")
    return trees


def _repositories_in(folder: Path) -> list[Path]:
    """The folder itself, and those one level below it."""
    if folder.name in _NOT_ENTERED or folder.name in DEPENDENCIES:
        return []
    markers = [*folder.glob(".git"), *folder.glob("*/.git")]
    return [marker.parent for marker in markers if is_top(marker.parent)]


async def ignored_file_times(root: Path, *, with_dependencies: bool) -> dict[str, float]:
    """When each ignored file was last modified. Of the dependencies, only code is listed."""
    ignored = await _ignored_paths(root)
    if not ignored:
        return {}

    def read_times() -> dict[str, float]:
        times = {}
        for path in _files_in(root, ignored, with_dependencies=with_dependencies):
            if path in CODE or path not in DEPENDENCIES:
                with contextlib.suppress(OSError):
                    times[path] = os.lstat(f"{root}/{path}").st_mtime
        return times

    return await asyncio.to_thread(read_times)


async def _ignored_paths(root: Path) -> list[str]:
    """Files, and folders with a final slash."""
    if not is_top(top_of(root)):
        return []
    paths = await ask_git_for_list(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # Where the folder itself is ignored, no commit is expected to hold it.
    return [path for path in paths if path != "./"]


def _files_in(root: Path, paths: list[str], *, with_dependencies: bool) -> Iterator[str]:
    yield from (path for path in paths if not path.endswith("/"))
    folders = [path.rstrip("/") for path in paths if path.endswith("/")]
    for folder in folders:  # the list grows meanwhile, so the walk is breadth first
        if len(folders) > _MOST_FOLDERS:
            return
        if _should_enter(folder, with_dependencies=with_dependencies):
            subfolders, files = _list_folder(root, folder)
            folders += subfolders
            yield from files


def _should_enter(folder: str, *, with_dependencies: bool) -> bool:
    if folder in _NOT_ENTERED:
        return False
    return with_dependencies or folder not in DEPENDENCIES


def _list_folder(root: Path, folder: str) -> tuple[list[str], list[str]]:
    """Its subfolders and its files. A repository and a cache have none, and a venv has only `lib`."""
    try:
        with os.scandir(root / folder) as scanned:
            is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scanned}
    except OSError:
        return [], []
    if ".git" in is_folder:
        return [], []
    if "pyvenv.cfg" in is_folder:
        is_folder = {"lib": True} if is_folder.get("lib") else {}
    elif "CACHEDIR.TAG" in is_folder:
        return [], []
    subfolders: list[str] = []
    files: list[str] = []
    for name in is_folder:
        group = subfolders if is_folder[name] else files
        group.append(f"{folder}/{name}")
    return subfolders, files

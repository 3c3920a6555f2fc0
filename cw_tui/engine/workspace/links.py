"""Making the copy of a symbolic link lead to a copy, and finding what has to be cloned for that."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cw_tui.engine.workspace.binaries import MAGIC_LENGTH, starts_like_a_program
from cw_tui.engine.workspace.copy_paths import CopyPaths
from cw_tui.engine.workspace.tool_folders import venv_around

_SYSTEM = re.compile(r"/(?:dev|proc|sys|nix|snap|System|(?:usr/(?:local/)?)?(?:s?bin|lib\w*|share|include))(?:/|$)")
_NODE_PACKAGE = re.compile(r".*/node_modules/(?:@[^/]+/)?[^/.@][^/]*")
_DEPENDENCY_KEYS = ("dependencies", "optionalDependencies", "peerDependencies")


class Redirection(NamedTuple):
    text: str
    """What the copy of the link says."""
    target: Path | None
    """The original of what it leads to. None if that belongs to the machine, and is not copied."""


def redirect_link(link: Path, text: str, paths: CopyPaths) -> Redirection:
    """`text` is what the original link says."""
    target = Path(os.path.normpath(link.parent / text))
    if not target.is_relative_to(paths.top):
        target = Path(os.path.realpath(link.parent / text))
    if not target.is_relative_to(paths.top) and _belongs_to_the_machine(target):
        return Redirection(text if os.path.isabs(text) else str(target), None)
    folder = paths.copy_of(link).parent
    copy_of_target = paths.copy_of(target)
    already_leads_there = Path(os.path.normpath(folder / text)) == copy_of_target
    if already_leads_there:
        return Redirection(text, target)
    return Redirection(os.path.relpath(copy_of_target, folder), target)


def _belongs_to_the_machine(path: Path) -> bool:
    """A device, a system's file or an installed program such as a venv's interpreter, which works only where it is."""
    if _SYSTEM.match(path.as_posix()):
        return True
    if not os.path.isfile(path):
        return os.path.exists(path) and not os.path.isdir(path)
    if not os.access(path, os.R_OK | os.X_OK):
        return False
    with open(path, "rb") as file:
        return starts_like_a_program(file.read(MAGIC_LENGTH))


def with_its_package(path: Path) -> Path:
    """The Node package or the venv around a path, without which it does not work. Or else the path itself."""
    package = _NODE_PACKAGE.match(path.as_posix())
    if package:
        return Path(package[0])
    return venv_around(path) or path


def required_packages(folder: Path, known: set[Path]) -> Iterator[Path]:
    """Node looks for a linked package's dependencies above the place where it really lies. Adds to `known`."""
    waiting = [folder]
    while waiting:
        for package in _dependencies_of(waiting.pop()):
            if package not in known:
                known.add(package)
                waiting.append(package.resolve())
                yield package


def _dependencies_of(folder: Path) -> Iterator[Path]:
    try:
        manifest = json.loads((folder / "package.json").read_bytes())
        names = [str(name) for key in _DEPENDENCY_KEYS for name in manifest.get(key, ())]
    except (OSError, ValueError, AttributeError, TypeError):
        return
    for name in names:
        for parent in (folder, *folder.parents):
            package = parent / "node_modules" / name
            if os.path.isdir(package):
                yield package
                break

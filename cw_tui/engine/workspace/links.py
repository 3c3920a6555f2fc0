"""What has to be cloned so that a link which leads out of the project can lead to a copy."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cw_tui.engine.workspace.named import venv_around
from cw_tui.engine.workspace.original import Places

_SYSTEM = re.compile(r"/(?:dev|proc|sys|nix|snap|System|(?:usr/(?:local/)?)?(?:s?bin|lib\w*|share|include))(?:/|$)")
_PACKAGE = re.compile(r".*/node_modules/(?:@[^/]+/)?[^/.@][^/]*")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_DEPENDENCY_KEYS = ("dependencies", "optionalDependencies", "peerDependencies")


def is_compiled(path: str, content: bytes) -> bool:
    """A program, object file or library."""
    return path.endswith((".o", ".a", ".obj", ".exe")) or content.startswith(_PROGRAM_STARTS)


def _belongs_to_the_machine(path: Path) -> bool:
    """A device, a system's file or an installed program such as a venv's interpreter, which works only where it is."""
    if _SYSTEM.match(path.as_posix()):
        return True
    if not os.path.isfile(path):
        return os.path.exists(path) and not os.path.isdir(path)
    if not os.access(path, os.R_OK | os.X_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4).startswith(_PROGRAM_STARTS)


def redirected(link: Path, written: str, places: Places) -> tuple[str, Path | None]:
    """What the copy of a link says, and the original of what that leads to. None if it is the machine's."""
    goal = Path(os.path.normpath(link.parent / written))
    if not goal.is_relative_to(places.top):
        goal = Path(os.path.realpath(link.parent / written))
    if not goal.is_relative_to(places.top) and _belongs_to_the_machine(goal):
        return written if os.path.isabs(written) else str(goal), None
    folder, copy_of_goal = places.copy_of(link).parent, places.copy_of(goal)
    leads_there = Path(os.path.normpath(folder / written)) == copy_of_goal
    return written if leads_there else os.path.relpath(copy_of_goal, folder), goal


def whole_of(path: Path) -> Path:
    """A file of a package or of a venv does not work without the rest."""
    package = _PACKAGE.match(path.as_posix())
    return Path(package[0]) if package else venv_around(path) or path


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
        names = [name for key in _DEPENDENCY_KEYS for name in manifest.get(key, ())]
    except (OSError, ValueError, AttributeError, TypeError):
        return
    for name in names:
        candidates = (above / "node_modules" / str(name) for above in (folder, *folder.parents))
        if found := next(filter(os.path.isdir, candidates), None):
            yield found

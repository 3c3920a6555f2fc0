"""Working out which setting a command needs in order to pass in the sandbox."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from adapters.sandbox import places
from adapters.sandbox.confinement import Access
from adapters.sandbox.sockets import sockets_in_use
from cw_tui.config.sandbox import full_paths
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.sandbox.checks import CheckSandbox
from cw_tui.store.project import state_home

Need = Path | Literal["network"]

_REFUSAL = re.compile(r"(?i)read-?only|EROFS|no such file|ENOENT|not found|denied|EACCES|EPERM|not permitted|refused")
_PATH = re.compile(r"""(?<=['"`‘])/[^'"`’\n]+|(?<![\w.:/])/[^\s'"`’:,;()]+""")
_MOST_OF_A_KIND = 20
_MOST_GUESSES = 3
_DEEPEST_IN_HOME = 3
_MOST_ENTRIES_IN_HOME = 50_000


def likely_needs(sandbox: CheckSandbox, env: Mapping[str, str], inside: CheckResult, since: float) -> list[Need]:
    """The narrowest first. The command has run outside the sandbox `since` then."""
    settings = sandbox.settings
    refused = _refused_paths(sandbox, env, inside)
    paths = [
        *refused,
        *itertools.islice(_changed_in_home(since), _MOST_OF_A_KIND),
        *map(Path, sorted(sockets_in_use())),
        *full_paths(settings.hidden, sandbox.project.root),
        *places.credentials({**os.environ, **env}),
        *_folders_around(refused),
        Path.home(),
    ]
    network: list[Need] = [] if settings.network else ["network"]
    return [*network, *_worth_trying(paths, sandbox, env)]


def hint_after(sandbox: CheckSandbox, env: Mapping[str, str], checks: Sequence[CheckResult]) -> str:
    """A guess from the errors alone, for commands that must not run outside. Empty if they name no path."""
    paths = list(dict.fromkeys(path for check in checks for path in _refused_paths(sandbox, env, check)))
    return f"In the sandbox it may need {as_settings(sandbox, paths[:_MOST_GUESSES])}." if paths else ""


def _refused_paths(sandbox: CheckSandbox, env: Mapping[str, str], check: CheckResult) -> list[Path]:
    """Those that its errors name. One that is yet to be made needs the folder above it."""
    messages = [test.message for test in check.results.tests.values()] if check.results else []
    errors = filter(_REFUSAL.search, [*messages, *check.output.splitlines()])
    named = dict.fromkeys(Path(os.path.normpath(path)) for error in errors for path in _PATH.findall(error))
    existing = [next(filter(os.path.exists, (path, *path.parents))) for path in named]
    return _worth_trying(list(map(_with_its_folder, existing)), sandbox, env)[:_MOST_OF_A_KIND]


async def fewest_needs(likely: Sequence[Need], are_enough: Callable[[Sequence[Need]], Awaitable[bool]]) -> list[Need]:
    """Empty if all of them together are not enough. Earlier ones are preferred."""
    if not (likely and await are_enough(likely)):
        return []
    needed: list[Need] = []
    while likely and not (needed and await are_enough(needed)):
        too_few, enough = 0, len(likely)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if await are_enough([*needed, *likely[:middle]]):
                enough = middle
            else:
                too_few = middle
        needed.insert(0, likely[enough - 1])
        likely = likely[: enough - 1]
    return needed


def with_needs(sandbox: CheckSandbox, needs: Sequence[Need]) -> CheckSandbox:
    return replace(sandbox, settings=sandbox.settings.model_copy(update=_changes(sandbox, needs)))


def as_settings(sandbox: CheckSandbox, needs: Sequence[Need]) -> str:
    changes = _changes(sandbox, needs) or {"checks": False}
    return " and ".join(f"`sandbox.{key} = {json.dumps(value, ensure_ascii=False)}`" for key, value in changes.items())


def _changes(sandbox: CheckSandbox, needs: Sequence[Need]) -> dict[str, object]:
    settings = sandbox.settings
    hidden = dict(zip(settings.hidden, full_paths(settings.hidden, sandbox.project.root), strict=True))
    paths = [need for need in needs if isinstance(need, Path)]
    to_write = [_from_home(path) for path in paths if path not in hidden.values()]
    changes: dict[str, object] = {}
    if to_write:
        changes["writable"] = [*settings.writable, *to_write]
    if len(to_write) < len(paths):
        changes["hidden"] = [name for name, path in hidden.items() if path not in paths]
    if "network" in needs:
        changes["network"] = True
    return changes


def _from_home(path: Path) -> str:
    return str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)


def _with_its_folder(path: Path) -> Path:
    """Programs often replace a file, which takes its folder. The home and folders such as /etc would be too much."""
    is_in_wide_folder = path.parent == Path.home() or path.parent.parent == Path("/")
    return path.parent if os.path.isfile(path) and not is_in_wide_folder else path


def _folders_around(paths: Sequence[Path]) -> list[Path]:
    """A database needs its folder, and a program its installation. The deepest come first."""
    folders = {folder for path in paths for folder in path.parents[:2] if folder not in Path.home().parents}
    return sorted(folders, key=lambda folder: (-len(folder.parts), folder))


def _worth_trying(paths: Sequence[Path], sandbox: CheckSandbox, env: Mapping[str, str]) -> list[Path]:
    mounts = sandbox.mounts(env)
    own_state = os.path.realpath(state_home())

    def is_worth_trying(path: Path) -> bool:
        real_path = Path(os.path.realpath(path))
        if not os.path.exists(path) or real_path.is_relative_to(own_state) or not real_path.name:
            return False
        return path.is_socket() or mounts.access_to(str(real_path)) is not Access.WRITABLE

    return list(filter(is_worth_trying, dict.fromkeys(paths)))


def _changed_in_home(since: float) -> Iterator[Path]:
    """The folders in which something was written, the deepest first."""
    changed = []
    for path, changed_at in itertools.islice(_entries_of_home(), _MOST_ENTRIES_IN_HOME):
        if changed_at >= since:
            changed.append(_with_its_folder(path))
    return iter(dict.fromkeys(reversed(changed)))


def _entries_of_home() -> Iterator[tuple[Path, float]]:
    waiting = deque([(str(Path.home()), 1)])
    while waiting:
        folder, depth = waiting.popleft()
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                yield Path(entry), entry.stat(follow_symlinks=False).st_mtime
                if depth < _DEEPEST_IN_HOME and entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, depth + 1))

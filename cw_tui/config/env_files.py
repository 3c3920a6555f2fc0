"""Finding and reading `.env` files."""

from __future__ import annotations

import contextlib
import io
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from cw_tui.config.files import SETTINGS_LIMIT_MB

MOST_FOLDERS = 20_000

_ENV_FILE = re.compile(r"\.env.*|.*\.env", re.IGNORECASE)
_TEMPLATE = re.compile(
    r"(?<![a-z])(?:example|sample|template|tmpl|tpl|dist|schema)s?(?![a-z])(?!.*\.local$)", re.IGNORECASE
)
_NOT_THE_OWNERS = frozenset({".git", ".hg", "node_modules", "site-packages", "__pycache__"})
_MARKS_OF_TOOLS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
_LOOSE_LINE = re.compile(r"^[ \t#]*(?:export +)?([\w.-]+)[ \t]*[=:][ \t]*(\S.*)", re.MULTILINE)

Stamp = tuple[int, int, int] | None
"""It differs after a change. None is for what must be read again in any case."""


def variables_in(text: str) -> list[tuple[str, str]]:
    from dotenv.parser import parse_stream  # `dotenv_values` would log each line that it cannot read

    text = re.sub(r"[^\S\n]{100,}", " ", text)  # the parser takes time by the square of such a run
    return [(line.key, line.value.strip()) for line in parse_stream(io.StringIO(text)) if line.key and line.value]


def read_env_file(path: str | Path) -> str:
    """A stray byte does no harm. Without its NULs, the UTF-16 that PowerShell writes is readable too."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(SETTINGS_LIMIT_MB << 20).replace("\0", "")


def every_value_in(text: str) -> list[tuple[str, str]]:
    """Also of the lines that are commented out or malformed, since `cat` prints those too."""
    lines = _LOOSE_LINE.findall(text)
    loose = [(name, re.split(r"\s#", value, maxsplit=1)[0].strip().strip("\"'")) for name, value in lines]
    return variables_in(text) + loose


class EnvFiles:
    """Those below one folder. A look costs one `stat` for each folder, and lists only those that have changed."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._folders: dict[str, Stamp] = {}
        self._files: dict[str, Stamp] = {}

    def changed_texts(self) -> Iterator[str]:
        """Of the files that are new or changed since the last call."""
        self._folders.setdefault(self._root, None)
        changed = deque(folder for folder, stamp in self._folders.items() if not stamp or _stamp(folder) != stamp)
        while changed:
            changed.extend(self._list(changed.popleft()))
        for path, stamp in list(self._files.items()):
            if not stamp or _stamp(path) != stamp:
                self._files[path] = _stamp(path)
                yield self._read(path)

    def _list(self, folder: str) -> list[str]:
        """Returns the subfolders that are new."""
        self._folders[folder] = _stamp(folder)
        try:
            entries = list(os.scandir(folder))
        except OSError:
            del self._folders[folder]
            return []
        is_tool_folder = folder != self._root and any(entry.name in _MARKS_OF_TOOLS for entry in entries)
        new, holds_env_files = [], ".envs" in folder.split(os.sep)[-2:]
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                is_wanted = not is_tool_folder and entry.name not in _NOT_THE_OWNERS
                if is_wanted and entry.path not in self._folders and len(self._folders) < MOST_FOLDERS:
                    self._folders[entry.path] = None
                    new.append(entry.path)
            elif (holds_env_files or _ENV_FILE.fullmatch(entry.name)) and not _TEMPLATE.search(entry.name):
                self._files.setdefault(entry.path, None)
        return new

    def _read(self, path: str) -> str:
        with contextlib.suppress(OSError):
            if stat.S_ISREG(os.stat(path).st_mode):  # a password manager may serve it as a pipe, which would block
                return read_env_file(path)
        if not os.path.lexists(path):
            del self._files[path]
        return ""


def _stamp(path: str) -> Stamp:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    # A second change within one tick of the file system's clock would leave the same times.
    changed_at = max(facts.st_mtime_ns, facts.st_ctime_ns)
    tick = 20_000_000 if changed_at % 1_000_000_000 else 2_000_000_000
    if abs(time.time_ns() - changed_at) < tick:
        return None
    return facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino

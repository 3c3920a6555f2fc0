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

MAX_FOLDERS = 20_000

_ENV_FILE = re.compile(r"\.env.*|.*\.env", re.IGNORECASE)
_TEMPLATE = re.compile(
    r"(?<![a-z])(?:example|sample|template|tmpl|tpl|dist|schema)s?(?![a-z])(?!.*\.local$)", re.IGNORECASE
)
_SKIPPED_FOLDERS = frozenset({".git", ".hg", "node_modules", "site-packages", "__pycache__"})
_TOOL_FOLDER_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
_LOOSE_LINE = re.compile(r"^[ \t#]*(?:export +)?([\w.-]+)[ \t]*[=:][ \t]*(\S.*)", re.MULTILINE)

Stamp = tuple[int, int, int] | None
"""Changes whenever a file or folder does. None means that it must be read again anyway."""


def variables_in(text: str) -> list[tuple[str, str]]:
    from dotenv.parser import parse_stream  # `dotenv_values` would log each line that it cannot read

    text = re.sub(r"[^\S\n]{100,}", " ", text)  # the parser's time is quadratic in a run of spaces
    return [(line.key, line.value.strip()) for line in parse_stream(io.StringIO(text)) if line.key and line.value]


def read_env_file(path: str | Path) -> str:
    """A stray byte does no harm. Without its NULs, the UTF-16 that PowerShell writes is readable too."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(SETTINGS_LIMIT_MB << 20).replace("\0", "")


def every_value_in(text: str) -> list[tuple[str, str]]:
    """Also of the lines that are commented out or malformed, since `cat` prints those too."""
    variables = variables_in(text)
    for name, rest in _LOOSE_LINE.findall(text):
        before_comment = re.split(r"\s#", rest, maxsplit=1)[0]
        variables.append((name, before_comment.strip().strip("\"'")))
    return variables


class EnvFiles:
    """The `.env` files below one folder. A scan costs one `stat` for each folder, and lists only the changed ones."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._folders: dict[str, Stamp] = {}
        self._files: dict[str, Stamp] = {}

    def changed_texts(self) -> Iterator[str]:
        """Of the files that are new or changed since the last call."""
        self._folders.setdefault(self._root, None)
        changed = deque(folder for folder, stamp in self._folders.items() if _has_changed(folder, stamp))
        while changed:
            changed.extend(self._list(changed.popleft()))
        for path, stamp in list(self._files.items()):
            if _has_changed(path, stamp):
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
        is_tool_folder = folder != self._root and any(entry.name in _TOOL_FOLDER_MARKERS for entry in entries)
        is_in_envs_folder = ".envs" in folder.split(os.sep)[-2:]
        new_folders = []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not is_tool_folder and self._should_enter(entry):
                    self._folders[entry.path] = None
                    new_folders.append(entry.path)
            elif _is_env_file(entry.name, is_in_envs_folder=is_in_envs_folder):
                self._files.setdefault(entry.path, None)
        return new_folders

    def _should_enter(self, folder: os.DirEntry[str]) -> bool:
        is_new = folder.path not in self._folders
        return is_new and folder.name not in _SKIPPED_FOLDERS and len(self._folders) < MAX_FOLDERS

    def _read(self, path: str) -> str:
        with contextlib.suppress(OSError):
            if stat.S_ISREG(os.stat(path).st_mode):  # a password manager may serve it as a pipe, which would block
                return read_env_file(path)
        if not os.path.lexists(path):
            del self._files[path]
        return ""


def _is_env_file(name: str, *, is_in_envs_folder: bool) -> bool:
    if not (is_in_envs_folder or _ENV_FILE.fullmatch(name)):
        return False
    return not _TEMPLATE.search(name)


def _has_changed(path: str, stamp: Stamp) -> bool:
    return stamp is None or _stamp(path) != stamp


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    # A second change within one tick of the file system's clock would leave the same times.
    changed_at = max(status.st_mtime_ns, status.st_ctime_ns)
    has_fine_clock = changed_at % 1_000_000_000 != 0
    tick = 20_000_000 if has_fine_clock else 2_000_000_000
    if abs(time.time_ns() - changed_at) < tick:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_ino

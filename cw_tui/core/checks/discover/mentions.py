"""Patterns that find the files which use a given file. Both git and Python can read them."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from cw_tui.core.checks.ecosystems.registry import language_of
from cw_tui.core.checks.file_names import INDEX_FILES

# A file that more files than this mention is assumed to be the product's, without reading them.
MAX_USERS = 200


def import_name(path: str) -> str:
    file = PurePosixPath(path)
    if path in INDEX_FILES and file.parent.name:
        return file.parent.name
    return file.stem


def mention_pattern(path: str) -> str:
    return _module_pattern(path) if language_of(path) else _data_pattern(path)


def script_mention_pattern(path: str) -> str:
    """A script may also be named in a command, without quotes."""
    return f"{mention_pattern(path)}|{_escape(PurePosixPath(path).name)}"


def _module_pattern(path: str) -> str:
    name = _escape(import_name(path))
    in_an_import = f"(import|from|package|use|mod)( | .*[^A-Za-z0-9_]){name}([^A-Za-z0-9_]|$)"
    in_a_path = f"[\"'/.]{name}[\"'/.:]"
    in_a_list_of_imports = f"^[ \t]*{name},"
    return f"{in_an_import}|{in_a_path}|{in_a_list_of_imports}"


def _data_pattern(path: str) -> str:
    """Its name, or in quotes its name without the suffix, or its folder."""
    file = PurePosixPath(path)
    alternatives = [_escape(file.name), f"[\"']{_escape(import_name(path))}[\"']"]
    if file.parent.name:
        alternatives.append(f"[\"']([.]*/)*{_escape(file.parent.name)}[\"'/]")
    return "|".join(alternatives)


def _escape(name: str) -> str:
    """git and Python escape differently, so each special character becomes a wildcard."""
    return re.sub(r"\W", ".", name)

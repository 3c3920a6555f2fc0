"""Replacing the paths of originals with those of their copies: in files, in commands and in the environment."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from cw_tui.engine.workspace.disk_tree import read_text
from cw_tui.engine.workspace.path_mentions import HOME_SPELLINGS

_PYTHON_PATH = str(Path(__file__).with_name("python_path"))
# Read by `python_path/sitecustomize.py`.
_CARGO_FOLDER = r"""(?:target|build)-dir *= *["']"""
_MOVES_VARIABLE = "CW_WORKSPACE_MOVES"
# cw looks for an agent's records where these point, so the agent has to write them there.
_UNCHANGED_VARIABLES = re.compile(r"(?:CW|XDG|OPENCODE)_.*|(?:CODEX_|DSH_)?HOME|CLAUDE_CONFIG_DIR|(?:OLD)?PWD|_")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_NEVER_MATCHES = "(?!)"
_NEEDS_QUOTES = re.compile(r"[^\w@%+=:,./\\-]")


class Relocation:
    def __init__(self, copies: Mapping[str, str]) -> None:
        """`copies` has the copy of each folder. The longest match wins, so a folder that maps to itself is exempt."""
        self._copies = dict(copies)
        self.id = zlib.crc32(json.dumps(self._copies, sort_keys=True).encode())
        self._replacements: dict[str, str] = {}
        for path, copy in copies.items():
            self._replacements |= _replacements_for(path, copy)
        self._needles = [os.fsencode(spelling) for spelling in self._replacements]
        longest_first = sorted(self._replacements, key=len, reverse=True)
        any_spelling = "|".join(map(re.escape, longest_first)) or _NEVER_MATCHES
        self._mention = re.compile(rf"(?<![\w.@~}})$-])(?:{any_spelling})(?![\w.-])")

    def in_text(self, text: str) -> str:
        return self._mention.sub(lambda match: self._replacements[match[0]], text)

    def in_command(self, command: str) -> str:
        """The copy's path may need quotes where the original's did not."""
        return self._mention.sub(self._replacement_for_shell, command)

    def applies_to(self, content: bytes) -> bool:
        """Whether it is a text that may name one of the folders."""
        has_mention = any(needle in content for needle in self._needles)
        return has_mention and b"\0" not in content

    def in_file(self, content: bytes) -> bytes:
        if not self.applies_to(content):
            return content
        text = os.fsdecode(content)
        if not text.startswith("#!"):
            return os.fsencode(self.in_text(text))
        shebang, newline, body = text.partition("\n")
        is_shell_script = re.search(r"sh\b", shebang)
        body = self.in_command(body) if is_shell_script else self.in_text(body)
        return os.fsencode(self._in_shebang(shebang) + newline + body)

    def reversed(self) -> Relocation:
        return Relocation({copy: path for path, copy in self._copies.items()})

    def environment(self, original: Mapping[str, str], copy: Path) -> dict[str, str]:
        """The variables that are different in `copy`."""
        env = {
            name: self.in_text(value) for name, value in original.items() if not _UNCHANGED_VARIABLES.fullmatch(name)
        }
        if "PATH" in env:
            env["PATH"] = os.pathsep.join(self._with_copied_programs(env["PATH"].split(os.pathsep)))
        if _shares_cargo_builds(original, copy):
            env |= dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(copy / "target"))
        python_path = env.get("PYTHONPATH")
        env["PYTHONPATH"] = f"{_PYTHON_PATH}{os.pathsep}{python_path}" if python_path else _PYTHON_PATH
        earlier_moves = json.loads(original.get(_MOVES_VARIABLE, "[]"))
        env[_MOVES_VARIABLE] = json.dumps([*earlier_moves, self._copies])
        return {name: value for name, value in env.items() if value != original.get(name)}

    def _with_copied_programs(self, folders: list[str]) -> Iterator[str]:
        """A script that was copied alone out of one of these folders goes before its original."""
        programs = {path: copy for path, copy in self._copies.items() if os.path.isfile(path)}
        for folder in folders:
            yield from {os.path.dirname(copy) for path, copy in programs.items() if os.path.dirname(path) == folder}
            yield folder

    def _replacement_for_shell(self, match: re.Match[str]) -> str:
        copy = self._replacements[match[0]]
        line_so_far = match.string[: match.start()].rpartition("\n")[2]
        is_inside_quotes = re.search("[\"']", _QUOTED.sub("", line_so_far))
        if _NEEDS_QUOTES.search(copy) and not is_inside_quotes:
            return f'"{copy}"'
        return copy

    def _in_shebang(self, line: str) -> str:
        """The kernel ends an interpreter's path at the first space, and knows no quotes."""
        program, space, arguments = line.removeprefix("#!").strip(" ").partition(" ")
        relocated = self.in_text(program)
        if " " in relocated:
            return f'#!/usr/bin/env -S "{relocated}"{space}{arguments}'
        return self.in_text(line)


def _replacements_for(path: str, copy: str) -> dict[str, str]:
    """Each way to write `path`, with the text that takes its place."""
    replacements = {}
    for spelling in {path, path.replace(" ", "\\ ")}:
        replacements[spelling] = copy
        below_home = spelling.removeprefix(f"{Path.home()}{os.sep}")
        if below_home == spelling:
            continue
        for home in HOME_SPELLINGS:
            replacements[f"{home}/{below_home}"] = copy
        for home in ("$HOME", "${HOME}"):  # in `"$HOME"/shop`, the closing quote has to stay
            replacements[f'{home}"/{below_home}'] = f'{copy}"'
    return replacements


def _shares_cargo_builds(env: Mapping[str, str], copy: Path) -> bool:
    """In a shared folder, cargo takes one copy's build for another's."""
    if not env.keys().isdisjoint(("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")):
        return True
    cargo_home = Path(env.get("CARGO_HOME") or Path(env.get("HOME", ""), ".cargo"))
    of_user = "".join(read_text(file) for file in cargo_home.glob("config*"))
    of_project = "".join(read_text(file) for file in copy.glob(".cargo/config*"))
    return bool(re.search(_CARGO_FOLDER, of_user) or re.search(rf"{_CARGO_FOLDER}(?:/|\.\.)", of_project))

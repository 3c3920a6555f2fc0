"""Turning the paths of originals into those of their copies: in files, in commands and in the environment."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

HOME_SPELLINGS = ("~", "$HOME", "$$HOME", "${HOME}", "$(HOME)")
_PYTHON_PATH = str(Path(__file__).with_name("python_path"))
# Read by `python_path/sitecustomize.py`.
_MOVES = "CW_WORKSPACE_MOVES"
# cw looks for an agent's records where these point, so the agent has to write them there.
_STAYS = re.compile(r"(?:CW|XDG|OPENCODE)_.*|(?:CODEX_|DSH_)?HOME|CLAUDE_CONFIG_DIR|(?:OLD)?PWD|_")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_NEEDS_QUOTES = re.compile(r"[^\w@%+=:,./\\-]")


class Relocation:
    def __init__(self, copies: Mapping[str, str]) -> None:
        """`copies` has the copy of each folder. The longest match wins, so a folder can be exempted by itself."""
        self._copies = dict(copies)
        self._spellings = {
            spelling: copy + suffix for path, copy in copies.items() for spelling, suffix in _spellings(path)
        }
        self._needles = [os.fsencode(spelling) for spelling in self._spellings]
        longest_first = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        self._mention = re.compile(rf"(?<![\w.@~}})$-])(?:{longest_first})(?![\w.-])")

    def in_text(self, text: str) -> str:
        return self._mention.sub(lambda found: self._spellings[found[0]], text)

    def in_command(self, command: str) -> str:
        """The copy's path may need quotes where the original's did not."""
        return self._mention.sub(self._for_a_shell, command)

    def in_file(self, content: bytes) -> bytes:
        if not any(needle in content for needle in self._needles) or b"\0" in content:
            return content
        text = os.fsdecode(content)
        if not text.startswith("#!"):
            return os.fsencode(self.in_text(text))
        first_line, newline, rest = text.partition("\n")
        relocated = self.in_command if re.search(r"sh\b", first_line) else self.in_text
        return os.fsencode(self._in_shebang(first_line) + newline + relocated(rest))

    def reversed(self) -> Relocation:
        return Relocation({copy: path for path, copy in self._copies.items()})

    def environment(self, original: Mapping[str, str], copy: Path) -> dict[str, str]:
        """The variables that are different in `copy`."""
        env = {name: self.in_text(value) for name, value in original.items() if not _STAYS.fullmatch(name)}
        if "PATH" in env:
            env["PATH"] = os.pathsep.join(self._with_copied_programs(env["PATH"].split(os.pathsep)))
        if "CARGO_TARGET_DIR" in env:
            env["CARGO_TARGET_DIR"] = str(copy / "target")
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [_PYTHON_PATH, env.get("PYTHONPATH")]))
        env[_MOVES] = json.dumps([*json.loads(original.get(_MOVES, "[]")), self._copies])
        return {name: value for name, value in env.items() if value != original.get(name)}

    def _with_copied_programs(self, folders: list[str]) -> Iterator[str]:
        """A script that was copied alone out of one of these folders goes before its original."""
        programs = {path: copy for path, copy in self._copies.items() if os.path.isfile(path)}
        for folder in folders:
            yield from {os.path.dirname(copy) for path, copy in programs.items() if os.path.dirname(path) == folder}
            yield folder

    def _for_a_shell(self, found: re.Match[str]) -> str:
        copy = self._spellings[found[0]]
        line = found.string[: found.start()].rpartition("\n")[2]
        is_quoted = re.search("[\"']", _QUOTED.sub("", line))
        return f'"{copy}"' if _NEEDS_QUOTES.search(copy) and not is_quoted else copy

    def _in_shebang(self, line: str) -> str:
        """The kernel ends an interpreter's path at the first space, and knows no quotes."""
        program, space, arguments = line[2:].strip(" ").partition(" ")
        if " " in self.in_text(program):
            return f'#!/usr/bin/env -S "{self.in_text(program)}"{space}{arguments}'
        return self.in_text(line)


def _spellings(path: str) -> Iterator[tuple[str, str]]:
    """Each with what has to follow the copy's path in its place."""
    for written in {path, path.replace(" ", "\\ ")}:
        yield written, ""
        below_home = written.removeprefix(f"{Path.home()}{os.sep}")
        if below_home != written:
            yield from ((f"{home}/{below_home}", "") for home in HOME_SPELLINGS)
            yield from ((f'{home}"/{below_home}', '"') for home in ("$HOME", "${HOME}"))

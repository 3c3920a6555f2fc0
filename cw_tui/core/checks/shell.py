"""A rough reading of shell text: which programs it starts, with which words, in which folder."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cw_tui.core.checks.tree import resolve

_LINE_LIMIT = 20_000
_OPERATORS = set("();|&")
_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "}", "fi", "done"}
# Words that only start the next program.
_WRAPPER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv|hatch) run|(?:npm|pnpm|yarn|bundle) exec"
    r"|env|exec|command|time|timeout|nice|xvfb-run|cross-env|npx|uvx|c8|nyc)(?: |$)"
)
_WRAPPER_OPTIONS_WITH_VALUE = {"--with", "--extra", "--group", "--python", "--package", "--project", "-u"}
_OWN_FOLDER = re.compile(r"\$\(dirname [^()]*\)|\$\{0%/\*\}")


@dataclass(frozen=True)
class Call:
    words: tuple[str, ...]
    folder: str

    @cached_property
    def program(self) -> str:
        """Its bare name: `python` for `.venv/bin/python3.12`."""
        return re.sub(r"(?<=python)[\d.]+$|\.(?:exe|cmd)$", "", self.words[0].rpartition("/")[2])

    @property
    def started(self) -> Call:
        """`pytest` for `python -m pytest`, and else the call itself."""
        module = self.words[self.words.index("-m") + 1 :] if self.is_a("python -m") else ()
        return Call(module, self.folder) if module else self

    def is_a(self, *names: str) -> bool:
        """A name is a program, with the words that must follow somewhere: `node --test`."""
        return any(
            program == self.program and set(needed) <= set(self.words) for program, *needed in map(str.split, names)
        )

    def option(self, *names: str) -> list[str]:
        """The values given to these options, as `-c x` or `--config=x`."""
        spaced = [value for name, value in zip(self.words, self.words[1:], strict=False) if name in names]
        return spaced + [word.partition("=")[2] for word in self.words if "=" in word and word.split("=")[0] in names]


def does_nothing(script: str) -> bool:
    """True for a placeholder such as `exit 0`."""
    return all(call.program in ("echo", "printf", "exit", "true", "false", ":", "set") for call in calls(script, ""))


def calls(text: str, folder: str) -> list[Call]:
    """`$(dirname "$0")` is given as the variable `$HERE`. A line that cannot be read is passed over."""
    found, outer = [], []
    for words, operator in _simple_commands(_OWN_FOLDER.sub("$HERE", text)):
        if words := _unwrapped(words):
            if words[0] not in ("cd", "pushd"):
                found.append(Call(tuple(words), folder))
            elif len(words) > 1 and "$" not in words[1]:
                folder = resolve(folder, words[1])
        for sign in operator:
            if sign == "(":
                outer.append(folder)
            elif sign == ")" and outer:
                folder = outer.pop()
    return found


def _simple_commands(text: str) -> Iterator[tuple[list[str], str]]:
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        reader = shlex.shlex(line[:_LINE_LIMIT], posix=True, punctuation_chars=True)
        reader.whitespace_split = True
        try:
            tokens = list(reader)
        except ValueError:
            continue
        words: list[str] = []
        for token in tokens:
            if token and set(token) <= _OPERATORS:
                yield words, token
                words = []
            else:
                words.append(token)
        yield words, ""


def _unwrapped(words: list[str]) -> list[str]:
    while words:
        if words[0] in _KEYWORDS or re.match(r"\w+=|-|\d+[smh]?$", words[0]):
            words = words[2 if words[0] in _WRAPPER_OPTIONS_WITH_VALUE else 1 :]
        elif wrapper := _WRAPPER.match(" ".join(words[:2])):
            words = words[len(wrapper[0].split()) :]
        else:
            break
    return words

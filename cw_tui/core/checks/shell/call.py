"""One program that a shell text starts, with its arguments and its folder."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from cw_tui.core.checks.tree import name_of, resolve

UNKNOWN = "$UNKNOWN"
"""Stands for whatever cannot be read. Any other word with a `$` is not fully known either."""
OUTPUT = "$OUTPUT"
"""Stands for what a program prints."""
TOP = "/\0"
"""Stands for the absolute path of the agent's folder."""
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")

# Programs that only start the next program.
_WRAPPER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run|(?:npm|pnpm|yarn|bundle) exec|hatch run"
    r"|env|exec|command(?! -[vV])|time|timeout|nice|nohup|stdbuf|xvfb-run|cross-env|npx|uvx|c8|nyc)(?: |$)"
)
# A variable, an option or a duration.
_WRAPPER_ARGUMENT = re.compile(r"\w+=|-|\d+[smh]?$")
_WRAPPER_OPTIONS_WITH_VALUE = {"--with", "--extra", "--group", "--python", "--package", "--project", "-u"}
_VERSION_OR_SUFFIX = re.compile(r"(?<=python)[\d.]+$|\.(?:exe|cmd)$")


@dataclass(frozen=True)
class ShellCall:
    words: tuple[str, ...]
    """Globs are not expanded. A variable with two possible values appears as `{a,b}`."""
    folder: str
    reads: tuple[str, ...] = ()
    """The files on its standard input."""
    writes: tuple[str, ...] = ()
    """The files that its output goes to."""
    input: str = ""
    """The text of its here-document."""
    is_captured: bool = False
    """Whether its output goes to a pipe, a file or a substitution."""
    is_condition: bool = False
    """Whether its exit code only chooses a branch."""

    @cached_property
    def program(self) -> str:
        """Its bare name: `python` for `.venv/bin/python3.12`."""
        return _VERSION_OR_SUFFIX.sub("", name_of(self.words[0]))

    @property
    def started(self) -> ShellCall:
        """`pytest` for `python -m pytest`. Any other call is returned as it is."""
        if self.is_a("python -m") and self.words_after("-m"):
            return ShellCall(self.words_after("-m"), self.folder)
        return self

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    def is_a(self, *names: str) -> bool:
        """A name is a program, perhaps with words that must follow it somewhere: `node --test`."""
        for name in names:
            if name.startswith(self.program):  # spares splitting most names
                program, *required_words = name.split()
                if program == self.program and set(required_words) <= set(self.words):
                    return True
        return False

    def option(self, *names: str) -> list[str]:
        """The values given to these options, as `-c x` or `--config=x`."""
        values = [value for name, value in zip(self.words, self.words[1:], strict=False) if name in names]
        for word in self.words:
            name, equals, value = word.partition("=")
            if equals and name in names:
                values.append(value)
        return values

    def words_after(self, word: str) -> tuple[str, ...]:
        """Empty if the call lacks the word."""
        if word not in self.words:
            return ()
        return self.words[self.words.index(word) + 1 :]

    def path(self, word: str) -> str:
        """The path that a word names, relative to the agent's folder."""
        return path_of(word, self.folder)


def path_of(word: str, folder: str) -> str:
    if word.startswith(TOP):
        return resolve("", word.replace(TOP, "").lstrip("/"))
    return resolve(folder, word.replace(TOP, UNKNOWN))


def without_wrappers(words: list[str]) -> list[str]:
    """`pytest` for `timeout 60 uv run pytest`."""
    start = 0
    while start < len(words):
        wrapper = _WRAPPER.match(" ".join(words[start : start + 2]))
        if words[start] in _WRAPPER_OPTIONS_WITH_VALUE:
            start += 2
        elif _WRAPPER_ARGUMENT.match(words[start]):
            start += 1
        elif wrapper:
            start += len(wrapper[0].split())
        else:
            break
    return words[start:]

"""One program that a shell text starts: with which words, in which folder."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from cw_tui.core.checks.tree import resolve

UNKNOWN = "$UNKNOWN"
"""Stands for whatever cannot be read. Any other word with a `$` is not fully known either."""
OUTPUT = "$OUTPUT"
"""Stands for what a program prints."""
TOP = "/\0"
"""Stands for the full path of the agent's folder."""
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")

# Words that only start the next program.
_WRAPPER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run|(?:npm|pnpm|yarn|bundle) exec|hatch run"
    r"|env|exec|command(?! -[vV])|time|timeout|nice|nohup|stdbuf|xvfb-run|cross-env|npx|uvx|c8|nyc)(?: |$)"
)
_WRAPPER_OPTIONS_WITH_VALUE = {"--with", "--extra", "--group", "--python", "--package", "--project", "-u"}


@dataclass(frozen=True)
class Call:
    words: tuple[str, ...]
    """A glob is left as it is. `{a,b}` is also how a variable with two possible values is given."""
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
        return re.sub(r"(?<=python)[\d.]+$|\.(?:exe|cmd)$", "", self.words[0].rpartition("/")[2])

    @property
    def started(self) -> Call:
        """`pytest` for `python -m pytest`, and else the call itself."""
        module = self.words[self.words.index("-m") + 1 :] if self.is_a("python -m") else ()
        return Call(module, self.folder) if module else self

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    def is_a(self, *names: str) -> bool:
        """A name is a program, with the words that must follow somewhere: `node --test`."""
        fitting = (name.split() for name in names if name.startswith(self.program))
        return any(program == self.program and set(needed) <= set(self.words) for program, *needed in fitting)

    def option(self, *names: str) -> list[str]:
        """The values given to these options, as `-c x` or `--config=x`."""
        spaced = [value for name, value in zip(self.words, self.words[1:], strict=False) if name in names]
        return spaced + [word.partition("=")[2] for word in self.words if "=" in word and word.split("=")[0] in names]

    def path(self, word: str) -> str:
        """From the agent's folder."""
        return path_of(word, self.folder)


def path_of(word: str, folder: str) -> str:
    if word.startswith(TOP):
        return resolve("", word.removeprefix(TOP).replace(TOP, "").lstrip("/"))
    return resolve(folder, word.replace(TOP, UNKNOWN))


def unwrapped(words: list[str]) -> list[str]:
    """`pytest` for `timeout 60 uv run pytest`."""
    start = 0
    while start < len(words):
        if words[start] in _WRAPPER_OPTIONS_WITH_VALUE:
            start += 2
        elif re.match(r"\w+=|-|\d+[smh]?$", words[start]):
            start += 1
        elif wrapper := _WRAPPER.match(" ".join(words[start : start + 2])):
            start += len(wrapper[0].split())
        else:
            break
    return words[start:]

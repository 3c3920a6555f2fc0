"""The command line of `go test`."""

from __future__ import annotations

import os
import re

_SWITCHES = frozenset({
    "a", "asan", "artifacts", "benchmem", "buildvcs", "c", "cover", "failfast", "fullpath", "h", "help", "i", "json",
    "linkshared", "modcacherw", "msan", "n", "race", "short", "trimpath", "v", "work", "x",
})  # fmt: skip
_NOT_A_TEST_RUN = ("bench", "c", "fuzz", "h", "help", "i", "list", "n")
_FOR_LISTING = ("C", "mod", "modfile", "overlay", "tags")


class GoArguments:
    def __init__(self, words: list[str]) -> None:
        end = _end_of_own_words(words)
        self._words = words[:end]
        self._for_the_tests = words[end:]
        self.flags, positional = _parse(self._words)
        self.packages = positional[1:]
        self.runs_tests = positional[:1] == ["test"] and self.flags.keys().isdisjoint(_NOT_A_TEST_RUN)
        for word in os.environ.get("GOFLAGS", "").split():
            name, _, value = word.lstrip("-").partition("=")
            self.flags.setdefault(name, value or "true")

    def is_on(self, switch: str) -> bool:
        return self.flags.get(switch, "false") not in ("false", "0")

    def selects(self, function: str) -> bool:
        """Whether `-run` lets that test function run."""
        pattern = self.flags.get("run", "").partition("/")[0]
        try:
            return re.search(pattern, function) is not None
        except re.error:
            return False

    def with_json(self, flags: list[str], package: str = "") -> list[str]:
        """`flags` come last, so they count. With `package`, that one is tested alone."""
        words = list(self._words)
        if package and package != "command-line-arguments" and self.packages:
            first = words.index(self.packages[0], words.index("test") + 1)
            words[first : first + len(self.packages)] = [package]
        return ["go", *words, "-json", *flags, *self._for_the_tests]

    def list_command(self, template: str) -> list[str]:
        flags = [f"-{name}={self.flags[name]}" for name in _FOR_LISTING if name in self.flags]
        return ["go", "list", *flags, "-e", "-find", "-f", template, *self.packages]


def _end_of_own_words(words: list[str]) -> int:
    """The rest goes to the test program."""
    for index, word in enumerate(words):
        if word in ("-args", "--args", "--"):
            return index
    return len(words)


def _parse(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The flags with their values, and the other words."""
    flags = {}
    positional = []
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        if not word.startswith("-"):
            positional.append(word)
            continue
        name, equals, value = re.sub(r"^--?(?:test\.)?", "", word).partition("=")
        needs_value = not equals and name not in _SWITCHES
        if needs_value and waiting and not waiting[0].startswith("-"):
            flags[name] = waiting.pop(0)
        else:
            flags[name] = value or "true"
    return flags, positional

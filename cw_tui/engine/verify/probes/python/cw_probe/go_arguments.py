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


class Arguments:
    def __init__(self, words: list[str]) -> None:
        self.flags: dict[str, str] = {}
        end = next((place for place, word in enumerate(words) if word in ("-args", "--args", "--")), len(words))
        self._for_the_tests = words[end:]
        self._words = words[:end]
        others = self._read(self._words)
        self.packages = others[1:]
        self.runs_tests = others[:1] == ["test"] and not any(name in self.flags for name in _NOT_A_TEST_RUN)
        for word in os.environ.get("GOFLAGS", "").split():
            name, _, value = word.lstrip("-").partition("=")
            self.flags.setdefault(name, value or "true")

    def _read(self, words: list[str]) -> list[str]:
        """Returns the words that are no flags."""
        others: list[str] = []
        waiting = list(words)
        while waiting:
            word = waiting.pop(0)
            if not word.startswith("-"):
                others.append(word)
                continue
            name, has_value, value = re.sub(r"^--?(?:test\.)?", "", word).partition("=")
            takes_next = not has_value and name not in _SWITCHES and bool(waiting) and not waiting[0].startswith("-")
            self.flags[name] = waiting.pop(0) if takes_next else value or "true"
        return others

    def is_on(self, switch: str) -> bool:
        return self.flags.get(switch, "false") not in ("false", "0")

    def selects(self, function: str) -> bool:
        try:
            return re.search(self.flags.get("run", "").partition("/")[0], function) is not None
        except re.error:
            return False

    def with_json(self, flags: list[str], package: str = "") -> list[str]:
        """`flags` come last, so they count. With `package`, that one is tested alone."""
        words = self._words
        if package and package != "command-line-arguments" and self.packages:
            first = words.index(self.packages[0], words.index("test") + 1)
            words = [*words[:first], package, *words[first + len(self.packages) :]]
        return ["go", *words, "-json", *flags, *self._for_the_tests]

    def listing(self, form: str) -> list[str]:
        flags = [f"-{name}={self.flags[name]}" for name in _FOR_LISTING if name in self.flags]
        return ["go", "list", *flags, "-e", "-find", "-f", form, *self.packages]

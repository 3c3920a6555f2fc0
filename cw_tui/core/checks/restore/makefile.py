"""Telling a Makefile's check from its build, and putting back the check alone."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal

from cw_tui.core.checks.discover.names import builds, checks

_VARIABLE = re.compile(r"\s*(?:override\s+)?([\w.-]+)\s*(?::{1,3}|[?+!])?=(.*)", re.DOTALL)
_RULE = re.compile(r"([^:=\t][^:=]*)::?([^;\n]*)(?:;(.*))?", re.DOTALL)
_DIRECTIVE = re.compile(r"\s*(?:export|unexport|-?include|if(?:n?eq|n?def)|else|endif|define|vpath)\b")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}:]")
_FUNCTION = re.compile(r"\$[({](?:shell|wildcard|foreach|call|eval)\b|\$[<^@*]")
# Variables and targets that change how every recipe runs.
_SPECIAL = re.compile(r"SHELL|PATH|(?:GNU)?MAKEFLAGS|\.(?!PHONY$)[A-Z_]+")
# What a build gains when the code grows.
_BUILD_INPUT = re.compile(r"[\w./$(){}-]+\.(?:c|cc|cpp|h|hpp|o|a)|-[lLI]\S+|-pthread")


@dataclass
class Statement:
    kind: Literal["variable", "rule", "directive"]
    names: tuple[str, ...]
    text: str
    value: str = ""
    """A variable's value, or a rule's prerequisites."""
    recipe: list[str] = field(default_factory=list)


def statements(text: str) -> list[Statement]:
    found: list[Statement] = []
    defining = False
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        if defining or (line.startswith("\t") and found):
            found[-1].text += f"\n{line}"
            # A recipe goes on after a conditional.
            next((rule for rule in reversed(found) if rule.kind == "rule"), found[-1]).recipe.append(line.strip())
            defining = defining and line.strip() != "endef"
        elif line.strip() and not line.lstrip().startswith("#"):
            found.append(_statement(line))
            defining = line.startswith("define ")
    return found


def _statement(line: str) -> Statement:
    if variable := _VARIABLE.fullmatch(line):
        return Statement("variable", (variable[1],), line, variable[2].partition("#")[0].strip())
    if not _DIRECTIVE.match(line) and (rule := _RULE.fullmatch(line)):
        return Statement("rule", tuple(rule[1].split()), line, rule[2].partition("#")[0], [rule[3]] if rule[3] else [])
    return Statement("directive", (line.strip(),), line)


class Makefile:
    def __init__(self, text: str) -> None:
        self._statements = statements(text)
        self._variables = {each.names[0]: each.value for each in self._statements if each.kind == "variable"}

    @property
    def includes(self) -> list[str]:
        lines = (each.text.split() for each in self._statements if each.kind == "directive")
        return [name for words in lines if words[0].lstrip("-") == "include" for name in words[1:]]

    @property
    def default_goal(self) -> str:
        targets = (each.names[0] for each in self._statements if each.kind == "rule" and each.names)
        return self._variables.get(".DEFAULT_GOAL") or next((name for name in targets if name[0] != "."), "all")

    def check(self, goal: str) -> tuple[set[str], list[str]]:
        """The names of the targets and variables that make up a goal's check, and its recipes as shell lines."""
        names: set[str] = set()
        lines: list[str] = []
        unvisited = [goal]
        while unvisited:
            name = unvisited.pop()
            if name in names or not (rules := self._rules(name)):
                continue
            names.add(name)
            for rule in rules:
                lines += (self.expanded(line).lstrip("@+- ") for line in rule.recipe)
                names |= self._variables_in("\n".join(rule.recipe))
                needs = [target for target in self.expanded(rule.value).split() if self._is_check(target)]
                names |= self._variables_in(rule.value) if needs else set()
                unvisited += needs
        return names, lines

    def hides_commands(self, goal: str) -> bool:
        """Whether a goal may run more than `check` gives: through make's functions, a pattern rule or a build."""
        names, lines = self.check(goal)
        needs = (self.expanded(rule.value) for name in names for rule in self._rules(name))
        has_functions = any(_FUNCTION.search(line) for line in lines)
        return has_functions or any(target not in names for targets in needs for target in targets.split())

    def _rules(self, target: str) -> list[Statement]:
        return [each for each in self._statements if each.kind == "rule" and target in each.names]

    def _is_check(self, target: str) -> bool:
        recipe = " ".join(line for rule in self._rules(target) for line in rule.recipe)
        makes_a_file = re.search(r"[./]", target) or re.search(r"\$@| -o ", recipe)
        return checks(target) or not (makes_a_file or builds(target))

    def _variables_in(self, text: str) -> set[str]:
        names: set[str] = set()
        while new := set(_REFERENCE.findall(text)) - names:
            names |= new
            text = " ".join(self._variables.get(name, "") for name in new)
        return names

    def expanded(self, text: str) -> str:
        values = {"MAKE": "make", "CURDIR": ".", **self._variables}
        for _ in range(4):
            text = re.sub(r"\$[({]([\w.-]+)[)}]", lambda found: values.get(found[1], f"${found[1]}"), text)[:20_000]
        return text.replace("$$", "$")


def with_old_check(old_text: str, new_text: str, guarded: Collection[str]) -> str:
    """The old Makefile with the new one's build. It is `new_text` itself if the check is the same in both."""

    def is_guarded(statement: Statement) -> bool:
        return statement.kind == "directive" or any(
            name in guarded or _SPECIAL.fullmatch(name) for name in statement.names
        )

    old, new = _keyed(statements(old_text)), _keyed(statements(new_text))
    taken = {
        key: statement
        for key, statement in new.items()
        if not is_guarded(statement) or _only_adds_inputs(old.get(key), statement)
    }
    old_check, new_check = ([key for key in side if is_guarded(side[key])] for side in (old, new))
    if len(taken) == len(new) and old_check == [key for key in new_check if key in old]:
        return new_text
    places = {key: number for number, key in enumerate(old) if key in new or is_guarded(old[key])}
    previous = -1
    for key in new:
        if key in old:
            previous = places[key]
        elif key in taken:
            # A new rule goes last, where it cannot become the default goal.
            places[key] = len(old) if new[key].kind == "rule" else previous
    return "".join(f"{(taken.get(key) or old[key]).text}\n" for key in sorted(places, key=places.__getitem__))


def _keyed(found: Iterable[Statement]) -> dict[tuple[object, ...], Statement]:
    seen: Counter[tuple[object, ...]] = Counter()
    keyed: dict[tuple[object, ...], Statement] = {}
    for statement in found:
        seen[key := (statement.kind, statement.names)] += 1
        keyed[(*key, seen[key])] = statement
    return keyed


def _only_adds_inputs(old: Statement | None, new: Statement) -> bool:
    if old is None:
        return "+=" in new.text and new.kind == "variable" and all(map(_BUILD_INPUT.fullmatch, new.value.split()))
    before, after = old.text.split(), new.text.split()
    return before == after or all(
        change == "equal" or (change == "insert" and all(map(_BUILD_INPUT.fullmatch, after[start:end])))
        for change, _, _, start, end in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    )

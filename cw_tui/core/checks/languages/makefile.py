"""Reading a Makefile, and telling its check from its build."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cw_tui.core.checks.file_names import has_build_name, has_check_name

_VARIABLE = re.compile(r"\s*(?:override\s+)?(?P<name>[\w.-]+)\s*(?::{1,3}|[?+!])?=(?P<value>.*)", re.DOTALL)
_RULE = re.compile(r"(?P<targets>[^:=\t][^:=]*)::?(?P<prerequisites>[^;\n]*)(?:;(?P<recipe>.*))?", re.DOTALL)
_DIRECTIVE = re.compile(r"\s*(?:export|unexport|-?include|if(?:n?eq|n?def)|else|endif|define|vpath)\b")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}:]")
_PLAIN_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_FUNCTION_OR_AUTOMATIC_VARIABLE = re.compile(r"\$[({](?:shell|wildcard|foreach|call|eval)\b|\$[<^@*]")
_MAX_EXPANSION_DEPTH = 4
_MAX_EXPANDED_CHARACTERS = 20_000


@dataclass
class Statement:
    kind: Literal["variable", "rule", "directive"]
    names: tuple[str, ...]
    text: str
    value: str = ""
    """A variable's value, or a rule's prerequisites."""
    recipe: list[str] = field(default_factory=list)


class GoalCheck(NamedTuple):
    """The part of a Makefile that a goal runs as a check, without what it builds first."""

    names: set[str]
    """Its targets and variables."""
    lines: list[str]
    """Its recipes, as lines of shell."""


def join_continued_lines(text: str) -> str:
    return re.sub(r"\\\r?\n", " ", text)


def writes_a_file(recipe: str) -> bool:
    return re.search(r"\$@| -o ", recipe) is not None


def read_statements(text: str) -> list[Statement]:
    found: list[Statement] = []
    is_in_define = False
    for line in join_continued_lines(text).splitlines():
        stripped = line.strip()
        is_recipe = line.startswith("\t") and found
        if is_in_define or is_recipe:
            found[-1].text += f"\n{line}"
            _recipe_owner(found).recipe.append(stripped)
            if stripped == "endef":
                is_in_define = False
        elif stripped and not stripped.startswith("#"):
            found.append(_statement(line))
            is_in_define = line.startswith("define ")
    return found


def _recipe_owner(found: list[Statement]) -> Statement:
    """The last rule, since a recipe continues after a conditional."""
    for statement in reversed(found):
        if statement.kind == "rule":
            return statement
    return found[-1]


def _statement(line: str) -> Statement:
    variable = _VARIABLE.fullmatch(line)
    if variable:
        return Statement("variable", (variable["name"],), line, _without_comment(variable["value"]).strip())
    rule = _RULE.fullmatch(line)
    if rule and not _DIRECTIVE.match(line):
        recipe = [rule["recipe"]] if rule["recipe"] else []
        return Statement("rule", tuple(rule["targets"].split()), line, _without_comment(rule["prerequisites"]), recipe)
    return Statement("directive", (line.strip(),), line)


def _without_comment(text: str) -> str:
    return text.partition("#")[0]


class Makefile:
    def __init__(self, text: str) -> None:
        found = read_statements(text)
        self._rules = [statement for statement in found if statement.kind == "rule"]
        self._directives = [statement for statement in found if statement.kind == "directive"]
        self._variables = {statement.names[0]: statement.value for statement in found if statement.kind == "variable"}

    @property
    def includes(self) -> list[str]:
        files = []
        for directive in self._directives:
            keyword, *arguments = directive.text.split()
            if keyword.lstrip("-") == "include":
                files += arguments
        return files

    @property
    def default_goal(self) -> str:
        if self._variables.get(".DEFAULT_GOAL"):
            return self._variables[".DEFAULT_GOAL"]
        for rule in self._rules:
            if rule.names and not rule.names[0].startswith("."):
                return rule.names[0]
        return "all"

    def check_of(self, goal: str) -> GoalCheck:
        check = GoalCheck(set(), [])
        unvisited = [goal]
        while unvisited:
            target = unvisited.pop()
            if target in check.names:
                continue
            for rule in self._rules_for(target):
                check.names.add(target)
                check.names.update(self._variables_in("\n".join(rule.recipe)))
                check.lines.extend(self.expand(line).lstrip("@+- ") for line in rule.recipe)
                prerequisites = [name for name in self._prerequisites(rule) if self._is_check(name)]
                if prerequisites:
                    check.names.update(self._variables_in(rule.value))
                unvisited += prerequisites
        return check

    def may_run_more_than(self, check: GoalCheck) -> bool:
        """It may through make's functions, a pattern rule or a build."""
        if any(map(_FUNCTION_OR_AUTOMATIC_VARIABLE.search, check.lines)):
            return True
        rules = (rule for name in check.names for rule in self._rules_for(name))
        return any(not check.names.issuperset(self._prerequisites(rule)) for rule in rules)

    def expand(self, text: str) -> str:
        """A variable that the Makefile does not set becomes a shell variable."""
        values = {"MAKE": "make", "CURDIR": ".", **self._variables}

        def value_of(reference: re.Match[str]) -> str:
            return values.get(reference[1], f"${reference[1]}")

        for _ in range(_MAX_EXPANSION_DEPTH):
            text = _PLAIN_REFERENCE.sub(value_of, text)[:_MAX_EXPANDED_CHARACTERS]
        return text.replace("$$", "$")

    def _rules_for(self, target: str) -> list[Statement]:
        return [rule for rule in self._rules if target in rule.names]

    def _prerequisites(self, rule: Statement) -> list[str]:
        return self.expand(rule.value).split()

    def _is_check(self, target: str) -> bool:
        if has_check_name(target):
            return True
        recipe = " ".join(line for rule in self._rules_for(target) for line in rule.recipe)
        is_file_name = "." in target or "/" in target
        return not (is_file_name or writes_a_file(recipe) or has_build_name(target))

    def _variables_in(self, text: str) -> set[str]:
        """With those that their values refer to."""
        names: set[str] = set()
        while new := set(_REFERENCE.findall(text)) - names:
            names |= new
            text = " ".join(self._variables.get(name, "") for name in new)
        return names

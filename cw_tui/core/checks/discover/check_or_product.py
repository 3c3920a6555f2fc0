"""Telling a check from the program that it checks, by what a script does."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from enum import IntEnum, auto

from tree_sitter import Node

from cw_tui.core.checks.discover import programs
from cw_tui.core.checks.discover.call import Call
from cw_tui.core.checks.discover.shell import calls
from cw_tui.core.checks.discover.steps import is_linter
from cw_tui.core.checks.tree import Tree
from cw_tui.core.syntax.parsing import Grammar, descendants, grammar_of, parse, text_of

_STARTS_PROGRAMS = re.compile(
    r"\b(?:subprocess|runpy|pexpect|os\.(?:system|popen|exec|spawn)\w*|child_process|execa|zx|os/exec|Open3"
    r"|Bun\.spawn\w*|Deno\.Command)\b|\bsystem ?\("
)
_READS_OUTPUT = re.compile(
    r"\.stdout\b|\b(?:check_output|getoutput|popen|communicate)\b|\.(?:toString|trim)\(|encoding:"
)
_COMPARES = re.compile(r"[=!]=|\bassert\b|\b(?:not in|includes)\b")
_FAILS = re.compile(r"\b(?:assert|raise|throw|abort|die|panic|exitCode|[eE]xit|quit)\b")
_ASSERTING_CALL = re.compile(r"(?:self\.)?assert|expect$")
_CALLS = ("call", "call_expression")
_VALUES = ("integer", "float", "number", "string", "list", "array", "tuple", "dictionary", "object", "true", "false")
_DEEPEST = 3
_LONGEST_PROGRAM = 100_000


class Judging(IntEnum):
    """How plainly a script is a check."""

    NOTHING = auto()
    POSSIBLY = auto()
    """It runs other commands, or can fail on a comparison. So does much product code."""
    LIKELY = auto()
    """It fails unless files or the project's functions give what it expects."""
    CERTAINLY = auto()
    """It runs tests or linters, or compares what a program of the project prints."""


def is_shell(path: str, text: str) -> bool:
    return grammar_of(path) == "bash" or re.match(r"\ufeff?#!.*sh\b", text) is not None


def acts_when_run(path: str, text: str) -> bool:
    """Not so a module that only defines things, as a plugin or a page does that a framework finds by itself."""
    if text.startswith("#!") or is_shell(path, text):
        return True
    grammar = grammar_of(path)
    if not grammar or len(text) > _LONGEST_PROGRAM:
        return False
    statements = parse(grammar, text).named_children
    exports = any(text_of(each).startswith(("export", "module.exports")) for each in statements)
    return not exports and any(map(_acts, statements))


def _acts(statement: Node) -> bool:
    if statement.type == "expression_statement":
        return any(part.type in (*_CALLS, "await_expression") for part in statement.named_children)
    return statement.type.startswith(("if_", "for_", "while_", "with_", "try_", "assert_"))


def starts_programs(text: str) -> bool:
    return _STARTS_PROGRAMS.search(text) is not None


def compares_output(text: str) -> bool:
    """Of a program in another language than shell that starts programs."""
    return bool(_READS_OUTPUT.search(text) and _COMPARES.search(text))


class Judge:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[tuple[str, str], Judging] = {}

    def of(self, path: str, folder: str = "", depth: int = 0) -> Judging:
        """`folder` is where the script starts."""
        if (path, folder) not in self._known:
            self._known[path, folder] = Judging.NOTHING  # for a script that calls itself
            text = self._tree.text(path)
            is_plain_commands = not grammar_of(path) and "." not in path.rpartition("/")[2] and text[:2] != "#!"
            if is_shell(path, text) or is_plain_commands:
                self._known[path, folder] = self._shell(path, folder, depth)
            else:
                self._known[path, folder] = _program(path, text)
        return self._known[path, folder]

    def _shell(self, path: str, folder: str, depth: int) -> Judging:
        def sourced(call: Call) -> str:
            return "\n".join(map(self._tree.text, self._own_files(call, path)))

        found = calls(self._tree.text(path), folder, path, ["$ARGUMENT"] * 9, sourced)
        level, has_output = Judging.NOTHING, False
        for call in found:
            own = self._own_files(call, path)
            if _runs_checks(call) or (has_output and programs.compares_results(call)):
                return Judging.CERTAINLY
            has_output |= bool(own) and call.is_captured
            if _asserts(call):
                level = max(level, Judging.LIKELY)
            elif not call.is_a(*programs.BUILTINS):
                level = max(level, Judging.POSSIBLY)
            for file in own if depth < _DEEPEST and not call.is_captured else ():
                level = max(level, self.of(file, call.folder, depth + 1))
        return level

    def _own_files(self, call: Call, script: str) -> list[str]:
        word = programs.executed(call, self._tree)
        paths = programs.files(programs.script_path(word, call, self._tree, script), self._tree) if word else []
        return [path for path in paths if path in self._tree]


def _runs_checks(call: Call) -> bool:
    tools = (*programs.SCRIPT_RUNNERS, "make", "cargo", "go")
    return is_linter(call) or call.started.is_a(*programs.RUNNERS, *(f"{tool} test" for tool in tools))


def _asserts(call: Call) -> bool:
    """A comparison that is there only for its exit code, and is not about the script's own arguments."""
    is_silent = call.is_a("test", "cmp", "diff") or any(re.match(r"-[a-zA-Z]*q", word) for word in call.words)
    if not (is_silent and programs.compares_results(call)) or call.is_condition or call.is_captured:
        return False
    return not any("$ARGUMENT" in word for word in call.words)


def _program(path: str, text: str) -> Judging:
    can_fail = _FAILS.search(text) is not None
    grammar = grammar_of(path) or _grammar_in_first_line(text)
    if grammar and len(text) <= _LONGEST_PROGRAM and _checks_imported_code(parse(grammar, text)):
        return Judging.LIKELY
    if starts_programs(text) or (can_fail and re.search(rf"{_COMPARES.pattern}|\bif\b|[<>]", text)):
        return Judging.POSSIBLY
    return Judging.NOTHING


def _grammar_in_first_line(text: str) -> Grammar | None:
    if re.match(r"#!.*python", text):
        return "python"
    return "javascript" if re.match(r"#!.*node", text) else None


def _checks_imported_code(root: Node) -> bool:
    """As in `assert total(100, 20) == 120`: it calls what it imports with fixed values, and compares the result."""
    imported = set(_imported_names(root))
    for node in filter(_is_a_comparison, descendants(root)):
        for call in _operands(node):
            callee = re.match(r"[\w$]*", text_of(call.child_by_field_name("function")))
            arguments = call.child_by_field_name("arguments")
            if call.type in _CALLS and callee and callee[0] in imported and arguments and _are_fixed(arguments):
                return True
    return False


def _is_a_comparison(node: Node) -> bool:
    if node.type in _CALLS:
        return _ASSERTING_CALL.match(text_of(node.child_by_field_name("function"))) is not None
    return node.type == "assert_statement" or any(child.type in ("==", "!=", "===", "!==") for child in node.children)


def _operands(comparison: Node) -> list[Node]:
    return (comparison.child_by_field_name("arguments") or comparison).named_children


def _are_fixed(arguments: Node) -> bool:
    """One text alone is more often a key, as in `settings.get("mode") == "fast"`."""
    kinds = [argument.type for argument in arguments.named_children]
    return bool(kinds) and kinds != ["string"] and all(kind in _VALUES for kind in kinds)


def _imported_names(root: Node) -> Iterator[str]:
    """Less those of Python's own library, and of JavaScript's packages."""
    for statement in root.named_children:
        text = text_of(statement)
        is_python = statement.type == "import_from_statement" or re.fullmatch(r"import [\w., ]+", text)
        is_local = re.search(r"""(?:\bfrom |\brequire\(|\bimport\()["']\.""", text[:500])
        words = re.findall(r"[\w$]+", text[:500])
        if is_python and not (words[0] == "from" and words[1] in sys.stdlib_module_names):
            yield from (word for word in words if word not in sys.stdlib_module_names)
        elif is_local:
            yield from words

"""What a script does, as far as its text shows. `checks.shell` reads shell scripts more closely."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from tree_sitter import Node

from cw_tui.core.syntax.parsing import Grammar, descendants, field_text, grammar_of, parse, text_of

_MAX_CHARACTERS = 100_000
_MAX_IMPORT_CHARACTERS = 500
_STARTS_PROGRAMS = re.compile(
    r"\b(?:subprocess|runpy|pexpect|os\.(?:system|popen|exec|spawn)\w*|child_process|execa|zx|os/exec|Open3"
    r"|Bun\.spawn\w*|Deno\.Command)\b|\bsystem ?\("
)
_READS_OUTPUT = re.compile(
    r"\.stdout\b|\b(?:check_output|getoutput|popen|communicate)\b|\.(?:toString|trim)\(|encoding:"
)
_COMPARES = re.compile(r"[=!]=|\bassert\b|\b(?:not in|includes)\b")
_HAS_CONDITION = re.compile(rf"{_COMPARES.pattern}|\bif\b|[<>]")
_FAILS = re.compile(r"\b(?:assert|raise|throw|abort|die|panic|exitCode|[eE]xit|quit)\b")
_ASSERTING_CALL = re.compile(r"(?:self\.)?assert|expect$")
_RELATIVE_JS_IMPORT = re.compile(r"""(?:\bfrom |\brequire\(|\bimport\()["']\.""")
_CALLS = ("call", "call_expression")
_EQUALITY_OPERATORS = ("==", "!=", "===", "!==")
_LITERALS = ("integer", "float", "number", "string", "list", "array", "tuple", "dictionary", "object", "true", "false")


def is_shell(path: str, text: str) -> bool:
    return grammar_of(path) == "bash" or re.match(r"\ufeff?#!.*sh\b", text) is not None


def acts_when_run(path: str, text: str) -> bool:
    """False for a module that only defines things, such as a plugin or a page that a framework finds by itself."""
    if text.startswith("#!") or is_shell(path, text):
        return True
    grammar = grammar_of(path)
    if not grammar or len(text) > _MAX_CHARACTERS:
        return False
    statements = parse(grammar, text).named_children
    has_exports = any(text_of(statement).startswith(("export", "module.exports")) for statement in statements)
    return not has_exports and any(map(_is_action, statements))


def _is_action(statement: Node) -> bool:
    if statement.type == "expression_statement":
        return any(part.type in (*_CALLS, "await_expression") for part in statement.named_children)
    return statement.type.startswith(("if_", "for_", "while_", "with_", "try_", "assert_"))


def starts_programs(text: str) -> bool:
    return _STARTS_PROGRAMS.search(text) is not None


def compares_output(text: str) -> bool:
    """Whether a script that starts programs compares what they print."""
    return bool(_READS_OUTPUT.search(text) and _COMPARES.search(text))


def can_fail_on_a_condition(text: str) -> bool:
    return bool(_FAILS.search(text) and _HAS_CONDITION.search(text))


def checks_imported_code(path: str, text: str) -> bool:
    """As `assert total(100, 20) == 120` does: it calls what it imports with fixed values, and compares the result."""
    grammar = grammar_of(path) or _grammar_of_shebang(text)
    if not grammar or len(text) > _MAX_CHARACTERS:
        return False
    root = parse(grammar, text)
    imported = set(_imported_project_names(root))
    comparisons = filter(_is_comparison, descendants(root))
    operands = (operand for comparison in comparisons for operand in _operands(comparison))
    return any(_is_fixed_call(operand, imported) for operand in operands)


def _grammar_of_shebang(text: str) -> Grammar | None:
    if re.match(r"#!.*python", text):
        return "python"
    if re.match(r"#!.*node", text):
        return "javascript"
    return None


def _is_comparison(node: Node) -> bool:
    if node.type in _CALLS:
        return _ASSERTING_CALL.match(field_text(node, "function")) is not None
    return node.type == "assert_statement" or any(child.type in _EQUALITY_OPERATORS for child in node.children)


def _operands(comparison: Node) -> list[Node]:
    arguments = comparison.child_by_field_name("arguments")
    return (arguments or comparison).named_children


def _is_fixed_call(node: Node, imported: set[str]) -> bool:
    """Whether it calls something imported, with literals as its only arguments."""
    arguments = node.child_by_field_name("arguments")
    if node.type not in _CALLS or not arguments:
        return False
    first_name = re.split(r"[^\w$]", field_text(node, "function"), maxsplit=1)[0]
    kinds = [argument.type for argument in arguments.named_children]
    # One string alone is more often a key, as in `settings.get("mode") == "fast"`.
    if kinds in ([], ["string"]):
        return False
    return first_name in imported and all(kind in _LITERALS for kind in kinds)


def _imported_project_names(root: Node) -> Iterator[str]:
    """The words of the imports, without those of Python's standard library and of JavaScript's packages."""
    for statement in root.named_children:
        text = text_of(statement)
        start = text[:_MAX_IMPORT_CHARACTERS]
        words = re.findall(r"[\w$]+", start)
        is_python_import = statement.type == "import_from_statement" or re.fullmatch(r"import [\w., ]+", text)
        if is_python_import and not _is_from_standard_library(words):
            yield from (word for word in words if word not in sys.stdlib_module_names)
        elif _RELATIVE_JS_IMPORT.search(start):
            yield from words


def _is_from_standard_library(words: list[str]) -> bool:
    return words[0] == "from" and words[1] in sys.stdlib_module_names

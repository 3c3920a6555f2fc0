"""Expanding variables, quotes and substitutions, as far as that is possible without running anything."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import islice, product

from tree_sitter import Node

from cw_tui.core.checks.shell.call import UNKNOWN
from cw_tui.core.syntax.parsing import text_of

_MAX_WORDS = 200
_MAX_CHARACTERS = 20_000
_VARIABLE = re.compile(
    r"\$\{?(?P<name>\w+|[@*?])(?:\[[@*0]\])?(?P<operator>:?[-=?]|%%?)?(?P<operand>.*?)\}?", re.DOTALL
)
_DEFAULT_OPERATORS = ("-", ":-", "=", ":=")
_SUFFIX_OPERATORS = ("%", "%%")


class Expansion:
    def __init__(self, output_of: Callable[[Node], list[str]]) -> None:
        """`output_of` gives the words that a command substitution prints."""
        self._output_of = output_of
        self.variables: dict[str, list[str]] = {}

    @property
    def arguments(self) -> list[str]:
        return self.variables["@"]

    def set_arguments(self, arguments: list[str]) -> None:
        self.variables["@"] = arguments
        self.variables["*"] = arguments
        for number in range(1, 10):
            self.variables[str(number)] = arguments[number - 1 : number]

    def assign(self, name: str, value: list[str], *, is_certain: bool) -> None:
        """After an assignment in a branch, the earlier value is possible too."""
        earlier = self.variables.get(name, [])
        if is_certain or not any(earlier) or earlier == value:
            self.variables[name] = value
            return
        both = [*earlier, *value]
        are_two_words = len(both) == 2 and not re.search(r"\s", "".join(both))
        self.variables[name] = _bounded([one_of(both)]) if are_two_words else [UNKNOWN]

    def append(self, name: str, value: list[str]) -> None:
        earlier = self.variables.get(name, [])
        self.variables[name] = list(dict.fromkeys([*earlier, *value]))

    def words(self, nodes: Iterable[Node]) -> list[str]:
        return [word for node in nodes for word in self.value(node, split=True)]

    def value(self, node: Node, *, split: bool = False) -> list[str]:
        """With `split`, what an unquoted variable or substitution gives is split at white space."""
        text = text_of(node)
        match node.type:
            case "raw_string" | "ansi_c_string":
                return [text.removeprefix("$")[1:-1]]
            case "string_content":
                return [re.sub(r'\\([$`"\\])', r"\1", text)]
            case "string":
                return self._string(node)
            case "concatenation":
                return _concatenated(self.value(part) for part in node.children)
            case "simple_expansion" | "expansion":
                return _fields(self._variable(node), split)
            case "command_substitution":
                return _fields(self._output_of(node), split)
            case "process_substitution":
                self._output_of(node)
                return ["-"]
        if node.named_children:
            return _bounded(self.words(node.named_children))
        return [re.sub(r"\\(.)", r"\1", text)]

    def _string(self, node: Node) -> list[str]:
        """The parser leaves line breaks out of a string's parts, so the gaps between them are copied."""
        source = node.text or b""
        parts: list[list[str]] = []
        position = 1  # after the opening quote
        for part in node.named_children:
            gap = source[position : part.start_byte - node.start_byte].decode(errors="replace")
            if part.type != "string_content":
                gap += _leading_space(text_of(part))
            parts.append([gap])
            parts.append(self.value(part))
            position = part.end_byte - node.start_byte
        is_empty_list = parts == [[""], []]  # as "$@" is without arguments
        return [] if is_empty_list else _concatenated(parts)

    def _variable(self, node: Node) -> list[str]:
        # This comes first, since a substitution in it starts programs even where the variable cannot be read.
        operand_parts = [self.value(child) for child in node.named_children[1:]]
        reference = _VARIABLE.fullmatch(text_of(node).strip())
        if not reference:
            return [UNKNOWN]
        name, operator, operand = reference.group("name", "operator", "operand")
        if operand and not operator:
            return [UNKNOWN]
        value = self.variables.get(name)
        if operator in _DEFAULT_OPERATORS and not value:
            return _concatenated(operand_parts) if operand_parts else []
        if value is None:
            return [f"${name}"]
        if operator in _SUFFIX_OPERATORS:
            return [_without_suffix(word, operand) for word in value]
        return value


def one_of(words: list[str]) -> str:
    """A word that stands for any of these."""
    if not words:
        return UNKNOWN
    if len(words) == 1:
        return words[0]
    return "{" + ",".join(words) + "}"


def _leading_space(text: str) -> str:
    return text.removesuffix(text.lstrip())


def _without_suffix(word: str, suffix: str) -> str:
    if suffix in ("/*", ".*"):
        return word.rpartition(suffix[0])[0] or UNKNOWN
    if re.search(r"[*?\[$]", suffix):
        return UNKNOWN
    return word.removesuffix(suffix)


def _fields(words: list[str], split: bool) -> list[str]:
    if not split:
        return words
    return _bounded([field for word in words for field in word.split()])


def _concatenated(parts: Iterable[list[str]]) -> list[str]:
    """Each way to join one word of every part."""
    combinations = product(*(part or [""] for part in parts))
    return _bounded(["".join(words) for words in islice(combinations, _MAX_WORDS + 1)])


def _bounded(words: list[str]) -> list[str]:
    is_too_much = len(words) > _MAX_WORDS or sum(map(len, words)) > _MAX_CHARACTERS
    return [UNKNOWN] if is_too_much else words

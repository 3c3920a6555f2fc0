"""What the words of a shell text come to, as far as can be told without running it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import islice, product

from tree_sitter import Node

from cw_tui.core.checks.discover.call import UNKNOWN
from cw_tui.core.syntax.parsing import text_of

_MOST_WORDS = 200
_LONGEST_WORD = 20_000
_VARIABLE = re.compile(
    r"\$\{?(?P<name>\w+|[@*?])(?:\[[@*0]\])?(?P<operator>:?[-=?]|%%?)?(?P<operand>.*?)\}?", re.DOTALL
)


class Expansion:
    def __init__(self, output_of: Callable[[Node], list[str]]) -> None:
        """`output_of` runs a command substitution."""
        self._output_of = output_of
        self.variables: dict[str, list[str]] = {}

    def set_arguments(self, arguments: list[str]) -> None:
        self.variables["@"] = self.variables["*"] = arguments
        for number in range(1, 10):
            self.variables[str(number)] = arguments[number - 1 : number]

    def assign(self, name: str, value: list[str], *, is_certain: bool) -> None:
        """After an assignment in a branch, the earlier value is possible too."""
        earlier = self.variables.get(name)
        if is_certain or not earlier or not any(earlier) or earlier == value:
            self.variables[name] = value
            return
        both = [*earlier, *value]
        are_single_words = len(both) == 2 and not re.search(r"\s", "".join(both))
        self.variables[name] = _bounded([f"{{{','.join(both)}}}"]) if are_single_words else [UNKNOWN]

    def words(self, nodes: Iterable[Node]) -> list[str]:
        return [word for node in nodes for word in self.value(node, splits=True)]

    def value(self, node: Node, *, splits: bool = False) -> list[str]:
        text = text_of(node)
        match node.type:
            case "raw_string" | "ansi_c_string":
                return [text.removeprefix("$")[1:-1]]
            case "string_content":
                return [re.sub(r'\\([$`"\\])', r"\1", text)]
            case "string":
                return self._string(node)
            case "concatenation":
                return _joined(self.value(part) for part in node.children)
            case "simple_expansion" | "expansion":
                return _split(self._variable(node), splits)
            case "command_substitution":
                return _split(self._output_of(node), splits)
            case "process_substitution":
                self._output_of(node)
                return ["-"]
        if node.named_children:
            return _bounded(self.words(node.named_children))
        return [re.sub(r"\\(.)", r"\1", text)]

    def _string(self, node: Node) -> list[str]:
        """The parser leaves line breaks out of a string's parts."""
        parts: list[list[str]] = []
        source, reached = node.text or b"", 1
        for part in node.named_children:
            start = part.start_byte - node.start_byte
            padding = re.match(r"\s*", text_of(part)) if part.type != "string_content" else None
            parts.append([source[reached:start].decode(errors="replace") + (padding[0] if padding else "")])
            parts.append(self.value(part))
            reached = part.end_byte - node.start_byte
        is_one_empty_list = len(parts) == 2 and parts == [[""], []]
        return [] if is_one_empty_list else _joined(parts)

    def _variable(self, node: Node) -> list[str]:
        found = _VARIABLE.fullmatch(text_of(node).strip())
        inner = [self.value(child) for child in node.named_children[1:]]
        if not found or (found["operand"] and not found["operator"]):
            return [UNKNOWN]
        name, operator, operand = found.group("name", "operator", "operand")
        value = self.variables.get(name)
        if operator in ("-", ":-", "=", ":=") and not value:
            return _joined(inner) if inner else []
        if value is None:
            return [f"${name}"]
        if operator in ("%", "%%"):
            return [_without_ending(word, operand) for word in value]
        return value


def _without_ending(word: str, ending: str) -> str:
    if ending in ("/*", ".*"):
        return word.rpartition(ending[0])[0] or UNKNOWN
    return UNKNOWN if re.search(r"[*?\[$]", ending) else word.removesuffix(ending)


def _split(words: list[str], splits: bool) -> list[str]:
    return _bounded([field for word in words for field in word.split()]) if splits else words


def _joined(parts: Iterable[list[str]]) -> list[str]:
    choices = product(*(part or [""] for part in parts))
    return _bounded(["".join(choice) for choice in islice(choices, _MOST_WORDS + 1)])


def _bounded(words: list[str]) -> list[str]:
    is_too_much = len(words) > _MOST_WORDS or sum(map(len, words)) > _LONGEST_WORD
    return [UNKNOWN] if is_too_much else words

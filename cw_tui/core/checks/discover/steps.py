"""The steps of a check: splitting a command into them, and putting a word before some, also inside a file."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from cw_tui.core.checks.discover.call import Call
from cw_tui.core.checks.discover.shell import calls, is_too_long
from cw_tui.core.checks.ecosystems import ECOSYSTEMS, MAKE, NODE
from cw_tui.core.checks.restore.makefile import Makefile
from cw_tui.core.syntax.parsing import decoded, encoded, parse, text_of

_LINTERS = [name for ecosystem in ECOSYSTEMS for name in ecosystem.linters]
_MEASURING = [name for ecosystem in ECOSYSTEMS for name in (*ecosystem.runners, *ecosystem.meters)]
_STEPS = ("command", "pipeline", "command_substitution")
_CHAINING = ("program", "list", "pipeline", "redirected_statement")


def is_linter(call: Call) -> bool:
    return call.started.is_a(*_LINTERS)


def may_want_more(call: Call) -> bool:
    """Whether it can fail for lack of tests."""
    return call.started.is_a(*_MEASURING)


def chained_steps(command: str) -> list[str]:
    """The steps of a plain chain of `&&`. Any other command is one step."""
    if is_too_long(command):
        return [command]
    root = parse("bash", command)
    links = list(_outermost(root, lambda node: node.type not in _CHAINING))
    has_other_links = any(link.type in ("||", ";", "&", "heredoc_redirect", "comment") for link in links)
    if root.has_error or root.named_child_count != 1 or has_other_links:
        return [command]
    source, steps, start = encoded(command), [], 0
    for link in links:
        if link.type == "&&":
            steps.append(source[start : link.start_byte])
            start = link.end_byte
    return [decoded(step).replace("\\\n", "").strip() for step in (*steps, source[start:])]


def prefixed(prefix: str, picks: Callable[[Call], bool], path: str, text: str) -> str:
    """`path` tells what kind of file the text is. With none it is a shell command."""

    def shell(text: str, expanded: Callable[[str], str] = str) -> str:
        if is_too_long(text):
            return text
        source = encoded(text)
        steps = _outermost(parse("bash", text), lambda node: node.type in _STEPS)
        for step in reversed(list(steps)):
            found = calls(expanded(text_of(step)), "") if step.type == "command" else []
            if found and all(map(picks, found)):
                start = _program_start(step)
                source = source[:start] + encoded(f"{prefix} ") + source[start:]
        return decoded(source)

    def json_value(found: re.Match[str]) -> str:
        try:
            return json.dumps(shell(json.loads(found[1])))
        except ValueError:
            return found[0]

    if path in NODE.projects:
        return re.sub(r'(?<=:)\s*("(?:\\.|[^"\\])*+")', json_value, text)
    if any(path in manifest.files for manifest in MAKE.manifests):
        text = re.sub(r"\\\r?\n", " ", text)
        expanded = Makefile(text).expanded
        return re.sub(r"(?m)^(\t[ \t@+-]*)(.*)", lambda recipe: recipe[1] + shell(recipe[2], expanded), text)
    return shell(text)


def _outermost(root: Node, is_wanted: Callable[[Node], bool]) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if is_wanted(node):
            yield node
        else:
            waiting += reversed(node.children)


def _program_start(command: Node) -> int:
    """After the variables that are set for it, and after the words that only a shell understands."""
    words = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return next((word.start_byte for word in words if text_of(word) not in ("exec", "time")), command.start_byte)

"""The steps of a check: splitting a command into them, and putting a word before some of them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from cw_tui.core.checks.ecosystems.make import MAKE
from cw_tui.core.checks.ecosystems.node import NODE
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS
from cw_tui.core.checks.languages.makefile import Makefile, join_continued_lines
from cw_tui.core.checks.shell.call import ShellCall
from cw_tui.core.checks.shell.reader import find_calls, is_too_long
from cw_tui.core.syntax.parsing import decoded, encoded, parse, replace_spans, text_of

_LINTERS = [name for ecosystem in ECOSYSTEMS for name in ecosystem.linters]
_RUNNERS_AND_COVERAGE = [name for ecosystem in ECOSYSTEMS for name in (*ecosystem.runners, *ecosystem.coverage_tools)]
_STEP_NODES = ("command", "pipeline", "command_substitution")
_CHAIN_NODES = ("program", "list", "pipeline", "redirected_statement")
_NOT_IN_A_PLAIN_CHAIN = ("||", ";", "&", "heredoc_redirect", "comment")
_JSON_STRING_VALUE = re.compile(r'(?<=:)\s*(?P<string>"(?:\\.|[^"\\])*+")')
_RECIPE_LINE = re.compile(r"(?m)^(?P<indent>\t[ \t@+-]*)(?P<command>.*)")


def is_linter(call: ShellCall) -> bool:
    return call.started.is_a(*_LINTERS)


def is_runner_or_coverage_tool(call: ShellCall) -> bool:
    """Whether it is a test runner or a coverage tool."""
    return call.started.is_a(*_RUNNERS_AND_COVERAGE)


def chained_steps(command: str) -> list[str]:
    """The steps of a plain chain of `&&`. Any other command is one step."""
    if is_too_long(command):
        return [command]
    root = parse("bash", command)
    links = list(_outermost(root, lambda node: node.type not in _CHAIN_NODES))
    is_one_statement = not root.has_error and root.named_child_count == 1
    if not is_one_statement or any(link.type in _NOT_IN_A_PLAIN_CHAIN for link in links):
        return [command]
    source = encoded(command)
    steps = []
    start = 0
    for link in links:
        if link.type == "&&":
            steps.append(source[start : link.start_byte])
            start = link.end_byte
    steps.append(source[start:])
    return [decoded(step).replace("\\\n", "").strip() for step in steps]


def prefix_steps(prefix: str, picks: Callable[[ShellCall], bool], path: str, text: str) -> str:
    """The text with `prefix` before each step that `picks` accepts.

    `path` tells whether the text is a package.json or a Makefile. Any other text is shell.
    """
    if path in NODE.projects:
        return _prefix_package_scripts(prefix, picks, text)
    if any(manifest.matches(path) for manifest in MAKE.manifests):
        return _prefix_recipes(prefix, picks, text)
    return _prefix_shell(prefix, picks, text)


def _prefix_package_scripts(prefix: str, picks: Callable[[ShellCall], bool], text: str) -> str:
    def prefix_value(value: re.Match[str]) -> str:
        try:
            return json.dumps(_prefix_shell(prefix, picks, json.loads(value["string"])))
        except ValueError:
            return value[0]

    return _JSON_STRING_VALUE.sub(prefix_value, text)


def _prefix_recipes(prefix: str, picks: Callable[[ShellCall], bool], text: str) -> str:
    text = join_continued_lines(text)
    makefile = Makefile(text)

    def prefix_line(line: re.Match[str]) -> str:
        return line["indent"] + _prefix_shell(prefix, picks, line["command"], makefile.expand)

    return _RECIPE_LINE.sub(prefix_line, text)


def _prefix_shell(
    prefix: str, picks: Callable[[ShellCall], bool], text: str, expand: Callable[[str], str] = str
) -> str:
    if is_too_long(text):
        return text
    insertions = []
    for step in _outermost(parse("bash", text), lambda node: node.type in _STEP_NODES):
        if step.type != "command":
            continue
        step_calls = find_calls(expand(text_of(step)), "")
        if step_calls and all(map(picks, step_calls)):
            start = _program_start(step)
            insertions.append(((start, start), f"{prefix} "))
    return replace_spans(text, insertions)


def _outermost(root: Node, is_wanted: Callable[[Node], bool]) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if is_wanted(node):
            yield node
        else:
            stack += reversed(node.children)


def _program_start(command: Node) -> int:
    """After the variables that are set for it, and after the words that only a shell understands."""
    for word in (*command.children_by_field_name("name"), *command.children_by_field_name("argument")):
        if text_of(word) not in ("exec", "time"):
            return word.start_byte
    return command.start_byte

"""Turning a verify command into what bash runs."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from cw_tui.core.syntax.parsing import decoded, encoded, parse

# 141 is the exit code after SIGPIPE. Python exits 120 if it finds the pipe closed only while it shuts down.
_FORGIVE_SIGPIPE = "{ trap 'exit 0' PIPE; trap 'case $? in 141|120) exit 0;; esac' EXIT; "
_AFTER_STEP = " && __cw_after_step || __cw_after_step "
_STATEMENT_WRAPPERS = ("list", "redirected_statement", "negated_command", "pipeline")
# `NAME=` before a value that is neither empty nor an array.
_ASSIGNMENT = re.compile(rb"(\w+)=(?!\(|(?:''|\"\")?$)")


class _Insertion(NamedTuple):
    offset: int
    """The byte of the command before which the text goes."""
    text: str


def find_bash() -> str | None:
    """On Windows that name may start another system, which has none of the project's tools."""
    return None if sys.platform == "win32" else shutil.which("bash")


def in_shell(command: str, prefixes: Mapping[str, str], after_step: str = "") -> str | list[str]:
    """`prefixes` go before the values that the command gives to those variables.

    `after_step` is a command that takes the exit code of each top-level step, and exits with the one that is to count.
    """
    bash = find_bash()
    if not bash:
        return command
    may_set_variable = any(f"{name}=" in command for name in prefixes)
    if after_step or "|" in command or may_set_variable:
        command = _rewritten(command, prefixes, after_step)
    return [bash, "-o", "pipefail", "-c", command]


def _rewritten(command: str, prefixes: Mapping[str, str], after_step: str) -> str:
    root = parse("bash", command)
    if root.has_error:
        return command
    nodes = list(_walk(root))
    insertions = [*_around_pipe_writers(nodes), *_before_values(nodes, prefixes)]
    has_heredoc = any(node.type == "heredoc_redirect" for node in nodes)
    if after_step and not has_heredoc:
        definition = _Insertion(0, f'__cw_after_step() {{ {after_step} "$?"; }}; ')
        calls = [_Insertion(end, _AFTER_STEP) for end in _ends_of_steps(root)]
        insertions = [definition, *insertions, *calls]
    return _with_insertions(command, insertions)


def _with_insertions(command: str, insertions: list[_Insertion]) -> str:
    """Those at the same offset keep their order."""
    source = encoded(command)
    in_order = sorted(insertions, key=lambda insertion: insertion.offset)
    for offset, text in reversed(in_order):
        source = source[:offset] + encoded(text) + source[offset:]
    return decoded(source)


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(node.children)


def _around_pipe_writers(nodes: list[Node]) -> Iterator[_Insertion]:
    """With pipefail alone, `yes | head -1` would fail."""
    for pipe in filter(_is_pipe, nodes):
        writer = pipe.prev_sibling
        if writer and not _has_heredoc_body(writer):
            yield _Insertion(_last_stage(writer).start_byte, _FORGIVE_SIGPIPE)
            yield _Insertion(pipe.start_byte, "; } ")


def _is_pipe(node: Node) -> bool:
    return node.type in ("|", "|&") and node.parent is not None and node.parent.type == "pipeline"


def _has_heredoc_body(statement: Node) -> bool:
    return any(node.type == "heredoc_body" for node in _walk(statement))


def _last_stage(node: Node) -> Node:
    """The grammar takes all of `a && b 2>&1` for what stands before a pipe, where bash takes only `b 2>&1`."""
    while node.type in _STATEMENT_WRAPPERS:
        inner = node.child_by_field_name("body") if node.type == "redirected_statement" else node.children[-1]
        if inner is None:
            break
        node = inner
    return node


def _before_values(nodes: list[Node], prefixes: Mapping[str, str]) -> Iterator[_Insertion]:
    """`PYTHONPATH=src pytest` would otherwise drop the probe."""
    for node in nodes:
        may_assign = node.type == "variable_assignment" or _is_argument_of_env(node)
        if not may_assign:
            continue
        assignment = _ASSIGNMENT.match(node.text or b"")
        if assignment is None:
            continue
        name = assignment[1].decode()
        if name in prefixes:
            yield _Insertion(node.start_byte + assignment.end(), prefixes[name])


def _is_argument_of_env(node: Node) -> bool:
    if node.parent is None or node.parent.type != "command":
        return False
    program = node.parent.child_by_field_name("name")
    return program is not None and program.text == b"env"


def _ends_of_steps(root: Node) -> Iterator[int]:
    waiting = [statement for statement in root.named_children if statement.type != "comment"]
    yield from (statement.end_byte for statement in waiting)
    while waiting:
        node = waiting.pop()
        if node.type in ("&&", "||"):
            yield node.start_byte
        elif node.type in _STATEMENT_WRAPPERS:
            waiting.extend(node.children)

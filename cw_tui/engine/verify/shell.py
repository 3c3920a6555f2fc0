"""Turning a verify command into what bash runs."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from cw_tui.core.syntax.parsing import decoded, encoded, parse

# A text, and the byte of the command before which it goes.
Insertion = tuple[int, str]

# 141 is the end by SIGPIPE. Python exits 120 if it finds the pipe closed only as it leaves.
_FORGIVE_SIGPIPE = "{ trap 'exit 0' PIPE; trap 'case $? in 141|120) exit 0;; esac' EXIT; "
_AFTER_STEP = " && __cw_after_step || __cw_after_step "
_STATEMENT_WRAPPERS = ("list", "redirected_statement", "negated_command", "pipeline")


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
    if after_step or "|" in command or any(f"{name}=" in command for name in prefixes):
        command = _rewritten(command, prefixes, after_step)
    return [bash, "-o", "pipefail", "-c", command]


def _rewritten(command: str, prefixes: Mapping[str, str], after_step: str) -> str:
    source = encoded(command)
    root = parse("bash", command)
    if root.has_error:
        return command
    nodes = list(_walk(root))
    insertions = [*_around_writers(nodes), *_before_values(nodes, prefixes)]
    if after_step and not any(node.type == "heredoc_redirect" for node in nodes):
        insertions.insert(0, (0, f'__cw_after_step() {{ {after_step} "$?"; }}; '))
        insertions.extend((end, _AFTER_STEP) for end in _ends_of_steps(root))
    for place, text in sorted(insertions, key=lambda insertion: insertion[0])[::-1]:
        source = source[:place] + encoded(text) + source[place:]
    return decoded(source)


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(node.children)


def _around_writers(nodes: list[Node]) -> Iterator[Insertion]:
    """With pipefail alone, `yes | head -1` would fail."""
    for node in nodes:
        is_pipe = node.type in ("|", "|&") and node.parent is not None and node.parent.type == "pipeline"
        if is_pipe and node.prev_sibling and not any(each.type == "heredoc_body" for each in _walk(node.prev_sibling)):
            yield _last_stage(node.prev_sibling).start_byte, _FORGIVE_SIGPIPE
            yield node.start_byte, "; } "


def _last_stage(node: Node) -> Node:
    """The grammar takes all of `a && b 2>&1` for what stands before a pipe, where bash takes only `b 2>&1`."""
    while node.type in _STATEMENT_WRAPPERS:
        inner = node.child_by_field_name("body") if node.type == "redirected_statement" else node.children[-1]
        if inner is None:
            break
        node = inner
    return node


def _before_values(nodes: list[Node], prefixes: Mapping[str, str]) -> Iterator[Insertion]:
    """`PYTHONPATH=src pytest` would otherwise drop the probe."""
    for node in nodes:
        is_assignment = node.type == "variable_assignment" or _is_argument_of_env(node)
        assigned = re.match(rb"(\w+)=(?!\(|(?:''|\"\")?$)", node.text or b"") if is_assignment else None
        if assigned and assigned[1].decode() in prefixes:
            yield node.start_byte + assigned.end(), prefixes[assigned[1].decode()]


def _is_argument_of_env(node: Node) -> bool:
    program = node.parent.child_by_field_name("name") if node.parent and node.parent.type == "command" else None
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

"""Finding the programs that a shell text starts or may start. Every branch is taken."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from tree_sitter import Node

from cw_tui.core.checks.shell.arguments import command_flag, find_commands, xargs_commands
from cw_tui.core.checks.shell.call import SHELLS, TOP, UNKNOWN, ShellCall, path_of, without_wrappers
from cw_tui.core.checks.shell.expansion import Expansion, one_of
from cw_tui.core.checks.shell.printed_words import printed_by
from cw_tui.core.syntax.parsing import field_text, parse, text_of

_MAX_CHARACTERS = 100_000
_MAX_STEPS = 20_000
# Of `|`, `(` and `<`. The parser's time can grow with the square of their number.
_MAX_OPERATORS = 3000
_PLACEHOLDER_PROGRAMS = ("echo", "printf", "exit", "true", "false", ":", "set")
_OUTPUT_REDIRECTS = (">", ">>", "&>", "&>>", ">|")


def find_calls(
    text: str,
    folder: str,
    script: str = "",
    arguments: Sequence[str] = (),
    sourced_text: Callable[[ShellCall], str] = lambda call: "",
) -> list[ShellCall]:
    """The calls in the order in which they end. What cannot be read becomes a call of `UNKNOWN`.

    `script` is the file that the text is from, and `sourced_text` gives the text of the file that a `source` names.
    """
    reader = _ShellReader(folder, sourced_text)
    reader.expansion.set_arguments(list(arguments))
    if script:
        reader.expansion.variables["0"] = [f"{TOP}/{script}"]
        reader.expansion.variables["BASH_SOURCE"] = [f"{TOP}/{script}"]
    try:
        reader.read(text, _Context())
        reader.read_uncalled_functions()
    except (_TooLong, RecursionError):
        reader.found.append(ShellCall((UNKNOWN,), folder))
    return reader.found


def does_nothing(script: str) -> bool:
    """True for a placeholder such as `exit 0`."""
    return all(call.program in _PLACEHOLDER_PROGRAMS for call in find_calls(script, ""))


def is_too_long(text: str) -> bool:
    return len(text) > _MAX_CHARACTERS or sum(map(text.count, "|(<")) > _MAX_OPERATORS


class _TooLong(Exception):
    pass


@dataclass(frozen=True)
class _Context:
    """What surrounds a statement. `ShellCall` explains the fields that it shares."""

    piped: tuple[str, ...] = ()
    """The words on its standard input."""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    input: str = ""
    is_captured: bool = False
    is_condition: bool = False
    is_in_branch: bool = False


class _ShellReader:
    """Walks the syntax tree as a shell would run it. Reading a statement returns the words that it prints."""

    def __init__(self, folder: str, sourced_text: Callable[[ShellCall], str]) -> None:
        self.found: list[ShellCall] = []
        self.expansion = Expansion(self._substitution)
        self._folder = folder
        self._sourced_text = sourced_text
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._running: set[str] = set()
        self._steps = 0

    def read(self, text: str, context: _Context) -> list[str]:
        self._count_steps(len(text) // 20)
        if is_too_long(text):
            raise _TooLong
        root = parse("bash", text.removeprefix("\ufeff").replace("\r\n", "\n") + "\n")
        if root.has_error:
            self.found.append(ShellCall((UNKNOWN,), self._folder))
        return self._statement(root, context)

    def read_uncalled_functions(self) -> None:
        """A trap or another script may call them."""
        for name in list(self._functions):
            if name not in self._called:
                self._call_function(name, [UNKNOWN], _Context(is_in_branch=True))

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise _TooLong

    # Statements

    def _statements(self, nodes: Iterable[Node], context: _Context) -> list[str]:
        return [word for node in nodes for word in self._statement(node, context)]

    def _statement(self, node: Node, context: _Context) -> list[str]:
        self._count_steps(1)
        parts = node.named_children
        match node.type:
            case "command":
                return self._command(node, context)
            case "redirected_statement":
                return self._redirected(node, context)
            case "pipeline":
                return self._pipeline(parts, context)
            case "list":
                return self._and_or_list(node, context)
            case "subshell":
                return self._in_subshell(lambda: self._statements(parts, context))
            case "case_statement":
                return self._case(parts, context)
            case "if_statement" | "elif_clause" | "while_statement":
                return self._conditional(node, context)
            case "command_substitution" | "process_substitution":
                self._substitution(node)
            case "test_command":
                self._run(["test", *self.expansion.words(parts)], context)
            case "variable_assignment":
                self._assignment(node, context)
            case "function_definition":
                self._functions[field_text(node, "name")] = node
            case "for_statement":
                self._for_loop(node, context)
            case _:
                return self._statements(parts, context)
        return []

    def _case(self, parts: list[Node], context: _Context) -> list[str]:
        subject = self.expansion.words(parts[:1])
        self._run(["test", *subject], replace(context, is_condition=True))
        return self._statements(parts[1:], replace(context, is_in_branch=True))

    def _conditional(self, node: Node, context: _Context) -> list[str]:
        condition = list(takewhile(lambda child: child.type not in ("then", "do_group"), node.children))
        branches = node.children[len(condition) :]
        self._statements(condition, replace(context, is_condition=True))
        return self._statements(branches, replace(context, is_in_branch=True))

    def _and_or_list(self, node: Node, context: _Context) -> list[str]:
        is_and = node.child_count > 1 and node.children[1].type == "&&"
        left_context = replace(context, is_condition=True) if is_and else context
        left_output = self._statements(node.children[:1], left_context)
        right_output = self._statements(node.children[1:], replace(context, is_in_branch=True))
        return left_output + right_output

    def _pipeline(self, stages: list[Node], context: _Context) -> list[str]:
        output: list[str] = []
        for stage in stages:
            stage_context = context if stage == stages[-1] else replace(context, is_captured=True)
            earlier_calls = len(self.found)
            output = self._statement(stage, stage_context)
            cats = [call for call in self.found[earlier_calls:] if call.is_a("cat")]
            piped_files = tuple(file for cat in cats for file in cat.operands)
            context = replace(context, piped=tuple(output), reads=piped_files)
        return output

    def _substitution(self, node: Node) -> list[str]:
        return self._in_subshell(lambda: self._statements(node.named_children, _Context(is_captured=True)))

    def _in_subshell(self, read: Callable[[], list[str]]) -> list[str]:
        folder = self._folder
        variables = dict(self.expansion.variables)
        output = read()
        self._folder = folder
        self.expansion.variables = variables
        return output

    def _assignment(self, node: Node, context: _Context) -> None:
        name = field_text(node, "name")
        value = node.child_by_field_name("value")
        words = self.expansion.value(value) if value else []
        if any(child.type == "+=" for child in node.children):
            self.expansion.append(name, words)
        else:
            self.expansion.assign(name, words, is_certain=not context.is_in_branch)

    def _for_loop(self, node: Node, context: _Context) -> None:
        values = node.children_by_field_name("value")
        items = self.expansion.words(values) if values else self.expansion.arguments
        for item in items or [UNKNOWN]:
            self.expansion.variables[field_text(node, "variable")] = [item]
            self._statements(node.children_by_field_name("body"), context)

    # Redirections

    def _redirected(self, node: Node, context: _Context) -> list[str]:
        body = node.children_by_field_name("body")
        redirects = [child for child in node.named_children if child not in body]
        output: list[str] = []
        # The parser attaches the redirection in `a && b >log` to the whole list, but it is only b's.
        if body and body[0].type == "list":
            output = self._statements(body[0].children[:-1], context)
            body = body[0].children[-1:]
        output += self._statements(body, self._with_redirects(redirects, context))
        # It attaches whatever follows `<<EOF` on the same line to the here-document.
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                self._statements(redirect.named_children, context)
        return output

    def _with_redirects(self, redirects: list[Node], context: _Context) -> _Context:
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                bodies = [text_of(child) for child in redirect.children if child.type == "heredoc_body"]
                context = replace(context, input="".join(bodies))
            else:
                context = self._with_redirect(redirect, context)
        return context

    def _with_redirect(self, redirect: Node, context: _Context) -> _Context:
        operator = "".join(child.type for child in redirect.children if not child.is_named)
        targets = [child for child in redirect.named_children if child.type != "file_descriptor"]
        if operator == "<" and targets and targets[0].type == "process_substitution":
            return replace(context, piped=tuple(self._substitution(targets[0])))
        words = tuple(self.expansion.words(targets))
        if operator == "<<<":
            return replace(context, piped=words, input=" ".join(words))
        if operator == "<":
            return replace(context, reads=words[:1])
        if operator in _OUTPUT_REDIRECTS and words[:1] != ("/dev/null",):
            return replace(context, writes=words[:1], is_captured=True)
        return context

    # Commands

    def _command(self, node: Node, context: _Context) -> list[str]:
        for child in node.named_children:
            if child.type == "variable_assignment":
                self.expansion.words(child.children_by_field_name("value"))  # for the substitutions in it
            elif child.type == "subshell":
                self._statement(child, context)
        words = self.expansion.words([*node.children_by_field_name("name"), *node.children_by_field_name("argument")])
        return self._run(words, self._with_redirects(node.children_by_field_name("redirect"), context))

    def _run(self, words: list[str], context: _Context) -> list[str]:
        self._count_steps(1 + len(words) // 20)
        words = without_wrappers(words)
        if not words:
            return []
        if words[0] in self._functions and words[0] not in self._running:
            return self._call_function(words[0], words[1:], context)
        call = ShellCall(
            words=tuple(words),
            folder=self._folder,
            reads=context.reads,
            writes=context.writes,
            input=context.input,
            is_captured=context.is_captured,
            is_condition=context.is_condition,
        )
        if _is_shell_with_text(call):
            return self._in_subshell(lambda: self._inner_shell(call, context))
        if self._run_builtin(call, context):
            return []
        self.found.append(call)
        if call.is_a("source", "."):
            self._unless_running(" ".join(words), lambda: self.read(self._sourced_text(call), context))
        elif call.is_a("find"):
            for command in find_commands(call):
                self._run(command, _Context())
        return printed_by(call, list(context.piped))

    def _run_builtin(self, call: ShellCall, context: _Context) -> bool:
        """Applies a command that changes how the rest is read. False for any other command."""
        match call.program:
            case "cd" | "pushd":
                self._change_folder(call)
            case "popd":
                self._return_to_previous_folder()
            case "eval":
                self.read(" ".join(call.words[1:]), context)
            case "trap":
                handler = call.operands[0] if call.operands else ""
                self._in_subshell(lambda: self.read(handler, context))
            case "shift":
                self.expansion.set_arguments(self.expansion.arguments[_shift_count(call) :])
            case "set" if "--" in call.words:
                self.expansion.set_arguments(list(call.words_after("--")))
            case "read" | "mapfile" | "readarray":
                for name in call.operands:
                    self.expansion.variables[name] = [one_of(list(context.piped))]
            case "xargs":
                for command in xargs_commands(call, context.piped):
                    self._run(command, replace(context, piped=(), reads=()))
            case _:
                return False
        return True

    def _change_folder(self, call: ShellCall) -> None:
        is_known = call.operands and "$" not in call.operands[0]
        if is_known:
            self.expansion.variables["OLDPWD"] = [f"{TOP}/{self._folder}"]
            self._folder = call.path(call.operands[0])
        elif "-" in call.words:
            self._return_to_previous_folder()

    def _return_to_previous_folder(self) -> None:
        for folder in self.expansion.variables.get("OLDPWD", []):
            self._folder = path_of(folder, self._folder)

    def _call_function(self, name: str, arguments: list[str], context: _Context) -> list[str]:
        self._called.add(name)
        outer_arguments = self.expansion.arguments
        self.expansion.set_arguments(arguments)
        body = self._functions[name].children_by_field_name("body")
        output = self._unless_running(name, lambda: self._statements(body, context))
        self.expansion.set_arguments(outer_arguments)
        return output

    def _unless_running(self, name: str, read: Callable[[], list[str]]) -> list[str]:
        """A function or a file that calls itself is not read again."""
        if name in self._running:
            return []
        self._running.add(name)
        output = read()
        self._running.discard(name)
        return output

    def _inner_shell(self, call: ShellCall, context: _Context) -> list[str]:
        """`sh -c TEXT NAME ARGUMENTS`, or `sh <<EOF`."""
        flag = command_flag(call)
        if flag:
            words = list(call.words_after(flag))
        elif call.operands and "-s" not in call.words:
            self.found.append(call)  # it runs a script, and the here-document is that script's input
            return printed_by(call, [])
        else:
            words = [call.input]
        text = words[0] if words else ""
        self.expansion.variables["0"] = words[1:2]
        self.expansion.set_arguments(words[2:])
        return self.read(text, replace(context, input=""))


def _is_shell_with_text(call: ShellCall) -> bool:
    only_checks_syntax = "-n" in call.words
    if only_checks_syntax or not call.is_a(*SHELLS):
        return False
    return bool(call.input or command_flag(call))


def _shift_count(shift: ShellCall) -> int:
    if shift.operands and re.fullmatch("[0-9]", shift.operands[0]):
        return int(shift.operands[0])
    return 1

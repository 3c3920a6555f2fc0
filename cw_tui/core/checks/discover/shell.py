"""Reading shell text: which programs it starts or may start. Every branch is taken."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from tree_sitter import Node

from cw_tui.core.checks.discover.call import SHELLS, TOP, UNKNOWN, Call, path_of, unwrapped
from cw_tui.core.checks.discover.expansion import Expansion
from cw_tui.core.checks.discover.file_listers import printed
from cw_tui.core.syntax.parsing import parse, text_of

_LONGEST_TEXT = 100_000
_MOST_STEPS = 20_000
# The parser's time can grow with the square of their number.
_MOST_SIGNS = 3000
_XARGS_OPTIONS_WITH_VALUE = ("-I", "-n", "-P", "-L", "-d", "-s", "-E")


def calls(
    text: str,
    folder: str,
    script: str = "",
    arguments: Sequence[str] = (),
    sourced: Callable[[Call], str] = lambda call: "",
) -> list[Call]:
    """In the order in which they end. What cannot be read is given as a call of `UNKNOWN`.

    `script` is the file that the text is from, and `sourced` gives the text of the file that a `source` names.
    """
    reader = _Reader(folder, sourced)
    reader.expansion.set_arguments(list(arguments))
    if script:
        reader.expansion.variables |= {"0": [f"{TOP}/{script}"], "BASH_SOURCE": [f"{TOP}/{script}"]}
    try:
        reader.read(text, _Context())
        reader.read_uncalled_functions()
    except (_TooLong, RecursionError):
        reader.found.append(Call((UNKNOWN,), folder))
    return reader.found


def does_nothing(script: str) -> bool:
    """True for a placeholder such as `exit 0`."""
    return all(call.program in ("echo", "printf", "exit", "true", "false", ":", "set") for call in calls(script, ""))


def is_too_long(text: str) -> bool:
    return len(text) > _LONGEST_TEXT or sum(map(text.count, "|(<")) > _MOST_SIGNS


class _TooLong(Exception):
    pass


@dataclass(frozen=True)
class _Context:
    """What surrounds a statement."""

    piped: tuple[str, ...] = ()
    """The words on its standard input."""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    input: str = ""
    is_captured: bool = False
    is_condition: bool = False
    is_in_branch: bool = False


class _Reader:
    """Each statement gives the words that it prints."""

    def __init__(self, folder: str, sourced: Callable[[Call], str]) -> None:
        self.found: list[Call] = []
        self.expansion = Expansion(self._substitution)
        self._folder, self._sourced = folder, sourced
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._running: set[str] = set()
        self._steps = 0

    def read(self, text: str, context: _Context) -> list[str]:
        self._spend(len(text) // 20)
        if is_too_long(text):
            raise _TooLong
        root = parse("bash", text.removeprefix("\ufeff").replace("\r\n", "\n") + "\n")
        if root.has_error:
            self.found.append(Call((UNKNOWN,), self._folder))
        return self._statement(root, context)

    def read_uncalled_functions(self) -> None:
        """A trap or another script may call them."""
        for name in list(self._functions):
            if name not in self._called:
                self._function(name, [UNKNOWN], _Context(is_in_branch=True))

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooLong

    def _statements(self, nodes: Iterable[Node], context: _Context) -> list[str]:
        return [word for node in nodes for word in self._statement(node, context)]

    def _statement(self, node: Node, context: _Context) -> list[str]:
        self._spend(1)
        parts = node.named_children
        match node.type:
            case "command":
                return self._command(node, context)
            case "redirected_statement":
                return self._redirected(node, context)
            case "pipeline":
                return self._pipeline(parts, context)
            case "list":
                return self._list(node, context)
            case "subshell":
                return self._in_subshell(lambda: self._statements(parts, context))
            case "command_substitution" | "process_substitution":
                self._substitution(node)
            case "test_command":
                self._start(["test", *self.expansion.words(parts)], context)
            case "variable_assignment":
                self._assignment(node, context)
            case "function_definition":
                self._functions[text_of(node.child_by_field_name("name"))] = node
            case "for_statement":
                self._loop(node, context)
            case "case_statement":
                subject = self.expansion.words(parts[:1])
                self._start(["test", *subject], replace(context, is_condition=True))
                return self._statements(parts[1:], replace(context, is_in_branch=True))
            case "if_statement" | "elif_clause" | "while_statement":
                conditions = list(takewhile(lambda child: child.type not in ("then", "do_group"), node.children))
                self._statements(conditions, replace(context, is_condition=True))
                return self._statements(node.children[len(conditions) :], replace(context, is_in_branch=True))
            case _:
                return self._statements(parts, context)
        return []

    def _list(self, node: Node, context: _Context) -> list[str]:
        chooses = node.child_count > 1 and node.children[1].type == "&&"
        first = replace(context, is_condition=True) if chooses else context
        output = self._statements(node.children[:1], first)
        return output + self._statements(node.children[1:], replace(context, is_in_branch=True))

    def _pipeline(self, stages: list[Node], context: _Context) -> list[str]:
        output: list[str] = []
        for stage in stages:
            is_last = stage == stages[-1]
            before = len(self.found)
            output = self._statement(stage, context if is_last else replace(context, is_captured=True))
            cats = (call for call in self.found[before:] if call.is_a("cat"))
            context = replace(context, piped=tuple(output), reads=tuple(word for cat in cats for word in cat.operands))
        return output

    def _substitution(self, node: Node) -> list[str]:
        return self._in_subshell(lambda: self._statements(node.named_children, _Context(is_captured=True)))

    def _in_subshell(self, read: Callable[[], list[str]]) -> list[str]:
        folder, variables = self._folder, dict(self.expansion.variables)
        output = read()
        self._folder, self.expansion.variables = folder, variables
        return output

    def _assignment(self, node: Node, context: _Context) -> None:
        name, value = text_of(node.child_by_field_name("name")), node.child_by_field_name("value")
        words = self.expansion.value(value) if value else []
        if any(child.type == "+=" for child in node.children):
            self.expansion.variables[name] = list(dict.fromkeys([*self.expansion.variables.get(name, []), *words]))
        else:
            self.expansion.assign(name, words, is_certain=not context.is_in_branch)

    def _loop(self, node: Node, context: _Context) -> None:
        values = node.children_by_field_name("value")
        items = self.expansion.words(values) if values else self.expansion.variables["@"]
        for item in items or [UNKNOWN]:
            self.expansion.variables[text_of(node.child_by_field_name("variable"))] = [item]
            self._statements(node.children_by_field_name("body"), context)

    def _redirected(self, node: Node, context: _Context) -> list[str]:
        body = node.children_by_field_name("body")
        redirects = [child for child in node.named_children if child not in body]
        output: list[str] = []
        # The parser hangs the redirection of `a && b >log` on the whole list.
        if body and body[0].type == "list":
            output = self._statements(body[0].children[:-1], context)
            body = body[0].children[-1:]
        output += self._statements(body, self._with_redirects(redirects, context))
        # And what follows `<<EOF` on its line, on the here-document.
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                self._statements(redirect.named_children, context)
        return output

    def _with_redirects(self, redirects: list[Node], context: _Context) -> _Context:
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                bodies = (child for child in redirect.children if child.type == "heredoc_body")
                context = replace(context, input="".join(map(text_of, bodies)))
                continue
            signs = "".join(child.type for child in redirect.children if not child.is_named)
            targets = [child for child in redirect.named_children if child.type != "file_descriptor"]
            if targets and targets[0].type == "process_substitution" and signs == "<":
                context = replace(context, piped=tuple(self._substitution(targets[0])))
                continue
            words = tuple(self.expansion.words(targets))
            if signs == "<<<":
                context = replace(context, piped=words, input=" ".join(words))
            elif signs == "<":
                context = replace(context, reads=words[:1])
            elif signs in (">", ">>", "&>", "&>>", ">|") and words[:1] != ("/dev/null",):
                context = replace(context, writes=words[:1], is_captured=True)
        return context

    def _command(self, node: Node, context: _Context) -> list[str]:
        for child in node.named_children:
            if child.type == "variable_assignment":
                self.expansion.words(child.children_by_field_name("value"))
            elif child.type == "subshell":
                self._statement(child, context)
        words = self.expansion.words([*node.children_by_field_name("name"), *node.children_by_field_name("argument")])
        return self._start(words, self._with_redirects(node.children_by_field_name("redirect"), context))

    def _start(self, words: list[str], context: _Context) -> list[str]:
        self._spend(1 + len(words) // 20)
        words = unwrapped(words)
        if not words:
            return []
        if words[0] in self._functions and words[0] not in self._running:
            return self._function(words[0], words[1:], context)
        call = Call(
            tuple(words),
            self._folder,
            context.reads,
            context.writes,
            context.input,
            context.is_captured,
            context.is_condition,
        )
        if call.is_a(*SHELLS) and (call.input or _command_flags(call)) and "-n" not in words:
            return self._in_subshell(lambda: self._inner_shell(call, context))
        if self._builtin(call, context):
            return []
        self.found.append(call)
        if call.is_a("source", "."):
            self._once(" ".join(words), lambda: self.read(self._sourced(call), context))
        elif call.is_a("find"):
            self._find_exec(call)
        return printed(call, list(context.piped))

    def _builtin(self, call: Call, context: _Context) -> bool:
        """Does what a command that steers the reading does. False for any other."""
        operands, expansion = call.operands, self.expansion
        match call.program:
            case "cd" | "pushd":
                if operands and "$" not in operands[0]:
                    expansion.variables["OLDPWD"] = [f"{TOP}/{self._folder}"]
                    self._folder = call.path(operands[0])
                elif "-" in call.words:
                    self._go_back()
            case "popd":
                self._go_back()
            case "eval":
                self.read(" ".join(call.words[1:]), context)
            case "trap":
                self._in_subshell(lambda: self.read("".join(operands[:1]), context))
            case "shift":
                count = int(operands[0]) if operands and re.fullmatch("[0-9]", operands[0]) else 1
                expansion.set_arguments(expansion.variables["@"][count:])
            case "set" if "--" in call.words:
                expansion.set_arguments(list(call.words[call.words.index("--") + 1 :]))
            case "read" | "mapfile" | "readarray":
                expansion.variables |= {name: [_one_of(context.piped)] for name in operands}
            case "xargs":
                self._xargs(call, context)
            case _:
                return False
        return True

    def _go_back(self) -> None:
        for folder in self.expansion.variables.get("OLDPWD", []):
            self._folder = path_of(folder, self._folder)

    def _function(self, name: str, arguments: list[str], context: _Context) -> list[str]:
        self._called.add(name)
        outer = self.expansion.variables["@"]
        self.expansion.set_arguments(arguments)
        body = self._functions[name].children_by_field_name("body")
        output = self._once(name, lambda: self._statements(body, context))
        self.expansion.set_arguments(outer)
        return output

    def _once(self, name: str, read: Callable[[], list[str]]) -> list[str]:
        """A function or a file that calls itself is not read again."""
        if name in self._running:
            return []
        self._running.add(name)
        output = read()
        self._running.discard(name)
        return output

    def _inner_shell(self, call: Call, context: _Context) -> list[str]:
        """`sh -c TEXT NAME ARGUMENTS`, or `sh <<EOF`."""
        flags = _command_flags(call)
        if not flags and call.operands and "-s" not in call.words:
            self.found.append(call)  # a script, and the here-document is its input
            return printed(call, [])
        rest = list(call.words[call.words.index(flags[0]) + 1 :]) if flags else [call.input]
        self.expansion.variables["0"] = rest[1:2]
        self.expansion.set_arguments(rest[2:])
        return self.read("".join(rest[:1]), replace(context, input=""))

    def _xargs(self, call: Call, context: _Context) -> None:
        words = list(call.words[1:])
        while words and words[0].startswith("-"):
            del words[: 2 if words[0] in _XARGS_OPTIONS_WITH_VALUE else 1]
        joined = (word[2:] for word in call.words if word.startswith("-I"))
        mark = next(filter(None, [*joined, *call.option("-I")]), None)
        for item in context.piped or [UNKNOWN]:
            filled = [word.replace(mark, item) for word in words] if mark else [*(words or ["echo"]), item]
            self._start(filled, replace(context, piped=(), reads=()))

    def _find_exec(self, find: Call) -> None:
        for place, word in enumerate(find.words):
            if word in ("-exec", "-execdir"):
                command = list(takewhile(lambda each: each not in (";", "+"), find.words[place + 1 :]))
                for item in printed(find, []):
                    self._start([each.replace("{}", item) for each in command], _Context())


def _command_flags(shell: Call) -> list[str]:
    """`-c`, alone or among other letters."""
    options = takewhile(lambda word: not re.search(r"[./]", word), shell.words[1:])
    return [word for word in options if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word)]


def _one_of(words: Sequence[str]) -> str:
    if len(words) > 1:
        return f"{{{','.join(words)}}}"
    return words[0] if words else UNKNOWN

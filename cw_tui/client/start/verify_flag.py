"""Splitting `--verify "a; b"` into commands that each run in a shell of their own."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from tree_sitter import Node

from adapters.errors import UsageProblem
from cw_tui.core.syntax.parsing import parse, text_of

_CHANGES_FOLDER = ("cd", "pushd", "popd")
_CHANGES_SHELL = (*_CHANGES_FOLDER, "source", ".", "eval", "set", "shopt", "ulimit", "umask", "alias", "trap")
_SWITCHES_VERSION = ("nvm use", "fnm use", "conda activate", "micromamba activate", "pyenv shell", "module load")
_DEFINITIONS = (
    "variable_assignment",
    "variable_assignments",
    "declaration_command",
    "unset_command",
    "function_definition",
)
_DOES_NO_WORK = ("exit", "true", ":")


def split_commands(text: str) -> list[str]:
    """A part's setup, which is what it does to the shell (such as `cd` or `export`), is put before each later part."""
    commands: list[str] = []
    setup: list[str] = []
    folder_changes: list[str] = []
    parts = _parts(text)
    for number, part in enumerate(parts, 1):
        statements = list(_statements(parse("bash", part)))
        if _starts_in_own_folder(statements):  # "cd api && pytest; cd web && npm test"
            setup = [step for step in setup if step not in folder_changes]
        is_last = number == len(parts)
        if _is_only_setup(part, statements) and not is_last:
            setup.append(_grouped(part))
            continue
        commands.append(_with_setup(setup, part))
        setup += [text_of(statement) for statement in statements if _is_setup(statement)]
        folder_changes += _folder_changes(statements)
    if not commands:
        raise UsageProblem('--verify is empty. Name a command that must exit 0: --verify "npm test".')
    return commands


def _parts(text: str) -> list[str]:
    """A part that reads an exit code stays with the one before it. So does a part after one that has saved the code."""
    parts: list[str] = []
    for part in _split_at_semicolons(text):
        if not part:
            continue
        needs_previous_part = parts and ("$?" in part or "=$?" in parts[-1])
        if needs_previous_part:
            parts[-1] += f"; {part}"
        else:
            parts.append(part)
    return parts


def _split_at_semicolons(text: str) -> Iterator[str]:
    """Only at those that end a whole command."""
    pending = ""
    for piece in f"{text}\n".split(";"):
        pending += piece
        if not pending.strip() or _is_whole_command(pending):
            yield pending.strip()
            pending = ""
        else:
            pending += ";"
    if pending:
        last_part = pending.removesuffix(";").strip()
        _check_last_part(last_part, text)
        yield last_part


def _is_whole_command(text: str) -> bool:
    tree = parse("bash", f"{text};")
    if tree.has_error or not tree.children:
        return False
    return tree.children[-1].type == ";"


def _check_last_part(part: str, whole_text: str) -> None:
    may_be_split_wrongly = any(character in part for character in ";'\"")
    if not (may_be_split_wrongly and parse("bash", part).has_error):
        return
    try:
        shlex.split(part)
    except ValueError:
        raise UsageProblem(f"--verify has a quote that is never closed: {whole_text}") from None
    if ";" in part:
        raise UsageProblem(f"--verify cannot be split into shell commands. Correct it, or use a script: {part}")


def _statements(node: Node) -> Iterator[Node]:
    """Those that run in the shell itself, one after the other."""
    for child in node.named_children:
        if child.type in ("list", "compound_statement", "redirected_statement"):
            yield from _statements(child)
        elif not child.type.endswith(("_redirect", "comment")):
            yield child


def _is_only_setup(part: str, statements: list[Node]) -> bool:
    starts_a_server = any(child.type == "&" for child in parse("bash", part).children)
    work = [statement for statement in statements if _command_name(statement) not in _DOES_NO_WORK]
    ends_with_setup = bool(work) and _is_setup(work[-1])
    return starts_a_server or ends_with_setup


def _is_setup(statement: Node) -> bool:
    if statement.type == "if_statement":
        return any(map(_is_setup, _statements(statement)))
    if statement.type in _DEFINITIONS:
        return True
    return _command_name(statement) in _CHANGES_SHELL or text_of(statement).startswith(_SWITCHES_VERSION)


def _folder_changes(statements: list[Node]) -> list[str]:
    return [text_of(statement) for statement in statements if _command_name(statement) in _CHANGES_FOLDER]


def _starts_in_own_folder(statements: list[Node]) -> bool:
    """`cd ..` and `cd -` depend on the folder changes before them."""
    if not statements or _command_name(statements[0]) != "cd":
        return False
    folder = text_of(statements[0].child_by_field_name("argument"))
    return not folder.startswith(("..", "-"))


def _command_name(statement: Node) -> str:
    return text_of(statement.child_by_field_name("name")) if statement.type == "command" else ""


def _with_setup(setup: list[str], part: str) -> str:
    return " && ".join([*setup, _grouped(part)]) if setup else part


def _grouped(part: str) -> str:
    """In braces where needed, so that all of it runs only if what is put before it has worked."""
    is_one_chain = "||" not in part and len(parse("bash", part).children) == 1
    if is_one_chain:
        return part
    cannot_take_semicolon = "#" in part or part.endswith("&")
    return f"{{ {part}\n}}" if cannot_take_semicolon else f"{{ {part}; }}"

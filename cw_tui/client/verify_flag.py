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
_DEFINITIONS = ("variable_assignment", "variable_assignments", "declaration_command", "unset_command")


def split_commands(given: str) -> list[str]:
    """What one part does to the shell, such as `cd` or `export`, is put before each later part."""
    commands: list[str] = []
    carried: list[str] = []
    borrowed_folders: list[str] = []
    parts = _parts(given)
    for number, part in enumerate(parts, 1):
        statements = list(_statements(parse("bash", part)))
        if _has_its_own_folder(statements):  # "cd api && pytest; cd web && npm test"
            carried = [each for each in carried if each not in borrowed_folders]
        if _only_prepares(part, statements) and number < len(parts):
            carried.append(_grouped(part))
            continue
        commands.append(" && ".join([*carried, _grouped(part)]) if carried else part)
        preparations = list(filter(_prepares, statements))
        carried += map(text_of, preparations)
        borrowed_folders += [text_of(each) for each in preparations if _name(each) in _CHANGES_FOLDER]
    if not commands:
        raise UsageProblem('--verify is empty. Name a command that must exit 0: --verify "npm test".')
    return commands


def _parts(given: str) -> list[str]:
    """Cut at each semicolon that ends a whole command."""
    parts: list[str] = []
    rest = ""
    for piece in f"{given}\n".split(";"):
        rest += piece
        if not rest.strip() or _is_whole(rest):
            parts.append(rest.strip())
            rest = ""
        else:
            rest += ";"
    if rest:
        parts.append(_last_part(rest.removesuffix(";").strip(), given))
    joined: list[str] = []
    for part in filter(None, parts):
        # A part that reads an exit code belongs to the one before, and what follows may use what it has kept.
        if joined and ("$?" in part or "=$?" in joined[-1]):
            joined[-1] += f"; {part}"
        else:
            joined.append(part)
    return joined


def _is_whole(text: str) -> bool:
    tree = parse("bash", f"{text};")
    return not tree.has_error and bool(tree.children) and tree.children[-1].type == ";"


def _last_part(text: str, given: str) -> str:
    if ";" not in text and "'" not in text and '"' not in text:
        return text
    if parse("bash", text).has_error:
        try:
            shlex.split(text)
        except ValueError:
            raise UsageProblem(f"--verify has a quote that is never closed: {given}") from None
        if ";" in text:
            raise UsageProblem(f"--verify cannot be split into shell commands. Correct it, or use a script: {text}")
    return text


def _statements(node: Node) -> Iterator[Node]:
    """Those that run in the shell itself, one after the other."""
    for child in node.named_children:
        if child.type in ("list", "compound_statement", "redirected_statement"):
            yield from _statements(child)
        elif not child.type.endswith(("_redirect", "comment")):
            yield child


def _only_prepares(part: str, statements: list[Node]) -> bool:
    starts_a_server = any(child.type == "&" for child in parse("bash", part).children)
    work = [each for each in statements if _name(each) not in ("exit", "true", ":")]
    return starts_a_server or (bool(work) and _prepares(work[-1]))


def _prepares(node: Node) -> bool:
    if node.type == "if_statement":
        return any(map(_prepares, _statements(node)))
    if node.type in (*_DEFINITIONS, "function_definition"):
        return True
    return _name(node) in _CHANGES_SHELL or text_of(node).startswith(_SWITCHES_VERSION)


def _has_its_own_folder(statements: list[Node]) -> bool:
    if not statements or _name(statements[0]) != "cd":
        return False
    return not text_of(statements[0].child_by_field_name("argument")).startswith(("..", "-"))


def _name(node: Node) -> str:
    return text_of(node.child_by_field_name("name")) if node.type == "command" else ""


def _grouped(part: str) -> str:
    """So that it runs only if what is put before it has worked."""
    is_one_chain = "||" not in part and len(parse("bash", part).children) == 1
    return part if is_one_chain else f"{{ {part}\n}}" if "#" in part or part.endswith("&") else f"{{ {part}; }}"

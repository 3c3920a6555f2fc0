"""What can be told about Python tests without running them."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable

# With any of these, a fixture can decide a test's outcome, or replace the code under test.
_STEERS = re.compile(
    r"\b(?:autouse|skip\w*|Skip\w*|importorskip|xfail|_?exit|setattr|patch|modules|meta_path|add_marker|_pytest"
    r"|pluginmanager|exec|eval|__import__|builtins|__dict__|node)\b"
)


def same_code(old: str, new: str) -> bool:
    """Whether they differ in layout and comments alone."""
    before, now = parsed(old), parsed(new)
    same_interpreter = re.findall(r"\A#!.*", old) == re.findall(r"\A#!.*", new)
    return before is not None and now is not None and same_interpreter and ast.dump(before) == ast.dump(now)


def only_adds_fixtures(old: str, new: str, others: Iterable[str]) -> bool:
    """Whether a conftest.py gained nothing but plain fixtures, none of which replaces one of the `others`."""
    before, now = parsed(old), parsed(new)
    if before is None or now is None:
        return False
    known = set(map(ast.dump, before.body))
    added = [statement for statement in now.body if ast.dump(statement) not in known]
    taken = {name for text in (old, *others) for name in re.findall(r"(?m)^(?:def |async def |class )?(\w+)", text)}
    return known <= set(map(ast.dump, now.body)) and all(_is_plain(statement, taken) for statement in added)


def _is_plain(statement: ast.stmt, taken: set[str]) -> bool:
    nodes = list(ast.walk(statement))
    words = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "arg", "name", "module"))
    if any(isinstance(word, str) and _STEERS.search(word) for word in words) or _assigns_to_others(nodes):
        return False
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            names = [alias.asname or alias.name for alias in aliases]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            renamed = (node for node in nodes if isinstance(node, ast.keyword) and node.arg == "name")
            names = [name, *(ast.unparse(node.value).strip("'") for node in renamed)]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            names = [name]
        case ast.Expr(value=ast.Call(func=called)) if ast.unparse(called) in ("sys.path.insert", "sys.path.append"):
            return all(node.value in (0, 1, ".", "..", "src") for node in nodes if isinstance(node, ast.Constant))
        case _:
            return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not any(name in taken or name.startswith(("pytest_", "collect_ignore", "*")) for name in names)


def _assigns_to_others(nodes: list[ast.AST]) -> bool:
    """`cart.total = ...` replaces the code under test; setting up an object made on the spot does not."""
    own = {"self", *(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))}
    stored = (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    return any(ast.unparse(node).partition(".")[0] not in own for node in stored)


def parsed(source: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

"""Telling plain fixtures in a conftest.py from code that can decide a test's outcome."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from cw_tui.core.checks.languages.python import parse_python

# With any of these, a fixture can decide a test's outcome, or replace the code under test.
_STEERING_NAME = re.compile(
    r"\b(?:autouse|skip\w*|Skip\w*|importorskip|xfail|_?exit|setattr|patch|modules|meta_path|add_marker|_pytest"
    r"|pluginmanager|exec|eval|__import__|builtins|__dict__|node)\b"
)
_FIELDS_WITH_NAMES = ("id", "attr", "arg", "name", "module")
_TOP_LEVEL_NAME = re.compile(r"(?m)^(?:def |async def |class )?(\w+)")
# pytest's hooks and settings, and a star import, which may bring any of them.
_RESERVED_PREFIXES = ("pytest_", "collect_ignore", "*")
_HARMLESS_PATH_CONSTANTS = (0, 1, ".", "..", "src")


def only_adds_fixtures(old: str, new: str, other_conftests: Iterable[str]) -> bool:
    """Whether a conftest.py gained nothing but plain fixtures, none of which replaces an existing one."""
    old_module = parse_python(old)
    new_module = parse_python(new)
    if old_module is None or new_module is None:
        return False
    old_statements = set(map(ast.dump, old_module.body))
    if not old_statements <= set(map(ast.dump, new_module.body)):
        return False
    taken_names = {name for text in (old, *other_conftests) for name in _TOP_LEVEL_NAME.findall(text)}
    added = [statement for statement in new_module.body if ast.dump(statement) not in old_statements]
    return all(_is_plain(statement, taken_names) for statement in added)


def _is_plain(statement: ast.stmt, taken_names: set[str]) -> bool:
    if _has_steering_name(statement) or _patches_other_objects(statement):
        return False
    names = _defined_names(statement)
    if not names:
        return _is_harmless_expression(statement)
    return not any(name in taken_names or name.startswith(_RESERVED_PREFIXES) for name in names)


def _has_steering_name(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        for field in _FIELDS_WITH_NAMES:
            name = getattr(node, field, None)
            if isinstance(name, str) and _STEERING_NAME.search(name):
                return True
    return False


def _patches_other_objects(statement: ast.stmt) -> bool:
    """`cart.total = ...` replaces the code under test. Setting up an object that was made on the spot does not."""
    own_objects = {"self"}
    changed_objects = set()
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name, ctx=ast.Store()):
                own_objects.add(name)
            case ast.Attribute(ctx=ast.Store()):
                changed_objects.add(ast.unparse(node).partition(".")[0])
    return not changed_objects <= own_objects


def _defined_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name for alias in aliases]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name, *_name_arguments(statement)]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def _name_arguments(statement: ast.stmt) -> list[str]:
    """`cases` in `@pytest.fixture(name="cases")`."""
    keywords = [node for node in ast.walk(statement) if isinstance(node, ast.keyword)]
    return [ast.unparse(keyword.value).strip("'") for keyword in keywords if keyword.arg == "name"]


def _is_harmless_expression(statement: ast.stmt) -> bool:
    """A docstring, or putting the project on the import path."""
    match statement:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.Expr(value=ast.Call(func=callee)) if ast.unparse(callee) in ("sys.path.insert", "sys.path.append"):
            constants = [node.value for node in ast.walk(statement) if isinstance(node, ast.Constant)]
            return all(constant in _HARMLESS_PATH_CONSTANTS for constant in constants)
    return False

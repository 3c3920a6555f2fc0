"""A Python program that is its own check: the verify command executes it, and it is the product too."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Container, Iterator

from cw_tui.core.checks.file_names import has_check_name
from cw_tui.core.checks.languages.python import parse_python, shebang

# With any of these, a script may be checking something other than itself.
_REACHES_OUT = re.compile(
    r"\b(?:subprocess|os|pathlib|glob|shutil|importlib|runpy|ctypes|urllib|http|socket|sqlite3|open|exec|eval|__import__"
    r"|doctest|unittest|builtins|globals|modules|stdin|input)\b"
)
# With any of these, the new code could end the check or change its state.
_DISTURBS_THE_CHECK = re.compile(r"(?i)exit|\bquit\b|\bglobal\b")
_CHECKING_FUNCTION_NAME = re.compile("fail|expect|same|equal|compar|run|main")
_IMPORT_LINE = re.compile(r"(?m)^\s*(?:from (\S+)|import (.*))")


def with_old_self_test(old: str, new: str) -> str | None:
    """A program that tests only itself, with the new version of what it tests and the old version of all else.

    What it tests are the functions whose results it compares, and whatever only those use. None for any other file.
    """
    before = _parse_if_self_contained(old)
    now = _parse_if_self_contained(new)
    if before is None or now is None:
        return None
    check_names, tested_names = _split_names(before)
    if not tested_names:
        return None
    product = [statement for statement in now.body if _is_product(statement, check_names)]
    if any(_DISTURBS_THE_CHECK.search(ast.unparse(statement)) for statement in product):
        return None
    check = [statement for statement in before.body if not _is_product(statement, check_names)]
    return _assemble(shebang(old), [*now.body, *before.body], [*product, *check])


def _assemble(first_line: str, imports_from: list[ast.stmt], body: list[ast.stmt]) -> str:
    """The imports of both versions come first, each once."""
    imports = dict.fromkeys(ast.unparse(statement) for statement in imports_from if _is_import(statement))
    lines = [first_line] if first_line else []
    lines += imports
    lines += [ast.unparse(statement) for statement in body if not _is_import(statement)]
    return "".join(f"{line}\n" for line in lines)


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _parse_if_self_contained(source: str) -> ast.Module | None:
    module = parse_python(source)
    if module is None:
        return None
    code = ast.unparse(module)
    if _REACHES_OUT.search(code) or not sys.stdlib_module_names.issuperset(_imported_packages(code)):
        return None
    return module


def _imported_packages(code: str) -> Iterator[str]:
    for from_module, plain_modules in _IMPORT_LINE.findall(code):
        for module in (from_module or plain_modules).split(","):
            if module.strip():
                without_alias = module.split()[0]
                yield without_alias.partition(".")[0]


def _split_names(module: ast.Module) -> tuple[set[str], set[str]]:
    """The names that the check uses for its own work, and the functions that it only tests.

    The check is every statement that is no definition, and the definitions that those use, directly or not.
    """
    definitions = {name: statement for statement in module.body if (name := _defined_name(statement))}
    unvisited = [statement for statement in module.body if not _defined_name(statement)]
    check_names = set(dir(builtins))
    tested_names: set[str] = set()
    while unvisited:
        statement = unvisited.pop()
        compared = list(_compared_functions(statement, definitions))
        tested_names.update(node.id for node in compared)
        for node in ast.walk(statement):
            if not isinstance(node, ast.Name) or node in compared or node.id in check_names:
                continue
            check_names.add(node.id)
            if node.id in definitions:
                unvisited.append(definitions[node.id])
    return check_names, tested_names - check_names


def _is_product(statement: ast.stmt, check_names: set[str]) -> bool:
    name = _defined_name(statement)
    return name is not None and name not in check_names


def _defined_name(statement: ast.stmt) -> str | None:
    """The name of a function, class or constant, if the statement does nothing but define it."""
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            calls_something = any(isinstance(node, ast.Call) for node in ast.walk(statement))
            return None if calls_something else name
    return None


def _compared_functions(statement: ast.stmt, defined: Container[str]) -> Iterator[ast.Name]:
    """`total` in `total(100, 20) == 120`, but neither side of `total(100, 20) == reference(100, 20)`."""
    for node in ast.walk(statement):
        if not isinstance(node, ast.Compare) or not isinstance(node.ops[0], ast.Eq | ast.NotEq):
            continue
        called = [function for function in _functions_called_in(node) if function.id in defined]
        if len(called) == 1 and not _is_named_like_a_check(called[0].id):
            yield called[0]


def _functions_called_in(comparison: ast.Compare) -> Iterator[ast.Name]:
    """Those that are a whole side of it, and are given arguments."""
    for side in (comparison.left, *comparison.comparators):
        if isinstance(side, ast.Call) and side.args and isinstance(side.func, ast.Name):
            yield side.func


def _is_named_like_a_check(function: str) -> bool:
    return has_check_name(function) or _CHECKING_FUNCTION_NAME.search(function) is not None

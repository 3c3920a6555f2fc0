"""A Python program that is its own check: the verify command executes it, and it is the product too."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Container, Iterator

from cw_tui.core.checks.discover.names import checks
from cw_tui.core.checks.languages.python import parsed

# With any of these, a script may be checking something other than itself.
_REACHES_OUT = re.compile(
    r"\b(?:subprocess|os|pathlib|glob|shutil|importlib|runpy|ctypes|urllib|http|socket|sqlite3|open|exec|eval|__import__"
    r"|doctest|unittest|builtins|globals|modules|stdin|input)\b"
)


def with_old_self_test(old: str, new: str) -> str | None:
    """A program that tests only itself, with the new version of what it tests and the old of all else.

    What it tests are the functions whose results it compares, and whatever only those use. None for any other file.
    """
    before, now = parsed(old), parsed(new)
    if before is None or now is None or not (_is_self_contained(before) and _is_self_contained(now)):
        return None
    own = {name: statement for statement in before.body if (name := _bound(statement))}
    check = [statement for statement in before.body if not _bound(statement)]
    taken, tested = set(dir(builtins)), set[str]()
    for statement in check:  # which grows
        compared = list(_compared(statement, own))
        tested |= {name.id for name in compared}
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and node not in compared}
        check += (own[name] for name in (used - taken) & own.keys())
        taken |= used
    if not tested - taken:
        return None
    product = [each for each in now.body if (name := _bound(each)) and name not in taken]
    if any(re.search(r"(?i)exit|\bquit\b|\bglobal\b", ast.unparse(each)) for each in product):
        return None
    imports = [each for each in (*now.body, *before.body) if isinstance(each, ast.Import | ast.ImportFrom)]
    rest = [each for each in before.body if (not _bound(each) or _bound(each) in taken) and each not in imports]
    lines = (*dict.fromkeys(map(ast.unparse, imports)), *map(ast.unparse, (*product, *rest)))
    return "\n".join((*re.findall(r"\A#!.*", old), *lines, ""))


def _is_self_contained(module: ast.Module) -> bool:
    code = ast.unparse(module)
    imported = re.findall(r"(?m)^\s*(?:from (\S+)|import (.*))", code)
    names = {
        name.split()[0].partition(".")[0] for pair in imported for name in "".join(pair).split(",") if name.strip()
    }
    return names <= sys.stdlib_module_names and not _REACHES_OUT.search(code)


def _bound(statement: ast.stmt) -> str | None:
    """The name that a definition or a constant gives, if the statement does nothing else."""
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return None if any(isinstance(node, ast.Call) for node in ast.walk(statement)) else name
    return None


def _compared(statement: ast.stmt, own: Container[str]) -> Iterator[ast.Name]:
    """`total` in `total(100, 20) == 120`, but neither side of `total(100, 20) == reference(100, 20)`."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
            sides = (side for side in (node.left, *node.comparators) if isinstance(side, ast.Call) and side.args)
            called = [side.func for side in sides if isinstance(side.func, ast.Name) and side.func.id in own]
            yield from called if len(called) == 1 and not _judges(called[0].id) else ()


def _judges(name: str) -> bool:
    return checks(name) or re.search("fail|expect|same|equal|compar|run|main", name) is not None

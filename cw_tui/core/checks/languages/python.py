"""Parsing and comparing Python code."""

from __future__ import annotations

import ast
import warnings


def parse_python(source: str) -> ast.Module | None:
    """None if it does not parse."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def shebang(source: str) -> str:
    """Empty if it has none."""
    return source.partition("\n")[0] if source.startswith("#!") else ""


def same_code(old: str, new: str) -> bool:
    """Whether they differ only in layout and comments."""
    old_module = parse_python(old)
    new_module = parse_python(new)
    if old_module is None or new_module is None:
        return False
    return shebang(old) == shebang(new) and ast.dump(old_module) == ast.dump(new_module)

"""From a word of a command to the files that it stands for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.shell.call import ShellCall
from cw_tui.core.checks.tree import Tree, folder_of, resolve

_VARIABLE = r"\$\w+"


def script_path(word: str, call: ShellCall, tree: Tree, caller: str) -> str:
    """The path that a word names in the script `caller`, which may be empty.

    A variable at the start, as in `$DIR/run.sh`, is taken for the caller's folder, or else for the working folder.
    """
    relative = re.sub(rf"^{_VARIABLE}/", "", word)
    beside_caller = resolve(folder_of(caller), relative)
    in_working_folder = call.path(relative)
    if beside_caller not in tree:
        return in_working_folder
    starts_with_variable = relative != word
    if starts_with_variable or in_working_folder not in tree:
        return beside_caller
    return in_working_folder


def is_pattern(path: str) -> bool:
    return re.search(r"[*?\[{$]", path) is not None


def as_glob(path: str) -> str:
    """A variable becomes `*`. Empty if not even the first folder is known."""
    if re.match(r"[^/]*\$", path):
        return ""
    return "/" + re.sub(_VARIABLE, "*", path)


def expand_path(path: str, tree: Tree) -> list[str]:
    """The files that a path or a glob stands for. A plain path stands for itself, even if the tree lacks it."""
    if path in tree or not is_pattern(path):
        return [path]
    return match_glob(as_glob(path), tree)


def expand_folder(folder: str, tree: Tree) -> list[str]:
    """The folders that a glob stands for, as in `cd */`. Without any, it stands for itself."""
    if folder in tree.folders or not is_pattern(folder):
        return [folder]
    matches = match_glob(as_glob(folder), sorted(tree.folders))
    at_same_depth = [match for match in matches if match.count("/") == folder.count("/")]
    return at_same_depth or [folder]


def match_glob(glob: str, paths: Iterable[str]) -> list[str]:
    """To save time, the glob is compiled only if some path has its literal start and end."""
    literals = re.split(r"[*?\[\]{}\\]", glob.strip("/"))
    start = literals[0].rstrip("/")
    end = literals[-1].lstrip("/")
    candidates = (path for path in paths if path.startswith(start) and end in path)
    return [path for path in candidates if path in _compiled(glob)]


@lru_cache(maxsize=64)
def _compiled(glob: str) -> Globs:
    return Globs(glob)

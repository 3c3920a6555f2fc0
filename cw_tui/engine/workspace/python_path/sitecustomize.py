"""Loaded by each Python that starts in a workspace, whatever its version: redirects imports to the copy.

An editable install in an environment that cw has not cloned, such as conda's, would otherwise import the owner's code.
"""

import json
import os
import sys

# A proof of a worktree is a copy of a copy, so there may be several steps.
_STEPS = json.loads(os.environ.get("CW_WORKSPACE_MOVES", "[]"))


def _in_the_copy(path: str) -> str:
    real = os.path.realpath(path)
    moved = real
    for copies in _STEPS:
        containing = [folder for folder in copies if (moved + os.sep).startswith(folder + os.sep)]
        if containing:
            nearest = max(containing, key=len)
            moved = copies[nearest] + moved[len(nearest) :]
    return path if moved == real else moved


class _RedirectedFinder:
    """Wraps a finder that an editable install has added."""

    def __init__(self, finder: object) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        from importlib.util import spec_from_file_location

        spec = self._finder.find_spec(name, path, target)  # type: ignore[attr-defined]
        if spec is None or not spec.has_location:
            return spec
        moved = _in_the_copy(spec.origin)
        if moved == spec.origin:
            return spec
        if not os.path.exists(moved):
            return None
        return spec_from_file_location(name, moved)


def _redirected_if_editable(finder: object) -> object:
    is_editable = "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec")
    return _RedirectedFinder(finder) if is_editable else finder


sys.path[:] = [_in_the_copy(entry) for entry in sys.path if entry != os.path.dirname(__file__)]
sys.meta_path[:] = [_redirected_if_editable(finder) for finder in sys.meta_path]  # type: ignore[misc]

# The environment's own module of this name still has to run.
_this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this_module

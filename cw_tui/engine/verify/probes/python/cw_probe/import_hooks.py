"""Hooks into a test runner once it has been imported. Every Python loads this module, so it imports next to nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing it would load `typing`
if TYPE_CHECKING:
    from types import ModuleType, TracebackType
    from typing import Any

_SIGPIPE_EXIT_CODE = 141
# After each of these modules has loaded: the probe's module, and the function in it to call.
_HOOKS = {
    "_pytest.config": ("pytest_plugin", "hook_pytest"),
    "unittest": ("unittest_hooks", "hook_unittest"),
    "django.test.runner": ("unittest_hooks", "hook_django"),
    "tox.tox_env.api": ("tox_hooks", "hook_tox"),
}


def install() -> None:
    if any(isinstance(finder, _HookFinder) for finder in sys.meta_path):  # a second cw is on PYTHONPATH
        return
    sys.meta_path.insert(0, _HookFinder())
    _treat_broken_pipe_as_sigpipe()


class _HookFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in later_finders:
            if not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec and spec.loader:
                spec.loader = _HookLoader(spec)  # type: ignore[assignment]
                return spec
        return None


class _HookLoader:
    def __init__(self, spec: Any) -> None:
        self._spec = spec
        self._loader = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        self._spec.loader = self._loader
        self._loader.exec_module(module)
        file, function = _HOOKS[self._spec.name]
        try:
            hooks = __import__(f"{__package__}.{file}", fromlist=[function])
            getattr(hooks, function)(module)
        except Exception:  # a version that cw does not know runs as it would without cw
            return


def _treat_broken_pipe_as_sigpipe() -> None:
    """Python ignores that signal and raises instead, which would look like a failure in `python x.py | head`."""
    original = sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        original(kind, error, traceback)
        if isinstance(error, BrokenPipeError) and _is_stdout_closed():
            raise SystemExit(_SIGPIPE_EXIT_CODE)

    if os.name == "posix":
        sys.excepthook = excepthook


def _is_stdout_closed() -> bool:
    import select

    poll = select.poll()
    poll.register(1, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(0))

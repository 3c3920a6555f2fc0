"""Hooks into a test runner once it has been imported. Every Python loads this module, so it imports next to nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType, TracebackType
    from typing import Any

ENDED_BY_SIGPIPE = 141
_HOOKS = {
    "_pytest.config": ("pytest_plugin", "hook_pytest"),
    "unittest": ("unittest_hooks", "hook_unittest"),
    "django.test.runner": ("unittest_hooks", "hook_django"),
    "tox.tox_env.api": ("tox_hooks", "hook_tox"),
}


def install() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):  # a second cw is on PYTHONPATH
        return
    sys.meta_path.insert(0, _Finder())
    _exit_like_sigpipe_on_a_closed_pipe()


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec and spec.loader:
                spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, spec: Any) -> None:
        self._spec = spec
        self._loader = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        file, function = _HOOKS[self._spec.name]
        try:
            hooks = __import__(f"{__package__}.{file}", fromlist=[function])
            getattr(hooks, function)(module)
        except Exception:  # a version that cw does not know runs as it would without cw
            return


def _exit_like_sigpipe_on_a_closed_pipe() -> None:
    """Python ignores that signal and raises instead, which would look like a failure in `python x.py | head`."""
    usual = sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        usual(kind, error, traceback)
        if isinstance(error, BrokenPipeError) and _has_lost_its_reader():
            raise SystemExit(ENDED_BY_SIGPIPE)

    if os.name == "posix":
        sys.excepthook = excepthook


def _has_lost_its_reader() -> bool:
    import select

    poll = select.poll()
    poll.register(1, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(0))

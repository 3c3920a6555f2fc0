"""A context for an adapter that has no engine behind it: to probe it, to list its conversations, or to test it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.agents.contract import Call, Context


class _NoWatcher:
    def watch(self, paths: Sequence[Path], changed: Callable[[], None]) -> Callable[[], None]:
        return lambda: None


class _NoCalls:
    def recent(self, source: str) -> Sequence[Call]:
        return ()

    def claim(self, call: Call) -> None:
        pass

    def reply(self, call: Call, text: str | None) -> bool:
        return False


def standalone_context(cwd: Path, state_dir: Path, **fields: Any) -> Context:
    context = Context(
        name="agent",
        project=cwd,
        cwd=cwd,
        state_dir=state_dir,
        memory={},
        wake=lambda: None,
        watcher=_NoWatcher(),
        calls=_NoCalls(),
    )
    return replace(context, **fields)

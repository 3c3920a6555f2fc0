"""What `cw poke` and the panel ask of the engine."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cw_tui.config.loading import merged
from cw_tui.engine.run.request import Request

TIMES = 30


def as_poke(request: Request, times: int = TIMES, every: float | None = None, text: str | None = None) -> Request:
    overrides: dict[str, Any] = {"guard": {"max_rounds": times}}
    if every is not None:
        overrides["guard"]["poll_interval"] = f"{every:f}s"
    if text is not None:
        overrides["poke"] = {"text": text}
    return replace(request, mode="poke", overrides=merged(request.overrides, overrides))

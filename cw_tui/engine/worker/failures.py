"""From an exception to the ending that it means."""

from __future__ import annotations

import logging
from pathlib import Path

from adapters.agents.contract import NoSession, Unavailable
from adapters.errors import Problem
from cw_tui.core.endings import Ended, Ending, Scope
from cw_tui.core.outages import Cause
from cw_tui.core.stops import Stop

log = logging.getLogger(__name__)


class CannotWork(Exception):
    """Trying this agent again is of no use."""

    def __init__(self, cause: Cause, detail: str, stop: Stop = Stop.NEEDS_HUMAN) -> None:
        super().__init__(detail)
        self.cause = cause
        self.detail = detail
        self.stop = stop


class HandedOver(Exception):
    """Another agent is on duty now, and needs a connection of its own."""


def ending_for(error: Exception, worker: str, log_path: Path) -> Ending:
    match error:
        case Ended():
            return error.ending
        case NoSession():
            return Ending(Scope.ASSIGNMENT, Stop.AGENT_GONE, str(error))
        case Problem():
            return Ending(Scope.ASSIGNMENT, Stop.ERROR, str(error))
        case Unavailable() | OSError():
            return Ending(Scope.WORKER, Stop.ERROR, str(error))
    log.error("The worker %s failed.", worker, exc_info=error)
    return Ending(Scope.WORKER, Stop.ERROR, f"cw or the adapter failed ({error!r}). See {log_path}.")

"""The life of a worker, which drives one agent and does one thing at a time."""

from typing import Literal

from cw_tui.core.states.table import StateTable

WorkerState = Literal["free", "supervising", "delivering", "stopping"]

WorkerEvent = Literal[
    "assignment is ready",
    "errand waits",  # a mention or the owner's whip, to deliver without supervision
    "assignment ends",
    "worker fails",  # or the run does: no other assignment would fare better
    "halt",  # by the owner, or a signal
    "withdraw",  # the assignment in hand is no longer this worker's
    "finished",  # every effect so far is performed
]

WorkerEffect = Literal[
    "stand by",
    "supervise",
    "deliver",
    "interrupt",  # the three above; what stops a worker is never interrupted
    "adopt turn",
    "end turn",
    "end processes",
    "refuse errand",
    "end assignment",
    "end all assignments",
]

INTERRUPTIBLE: tuple[WorkerEffect, ...] = ("stand by", "supervise", "deliver")
_HALTING: list[WorkerEffect] = ["interrupt", "adopt turn", "end turn", "end processes", "end all assignments"]
_WITHDRAWING: list[WorkerEffect] = ["interrupt", "adopt turn", "end turn", "end assignment"]

WORKER: StateTable[WorkerState, WorkerEvent, WorkerEffect] = {
    "free": {
        "assignment is ready": ("supervising", ["supervise"]),
        "errand waits": ("delivering", ["deliver"]),
        "withdraw": ("stopping", _WITHDRAWING),
        "halt": ("stopping", _HALTING),
        "finished": ("free", ["stand by"]),
    },
    "supervising": {
        "assignment ends": ("stopping", ["end turn", "end assignment"]),
        "withdraw": ("stopping", _WITHDRAWING),
        "worker fails": ("stopping", ["end turn", "end all assignments"]),
        "halt": ("stopping", _HALTING),
    },
    "delivering": {
        "worker fails": ("stopping", ["end turn", "refuse errand", "end all assignments"]),
        "halt": ("stopping", _HALTING),
        "finished": ("free", ["stand by"]),
    },
    "stopping": {
        "halt": ("stopping", _HALTING),
        # What was interrupted may still report its own end.
        "assignment ends": ("stopping", []),
        "worker fails": ("stopping", []),
        "finished": ("free", ["stand by"]),
    },
}

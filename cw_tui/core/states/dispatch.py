"""The life of one message to an agent.

A dispatch is booked before it is sent, and is `running` only once the agent's own records show it. An engine that is
killed at any point can therefore tell whether to send it, and so neither loses nor doubles it.
"""

from typing import Literal, NamedTuple

from cw_tui.core.states.table import StateTable

DispatchKind = Literal["whip", "poke", "owner", "mention"]
"""The judge writes a whip or a poke, the owner a whip of their own, and a Room a mention."""

DispatchState = Literal["queued", "pending", "accepted", "running", "completed", "replied", "blocked"]

DispatchEvent = Literal[
    "book",
    "unbook",  # it was never sent, and waits for a later turn
    "hand over",
    "see",  # in the agent's own records
    "lose",  # those records show that it never arrived
    "retry",  # it arrived, but the agent's model refused it
    "complete",
    "fail",  # its turn ran, but left no answer that a Room may get
    "block",
    "abandon",  # its run was replaced
    "reply",  # its answer is posted in the Room
]

DispatchEffect = Literal["charge round", "refund round", "announce", "count attempt", "count turn"]

DISPATCH: StateTable[DispatchState, DispatchEvent, DispatchEffect] = {
    "queued": {
        "book": ("pending", ["charge round"]),
        "block": ("blocked", []),
    },
    "pending": {
        "hand over": ("accepted", ["announce"]),
        "see": ("running", ["announce"]),
        "unbook": ("queued", ["refund round"]),
        "block": ("blocked", ["refund round"]),
        "abandon": ("blocked", []),
    },
    "accepted": {
        "see": ("running", []),
        "lose": ("pending", []),
        "block": ("blocked", ["refund round"]),
        "abandon": ("blocked", []),
    },
    "running": {
        "complete": ("completed", ["count turn"]),
        "retry": ("pending", ["count attempt"]),
        "fail": ("blocked", ["count turn"]),
        "block": ("blocked", ["refund round"]),
        "abandon": ("blocked", []),
    },
    "completed": {
        "reply": ("replied", []),
    },
    "replied": {},
    "blocked": {},
}

IN_FLIGHT: tuple[DispatchState, ...] = ("pending", "accepted", "running")
FROM_THE_JUDGE: tuple[DispatchKind, ...] = ("whip", "poke")

ErrorKind = Literal[
    "failed",
    "needs-human",  # trying again will not fix it
    "stopped",
    "interrupted",
    "withdrawn",
]


class DispatchError(NamedTuple):
    kind: ErrorKind
    text: str


STOPPED = DispatchError("stopped", "The turn was stopped.")
INTERRUPTED = DispatchError("interrupted", "The owner interrupted the turn.")
WITHDRAWN = DispatchError("withdrawn", "It was withdrawn.")

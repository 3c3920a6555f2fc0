"""The life of one piece of work, such as a plan, a poke or a task.

A round is one trip through `watching`, `judging` and `waiting`. Only a verdict leads to `done`, and only `waiting`,
where the guards are checked, books a whip. The store keeps just the ending: without one, an assignment is `set aside`
when an engine starts.
"""

from typing import Literal

from cw_tui.core.states.table import StateTable

AssignmentState = Literal[
    "set aside", "ready", "starting", "watching", "judging", "waiting", "taking tasks", "done", "stopped"
]

AssignmentEvent = Literal[
    "continue",
    "open",  # a worker's share of a backlog, which has no rounds of its own
    "take",  # by its worker
    "started",
    "agent is free",
    "judged",
    "waited",  # the verdict may be out of date by now
    "guards allow",
    "finish",
    "stop",
    "reopen",  # for errands alone
]

AssignmentEffect = Literal["start", "watch", "judge", "check guards", "book", "record ending", "clear ending"]

ASSIGNMENT: StateTable[AssignmentState, AssignmentEvent, AssignmentEffect] = {
    "set aside": {
        "continue": ("ready", ["clear ending"]),
        "open": ("taking tasks", ["clear ending"]),
        "stop": ("stopped", ["record ending"]),
    },
    "ready": {
        "take": ("starting", ["start"]),
        "stop": ("stopped", ["record ending"]),
    },
    "starting": {
        "started": ("watching", ["watch"]),
        "stop": ("stopped", ["record ending"]),
    },
    "watching": {
        "agent is free": ("judging", ["judge"]),
        "stop": ("stopped", ["record ending"]),
    },
    "judging": {
        "judged": ("waiting", ["check guards"]),
        "finish": ("done", ["record ending"]),
        "stop": ("stopped", ["record ending"]),
    },
    "waiting": {
        "guards allow": ("watching", ["book", "watch"]),
        "waited": ("watching", ["watch"]),
        "stop": ("stopped", ["record ending"]),
    },
    "taking tasks": {
        "finish": ("done", ["record ending"]),
        "stop": ("stopped", ["record ending"]),
    },
    "done": {
        "continue": ("ready", ["clear ending"]),
        "open": ("taking tasks", ["clear ending"]),
    },
    "stopped": {
        "continue": ("ready", ["clear ending"]),
        "open": ("taking tasks", ["clear ending"]),
        "reopen": ("set aside", ["clear ending"]),
    },
}

SUPERVISED: tuple[AssignmentState, ...] = ("ready", "starting", "watching", "judging", "waiting", "taking tasks")

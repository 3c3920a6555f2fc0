"""The life of one task of a backlog. It has no effects: the scheduler looks at the states."""

from typing import Literal

from cw_tui.core.states.table import StateTable

TaskState = Literal["waiting", "ready", "working", "landing", "landed", "merged", "parked", "dropped", "done"]

TaskEvent = Literal[
    "unblock",  # all that it waits for has landed
    "block",
    "take",  # by a worker
    "release",  # its worker cannot go on, for a reason that is not the task's
    "finish",  # the agent has declared done
    "send back",  # for a conflict, a red check or a doubt
    "land",  # also when its commit is found on the branch
    "merge",
    "unmerge",  # the owner has undone the merge
    "park",
    "reopen",  # by the owner's answer or edit, or because its commit is gone
    "drop",
    "tick",  # by the owner, in the file
]

TASK: StateTable[TaskState, TaskEvent, None] = {
    "waiting": {
        "unblock": ("ready", []),
        "park": ("parked", []),
        "land": ("landed", []),
        "drop": ("dropped", []),
        "tick": ("done", []),
    },
    "ready": {
        "block": ("waiting", []),
        "take": ("working", []),
        "park": ("parked", []),
        "land": ("landed", []),
        "drop": ("dropped", []),
        "tick": ("done", []),
    },
    "working": {
        "finish": ("landing", []),
        "release": ("waiting", []),
        "park": ("parked", []),
        "land": ("landed", []),
        "drop": ("dropped", []),
        "tick": ("done", []),
    },
    "landing": {
        "land": ("landed", []),
        "send back": ("working", []),
        "release": ("waiting", []),
        "park": ("parked", []),
        "drop": ("dropped", []),
        "tick": ("done", []),
    },
    "landed": {
        "merge": ("merged", []),
        "reopen": ("waiting", []),
        "drop": ("dropped", []),
    },
    "merged": {
        "unmerge": ("landed", []),
    },
    "parked": {
        "reopen": ("waiting", []),
        "land": ("landed", []),
        "drop": ("dropped", []),
        "tick": ("done", []),
    },
    "dropped": {
        "reopen": ("waiting", []),
        "land": ("landed", []),
    },
    "done": {
        "reopen": ("waiting", []),
        "land": ("landed", []),
    },
}

IN_HAND: tuple[TaskState, ...] = ("working", "landing")
OPEN: tuple[TaskState, ...] = ("waiting", "ready", *IN_HAND, "parked")
HAS_LANDED: tuple[TaskState, ...] = ("landed", "merged")
FINISHED: tuple[TaskState, ...] = (*HAS_LANDED, "done")

"""A state machine as a table: for each state, the events that may happen, each with the next state and its effects."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

StateT = TypeVar("StateT")
EventT = TypeVar("EventT")
EffectT = TypeVar("EffectT")

StateTable = Mapping[StateT, Mapping[EventT, tuple[StateT, Sequence[EffectT]]]]


class IllegalTransition(Exception):
    """A bug in cw: the table has no such event in that state."""


def step(table: StateTable[StateT, EventT, EffectT], state: StateT, event: EventT) -> tuple[StateT, Sequence[EffectT]]:
    if event not in table[state]:
        raise IllegalTransition(f'"{event}" cannot happen in the state "{state}"')
    return table[state][event]

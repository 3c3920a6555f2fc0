"""What the readers of agents' JSONL records share."""

from __future__ import annotations

import contextlib
import re
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from adapters.agents.contract import Dispatch, Fault, Observation, State
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json, decoded, field, tables
from adapters.agents.turns import Turn
from adapters.tail import Tail
from adapters.text import plain

TEXT_LIMIT = 200_000
_TAG = re.compile(r"\[cw:[^\]\s]{1,80}\]")


class Transcript(ABC):
    """Folds a conversation's records, from `offset` on, into the state of its last turn.

    `since` is when supervision began, for an agent whose records have no running totals.
    """

    def __init__(self, path: Path, offset: int = 0, since: float = 0) -> None:
        self.path = path
        self.since = since
        self._lock = threading.Lock()
        self._tail = Tail(path, offset, self.wanted, self._reset)
        self._reset()

    def _reset(self) -> None:
        """Called at the start, and again if the file shrinks or is replaced."""
        self._tags: deque[str] = deque(maxlen=200)

    @classmethod
    @abstractmethod
    def start(cls, path: Path) -> int:
        """The offset from which the records tell the present state."""

    @staticmethod
    @abstractmethod
    def wanted(line: bytes) -> object:
        """A quick test, so that most lines need not be parsed."""

    @abstractmethod
    def apply(self, record: Json) -> None:
        """Updates the state from one record. May raise `SHAPE_ERRORS`, and the record is then skipped."""

    @property
    @abstractmethod
    def last_turn(self) -> Observation:
        """As far as the records tell. An unfinished turn is `WORKING`, whether or not its process lives."""

    @property
    def meter(self) -> str:
        """The conversation's id."""
        return self.path.stem

    def read(self) -> Observation:
        with self._lock:
            for record in self._tail.read():
                with contextlib.suppress(*SHAPE_ERRORS):
                    self.apply(record)
            return replace(self.last_turn, active_at=self._changed_at())

    def shows(self, dispatch: Dispatch) -> bool:
        """Only a prompt counts: the tag may also turn up in a tool's output, from cw's journal."""
        return dispatch.tag in self._tags

    def _note_prompt(self, text: str) -> None:
        self._tags.extend(tags_in(text))

    def _changed_at(self) -> float | None:
        with contextlib.suppress(OSError):
            return self.path.stat().st_mtime
        return None


def tags_in(text: str) -> list[str]:
    return _TAG.findall(text)


def text_of(content: Any) -> str:
    """The text of a message whose content is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    texts = [field(block, "text") for block in tables(content)]
    return "\n".join(text for text in texts if isinstance(text, str))


def epoch(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def readable_events(output: str, describe: Callable[[Json], Iterable[str]]) -> str:
    """A headless turn's events as text. A line that is not an event is shown as it is, and an empty one is dropped."""
    shown: list[str] = []
    for line in output.split("\n"):
        if line.startswith("{"):
            with contextlib.suppress(*SHAPE_ERRORS):
                shown += describe(decoded(line))
        else:
            shown.append(line)
    return "".join(f"{plain(line)}\n" for line in shown if line)


def failed_turn(turn: Turn, message: str) -> Observation:
    """A headless turn whose events name no cause."""
    exited_with_error = turn.ended_by is None and (turn.exit_code or 0) > 0
    # With no output at all it has refused its flags or its settings, and would refuse every further whip too.
    refused_to_start = exited_with_error and not turn.stdout.strip()
    fault = Fault.ACCOUNT if refused_to_start else Fault.FAILED
    return Observation(State.ERROR, fault=fault, detail=turn.how_it_ended(message))

"""The transcript of the conversation that a run has bound, and where cw began to read it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from adapters.agents.support.transcript import Transcript

AnyTranscript = TypeVar("AnyTranscript", bound=Transcript)


class BoundTranscript(Generic[AnyTranscript]):
    """Its position is kept in `memory["reading"]`, so that a later engine finds every dispatch of this run.

    since   when cw bound the conversation
    offset  where in the file cw began to read
    begun   whether the conversation has ever had a transcript
    """

    def __init__(
        self, memory: MutableMapping[str, Any], reader: type[AnyTranscript], find_path: Callable[[str], Path | None]
    ) -> None:
        self._memory = memory
        self._reader = reader
        self._find_path = find_path
        self.current: AnyTranscript | None = None

    @property
    def has_existed(self) -> bool:
        return bool(self._memory.get("reading", {}).get("begun"))

    def reset(self, *, from_start: bool) -> None:
        """For when another conversation is bound."""
        reading = {"since": time.time()}
        if from_start:
            reading["offset"] = 0
        self._memory["reading"] = reading
        self.current = None

    async def open(self, session: str) -> None:
        """Sets `current`, once the conversation has a transcript."""
        if self.current:
            return
        path = await asyncio.to_thread(self._find_path, session)
        stored = self._memory.get("reading", {})
        reading = {"since": time.time(), **stored}
        reading["begun"] = bool(path) or self.has_existed
        if "offset" not in reading:
            reading["offset"] = await asyncio.to_thread(self._reader.start, path) if path else 0
        if reading != stored:
            self._memory["reading"] = reading
        self.current = self._reader(path, reading["offset"], reading["since"]) if path else None

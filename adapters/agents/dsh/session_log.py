"""Following the log of one DSH conversation and those of its subagents. Nothing here writes or locks."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from adapters.agents.contract import Dispatch, Observation, State, Usage
from adapters.agents.dsh.conversation import Conversation, is_relevant
from adapters.agents.dsh.frames import FrameTail
from adapters.agents.dsh.paths import LOCK_FILE, find_session_folder, newest_log
from adapters.agents.support.lenient_json import text
from adapters.process.locks import lock_holder

# Following begins at least this far from the end.
RECENT_BYTES = 1 << 20
# A subagent's id comes from the log, and becomes part of a path.
_SAFE_ID = re.compile(r"[\w-]+")


class SessionLog:
    def __init__(
        self, home: Path, session: str, starts: Mapping[str, int] | None = None, ancestors: tuple[str, ...] = ()
    ) -> None:
        self.id = session
        self.starts = {path: start for path, start in (starts or {}).items() if session in Path(path).parts}
        """Where reading began, by file. Given these, a later `SessionLog` finds the same prompts and totals."""
        self.folder: Path | None = None
        self.conversation = Conversation()
        self._home = home
        self._ancestors = ancestors
        self._frames: FrameTail | None = None
        self._subagents: dict[str, SessionLog] = {}

    def read(self) -> None:
        """Reads what is new since the last call. Blocks."""
        self._open_newest_file()
        if self._frames:
            for record in self._frames.read():
                self.conversation.add(record)
        self._add_new_subagents()
        for subagent in self._subagents.values():
            subagent.read()

    @property
    def exists(self) -> bool:
        return self._frames is not None

    @property
    def file(self) -> Path | None:
        return self._frames.path if self._frames else None

    @property
    def has_lock_file(self) -> bool:
        """There is none before DSH 0.2, or on Windows."""
        return self.folder is not None and (self.folder / LOCK_FILE).exists()

    @property
    def holder(self) -> int | None:
        """The pid of the DSH that has the conversation open."""
        return lock_holder(self.folder / LOCK_FILE) if self.folder else None

    @property
    def folders_to_watch(self) -> list[Path]:
        busy_subagents = [log for log in self._descendants() if log.conversation.is_running]
        return [log.folder for log in (self, *busy_subagents) if log.folder]

    @property
    def has_running_subagent(self) -> bool:
        """Its result will start a turn of this conversation, without a prompt."""
        return any(log.conversation.is_running and log.holder for log in self._descendants())

    def sandbox_mode(self) -> str:
        """Blocks. DSH records the mode when the conversation begins, and when its owner changes it."""
        if self._frames is None:
            return ""
        mode = ""
        for record in FrameTail(self._frames.path, lambda line: b'"sandbox/mode"' in line).read():
            if record.get("type") == "sandbox/mode":
                mode = text(record, "data", "mode")
        return mode

    def observation(self, dispatch: Dispatch | None) -> Observation:
        conversation = self.conversation
        observation = replace(conversation.observation, usage=self._usage())
        if dispatch and conversation.has_received(dispatch.tag):
            observation = replace(observation, seen=True)
        elif dispatch and conversation.has_queued(dispatch.tag):
            observation = replace(observation, queued=True)

        if self._frames is None:
            return observation
        if self._frames.is_damaged or not conversation.is_understood:
            return replace(observation, state=State.UNKNOWN, detail=f"cw cannot read the end of {self._frames.path}")
        return observation

    def _usage(self) -> Usage:
        conversations = [log.conversation for log in (self, *self._descendants())]
        return Usage(
            self.id,
            input_tokens=sum(conversation.input_tokens for conversation in conversations),
            cached_tokens=sum(conversation.cached_tokens for conversation in conversations),
            output_tokens=sum(conversation.output_tokens for conversation in conversations),
        )

    def _open_newest_file(self) -> None:
        if self.folder is None:
            self.folder = find_session_folder(self._home, self.id)
        path = newest_log(str(self.folder)) if self.folder else None
        if path is None:
            self._frames = None
        elif self._frames is None:
            self._frames = self._follow_file(Path(path))
        elif str(self._frames.path) != path:
            self._start_over()
            self._frames = self._follow_file(Path(path))

    def _follow_file(self, path: Path) -> FrameTail:
        if str(path) not in self.starts:
            is_subagent = bool(self._ancestors)
            self.starts[str(path)] = 0 if is_subagent else _offset_before_last_turn(path)
        start = self.starts[str(path)]
        if start > 0:
            header = next(FrameTail(path, is_relevant).read(), {})
            self.conversation.add(header)
        return FrameTail(path, is_relevant, self._start_over, start)

    def _add_new_subagents(self) -> None:
        lineage = (*self._ancestors, self.id)
        for subagent in self.conversation.subagents:
            is_new = subagent not in self._subagents and subagent not in lineage
            if is_new and _SAFE_ID.fullmatch(subagent):
                self._subagents[subagent] = SessionLog(self._home, subagent, ancestors=lineage)

    def _descendants(self) -> Iterator[SessionLog]:
        for subagent in self._subagents.values():
            yield subagent
            yield from subagent._descendants()

    def _start_over(self) -> None:
        self.conversation = Conversation()


def _offset_before_last_turn(path: Path) -> int:
    distance = RECENT_BYTES
    with contextlib.suppress(OSError):
        while (offset := path.stat().st_size - distance) > 0:
            records = FrameTail(path, lambda line: b"turn/start" in line, offset=offset).read()
            if any(record.get("type") == "turn/start" for record in records):
                return offset
            distance *= 4
    return 0

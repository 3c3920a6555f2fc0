"""The sessions under DSH's home: finding, listing and following them. Nothing here writes or locks."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import zstandard

from adapters.agents.contract import Dispatch, Observation, Session, State, Usage
from adapters.agents.dsh.conversation import Conversation, wanted
from adapters.agents.dsh.frames import Frames, last_frames
from adapters.agents.support.lenient_json import Json, decoded, number, text
from adapters.process.locks import lock_holder, lock_holders

LOCK = "session.lock"
_LOG = re.compile(r"session(?:\.v(\d+))?\.jsonl\.zstd")
# A listing unpacks this much of a log's start, for its title, and looks this far from its end, for its state.
_HEAD, _TAIL = 96 << 10, 128 << 10
# Following begins at least this far from the end.
RECENT_BYTES = 1 << 20


class Log:
    """One session and its subagents, followed from where the last look ended."""

    def __init__(
        self, home: Path, session: str, starts: Mapping[str, int] | None = None, ancestors: tuple[str, ...] = ()
    ) -> None:
        self.id, self._line = session, (*ancestors, session)
        self.starts = {path: start for path, start in (starts or {}).items() if session in Path(path).parts}
        """Where reading began, by file. Given to a later `Log`, it finds the same prompts and the same totals."""
        self.folder: Path | None = None
        self.conversation = Conversation()
        self._home = home
        self._frames: Frames | None = None
        self._children: dict[str, Log] = {}

    def read(self) -> None:
        """Blocks."""
        self.folder = self.folder or next((f for f in _project_folders(self._home, self.id) if f.is_dir()), None)
        path = self.folder and _newest_log(str(self.folder))
        if path and (self._frames is None or str(self._frames.path) != path):
            if self._frames:
                self._restart()
            self._frames = self._follow(Path(path))
        elif not path:
            self._frames = None
        for record in self._frames.read() if self._frames else ():
            self.conversation.take(record)
        for child in self.conversation.children:
            if child not in (*self._children, *self._line) and re.fullmatch(r"[\w-]+", child):
                self._children[child] = Log(self._home, child, ancestors=self._line)
        for log in self._children.values():
            log.read()

    @property
    def exists(self) -> bool:
        return self._frames is not None

    @property
    def has_lock(self) -> bool:
        """Not before DSH 0.2, and not on Windows."""
        return bool(self.folder and (self.folder / LOCK).exists())

    @property
    def holder(self) -> int | None:
        return lock_holder(self.folder / LOCK) if self.folder else None

    @property
    def watched(self) -> list[Path]:
        busy = [log for log in self._family() if log is self or log.conversation.running]
        return [log.folder for log in busy if log.folder]

    @property
    def subagent_running(self) -> bool:
        """Its result will start a turn of this session, unprompted."""
        return any(log.conversation.running and log.holder for log in self._family() if log is not self)

    def sandbox_mode(self) -> str:
        """Blocks. It is recorded when the session begins, and when its owner changes it."""
        records = Frames(self._frames.path, lambda line: b'"sandbox/mode"' in line).read() if self._frames else ()
        modes = [text(record, "data", "mode") for record in records if record.get("type") == "sandbox/mode"]
        return modes[-1] if modes else ""

    def observation(self, dispatch: Dispatch | None) -> Observation:
        conversation = self.conversation
        tokens = [sum(counts) for counts in zip(*(log.conversation.tokens for log in self._family()), strict=True)]
        seen = bool(dispatch and conversation.shows(dispatch.tag))
        queued = bool(dispatch and not seen and conversation.queues(dispatch.tag))
        usage = Usage(self.id, tokens[0], tokens[1], tokens[2])
        observation = replace(conversation.observation, seen=seen, queued=queued, usage=usage)
        if self._frames and (self._frames.damaged or not conversation.understood):
            return replace(observation, state=State.UNKNOWN, detail=f"cw cannot read the end of {self._frames.path}")
        return observation

    def _follow(self, path: Path) -> Frames:
        is_subagent = len(self._line) > 1
        if str(path) not in self.starts:
            self.starts[str(path)] = 0 if is_subagent else _start_of_recent(path)
        if start := self.starts[str(path)]:
            self.conversation.take(next(Frames(path, wanted).read(), {}))  # the header
        return Frames(path, wanted, self._restart, start)

    def _family(self) -> Iterator[Log]:
        yield self
        for child in self._children.values():
            yield from child._family()

    def _restart(self) -> None:
        self.conversation = Conversation()


def _start_of_recent(path: Path) -> int:
    """Far enough back to take in the whole of the last turn."""
    reach = RECENT_BYTES
    with contextlib.suppress(OSError):
        while (start := path.stat().st_size - reach) > 0:
            records = Frames(path, lambda line: b"turn/start" in line, offset=start).read()
            if any(record.get("type") == "turn/start" for record in records):
                return start
            reach *= 4
    return 0


def list_sessions(home: Path) -> list[Session]:
    """Newest first, without subagents. Blocks."""
    decompressor, sessions = zstandard.ZstdDecompressor(), {}
    for project in _subfolders(str(home / "sessions")):
        for folder in _subfolders(project):
            with contextlib.suppress(OSError):
                if (path := _newest_log(folder)) and (session := _summary(path, decompressor)):
                    sessions[Path(folder, LOCK)] = session
    held = lock_holders(sessions)
    listed = (_with_lock(session, lock, held=lock in held) for lock, session in sessions.items())
    return sorted(listed, key=lambda session: session.updated_at, reverse=True)


def _with_lock(session: Session, lock: Path, *, held: bool) -> Session:
    if held:
        return replace(session, open=True)
    if session.state in (State.WORKING, State.AWAITING_APPROVAL, State.AWAITING_INPUT):
        return replace(session, state=State.GONE if lock.exists() else State.UNKNOWN)
    return session


def _summary(path: str, decompressor: zstandard.ZstdDecompressor) -> Session | None:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        tail = start = file.read(_TAIL)
        if status.st_size > _TAIL:
            file.seek(-_TAIL, os.SEEK_END)
            tail = file.read()
    head = _unpack_head(start, decompressor)
    header = decoded(head[: head.find(b"\n")])
    if header.get("type") != "session" or number(header, "delegationDepth") or header.get("origin") == "subagent":
        return None
    last_turn = Conversation()
    for record in _since_last_boundary(tail, decompressor):
        last_turn.take(record)
    titled = head.rfind(b'{"type":"session/title",')
    title = last_turn.title or text(decoded(head[titled : head.find(b"\n", titled)]), "data", "title")
    state = last_turn.observation.state if last_turn.understood else State.UNKNOWN
    session = text(header, "id") or Path(path).parent.name
    return Session(
        session, state, text(header, "cwd"), title, status.st_mtime, last_turn.turns or None, status.st_size, path
    )


def _unpack_head(start: bytes, decompressor: zstandard.ZstdDecompressor) -> bytes:
    for size in (_HEAD, 1 << 10):
        with contextlib.suppress(zstandard.ZstdError):
            return decompressor.stream_reader(start, read_across_frames=size == _HEAD).read(size)
    return b""


def _since_last_boundary(tail: bytes, decompressor: zstandard.ZstdDecompressor) -> list[Json]:
    """From the last start or end of a turn, or of a step, on."""
    records: list[Json] = []
    for frame in last_frames(tail, decompressor, wanted):
        records[:0] = frame
        if any(record.get("type") in ("turn/start", "turn/end", "step/start") for record in frame):
            break
    return records


def _newest_log(folder: str) -> str | None:
    """DSH leaves the old file in place when it moves a session to a newer format."""
    try:
        formats = {int(found[1] or 0): found[0] for found in map(_LOG.fullmatch, os.listdir(folder)) if found}
    except OSError:
        return None
    return os.path.join(folder, formats[max(formats)]) if formats else None


def _project_folders(home: Path, session: str) -> Iterator[Path]:
    return (Path(project, session) for project in _subfolders(str(home / "sessions")))


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir()]
    except OSError:
        return []

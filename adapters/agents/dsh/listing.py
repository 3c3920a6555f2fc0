"""Listing DSH's conversations from the two ends of each log. Nothing here writes or locks."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from pathlib import Path

import zstandard

from adapters.agents.contract import Session, State
from adapters.agents.dsh.conversation import UNFINISHED, Conversation, is_relevant
from adapters.agents.dsh.frames import last_frames
from adapters.agents.dsh.paths import LOCK_FILE, newest_log, session_folders
from adapters.agents.support.lenient_json import Json, decoded, number, text
from adapters.process.locks import lock_holders

# How much of a log's start is unpacked for its title, or for its header alone if the rest is damaged.
_HEAD_BYTES = 96 << 10
_HEADER_BYTES = 1 << 10
# How much of its end is read for its state.
_TAIL_BYTES = 128 << 10
_BOUNDARIES = ("turn/start", "turn/end", "step/start")


def list_sessions(home: Path) -> list[Session]:
    """Newest first, without subagents. Blocks."""
    decompressor = zstandard.ZstdDecompressor()
    session_by_lock = {}
    for folder in session_folders(home):
        with contextlib.suppress(OSError):
            session = _read_session(folder, decompressor)
            if session:
                session_by_lock[Path(folder, LOCK_FILE)] = session
    held = lock_holders(session_by_lock)
    sessions = [_apply_lock(session, lock, is_held=lock in held) for lock, session in session_by_lock.items()]
    return sorted(sessions, key=lambda session: session.updated_at, reverse=True)


def _apply_lock(session: Session, lock: Path, *, is_held: bool) -> Session:
    if is_held:
        return replace(session, open=True)
    if session.state in UNFINISHED:
        return replace(session, state=State.GONE if lock.exists() else State.UNKNOWN)
    return session


def _read_session(folder: str, decompressor: zstandard.ZstdDecompressor) -> Session | None:
    path = newest_log(folder)
    if path is None:
        return None
    status, packed_head, packed_tail = _read_both_ends(path)
    head = _unpack_head(packed_head, decompressor)
    header = _record_at(head, 0)
    if header.get("type") != "session" or _is_subagent(header):
        return None

    last_turn = Conversation()
    for record in _records_since_last_boundary(packed_tail, decompressor):
        last_turn.add(record)
    return Session(
        id=text(header, "id") or Path(folder).name,
        state=last_turn.observation.state if last_turn.is_understood else State.UNKNOWN,
        cwd=text(header, "cwd"),
        title=last_turn.title or _last_title(head),
        updated_at=status.st_mtime,
        turns=last_turn.turns or None,
        size=status.st_size,
        path=path,
    )


def _read_both_ends(path: str) -> tuple[os.stat_result, bytes, bytes]:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        head = file.read(_TAIL_BYTES)
        if status.st_size <= _TAIL_BYTES:
            return status, head, head
        file.seek(-_TAIL_BYTES, os.SEEK_END)
        return status, head, file.read()


def _unpack_head(packed: bytes, decompressor: zstandard.ZstdDecompressor) -> bytes:
    with contextlib.suppress(zstandard.ZstdError):
        return decompressor.stream_reader(packed, read_across_frames=True).read(_HEAD_BYTES)
    with contextlib.suppress(zstandard.ZstdError):
        return decompressor.stream_reader(packed, read_across_frames=False).read(_HEADER_BYTES)
    return b""


def _is_subagent(header: Json) -> bool:
    return number(header, "delegationDepth") > 0 or header.get("origin") == "subagent"


def _last_title(head: bytes) -> str:
    start = head.rfind(b'{"type":"session/title",')
    if start < 0:
        return ""
    return text(_record_at(head, start), "data", "title")


def _record_at(lines: bytes, start: int) -> Json:
    return decoded(lines[start : lines.find(b"\n", start)])


def _records_since_last_boundary(packed_tail: bytes, decompressor: zstandard.ZstdDecompressor) -> list[Json]:
    records: list[Json] = []
    for frame in last_frames(packed_tail, decompressor, is_relevant):
        records[:0] = frame
        if any(record.get("type") in _BOUNDARIES for record in frame):
            break
    return records

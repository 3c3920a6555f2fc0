"""The editor's `state.vscdb`. It is undocumented, so every table, key and field is optional.

The file also holds login tokens: only the keys named here are ever selected.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from adapters.agents.contract import Dispatch, Observation, Session, State
from adapters.agents.cursor.hooks import native_path
from adapters.agents.support import lenient_json
from adapters.agents.support.databases import read_only
from adapters.agents.support.lenient_json import Json
from adapters.text import plain

USER = 1
# A crash leaves the mark of a running turn behind. After this much silence it proves nothing.
ABANDONED_SECONDS = 3600
# How far back a whip is looked for, in the owner's messages.
RECENT_PROMPTS = 10


def default_path() -> Path:
    home = Path.home()
    folders = {
        "darwin": home / "Library" / "Application Support",
        "win32": Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming"),
    }
    config = folders.get(sys.platform) or Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    return config / "Cursor" / "User" / "globalStorage" / "state.vscdb"


class EditorStore:
    """Its methods block."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path, path.with_name(f"{path.name}-wal")]
        self._workspaces = path.parent.parent / "workspaceStorage"

    def written(self) -> list[tuple[int, int]]:
        """Differs after a write."""
        stamps = []
        for file in self.files:
            with contextlib.suppress(OSError):
                stamps.append(((status := file.stat()).st_mtime_ns, status.st_size))
        return stamps

    def sessions(self) -> list[Session]:
        found = []
        with _opened(self.path) as db:
            for session, header in self._headers(db).items():
                if any(header.get(flag) for flag in ("isDraft", "isArchived", "isSubagent")):
                    continue
                data = db.value("cursorDiskKV", f"composerData:{session}")
                title = (
                    lenient_json.text(header, "name")
                    or lenient_json.text(data, "name")
                    or lenient_json.text(header, "subtitle")
                )
                turns = sum(
                    bubble.get("type") == USER for bubble in lenient_json.tables(data, "fullConversationHeadersOnly")
                )
                folder, state = self._folder(header) or self._folder(data), _state(header, data)[0]
                found.append(Session(session, state, plain(folder), plain(title), _updated_at(header), turns))
        return sorted(found, key=lambda session: session.updated_at, reverse=True)

    def read(self, session: str, dispatch: Dispatch | None) -> Observation | None:
        """None if the conversation cannot be read. `turn` changes with every new bubble."""
        with _opened(self.path) as db:
            if not (data := db.value("cursorDiskKV", f"composerData:{session}")):
                return None
            header = _global_headers(db, session).get(session, {})
            order = lenient_json.tables(data, "fullConversationHeadersOnly")[::-1]

            def bubble(entry: Json) -> Json:
                return entry | db.value("cursorDiskKV", f"bubbleId:{session}:{entry.get('bubbleId')}")

            prompts = [place for place, entry in enumerate(order) if entry.get("type") == USER][:RECENT_PROMPTS]
            asked = [lenient_json.text(bubble(order[place]), "text") for place in prompts]
            # What lies before the last prompt answers an earlier one.
            replies = (bubble(entry) for entry in order[: prompts[0] if prompts else None])
            answer = next((said for reply in replies if (said := lenient_json.text(reply, "text").strip())), "")
            newest = bubble(order[0]) if order else {}
        state, detail = _state(header, data, newest)
        return Observation(
            state,
            seen=bool(dispatch and any(dispatch.tag in prompt for prompt in asked)),
            turn=lenient_json.text(newest, "bubbleId") or None,
            answer=answer,
            last_user_message=asked[0] if asked else "",
            detail=detail,
            active_at=max(_updated_at(header), _created_at(newest)),
        )

    def _headers(self, db: _Database) -> dict[str, Json]:
        """Three generations of the list, each of which can be incomplete. The newer one wins."""
        headers: dict[str, Json] = {}
        for path in self._workspaces.glob("*/state.vscdb"):
            with _opened(path) as workspace:
                for header in lenient_json.tables(
                    workspace.value("ItemTable", "composer.composerData"), "allComposers"
                ):
                    headers[lenient_json.text(header, "composerId")] = {"workspaceId": path.parent.name} | header
        for session, header in _global_headers(db).items():
            headers[session] = headers.get(session, {}) | header
        headers.pop("", None)
        return headers

    def _folder(self, record: Json) -> str:
        if path := lenient_json.text(record, "workspaceIdentifier", "uri", "fsPath"):
            return path
        workspace = lenient_json.text(record, "workspaceIdentifier", "id") or lenient_json.text(record, "workspaceId")
        with contextlib.suppress(OSError, ValueError):
            note = lenient_json.decoded((self._workspaces / workspace / "workspace.json").read_bytes())
            if (uri := urlsplit(lenient_json.text(note, "folder"))).scheme == "file":
                return native_path(unquote(uri.path))
        return ""


class _Database:
    def __init__(self, connection: sqlite3.Connection | None) -> None:
        self._connection = connection

    def rows(self, query: str, *values: object) -> list[Json]:
        """None of them if the table is missing, or the file or a key is damaged."""
        with contextlib.suppress(sqlite3.Error, UnicodeEncodeError):
            return [dict(row) for row in self._connection.execute(query, values)] if self._connection else []
        return []

    def value(self, table: str, key: str) -> Json:
        rows = self.rows(f"SELECT CAST(value AS BLOB) AS value FROM {table} WHERE key = ?", key)
        return lenient_json.decoded(rows[0]["value"]) if rows else {}


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[_Database]:
    """Closed after each look, so that Cursor can always fold its log back into the file."""
    try:
        connection = read_only(path)
    except sqlite3.Error:
        yield _Database(None)
        return
    with contextlib.closing(connection):
        yield _Database(connection)


def _global_headers(db: _Database, only: str | None = None) -> dict[str, Json]:
    listed = lenient_json.tables(db.value("ItemTable", "composer.composerHeaders"), "allComposers")
    headers = {lenient_json.text(header, "composerId"): header for header in listed}
    every = "SELECT * FROM composerHeaders"
    for row in db.rows(f"{every} WHERE composerId = ?", only) if only else db.rows(every):
        # Not merged with the older list, whose marks of a running turn nothing clears any more.
        headers[lenient_json.text(row, "composerId")] = row | lenient_json.decoded(row.get("value"))
    return headers


def _state(header: Json, data: Json, newest: Json | None = None) -> tuple[State, str]:
    """`status` alone is not enough: it can say `completed` in the middle of a turn."""
    status, began = data.get("status"), lenient_json.number(header, "unfinishedRunAt") / 1000
    if header.get("hasBlockingPendingActions"):
        return State.AWAITING_APPROVAL, "Cursor waits for an approval or an answer"
    if began or status == "generating" or data.get("generatingBubbleIds"):
        heard_at = max(began, _updated_at(header), _created_at(newest))
        if heard_at and time.time() - heard_at > ABANDONED_SECONDS:
            return State.UNKNOWN, "Cursor's last turn never ended; was it closed? Send the conversation a message."
        return State.WORKING, ""
    if header.get("hasPendingPlan") and "plan" in (header.get("unifiedMode"), data.get("unifiedMode")):
        # The flag can outlast its plan, but accepting one also leaves plan mode.
        return State.AWAITING_APPROVAL, "Cursor waits for its plan to be accepted"
    if status == "aborted":
        return State.INTERRUPTED, "the turn was stopped in Cursor"
    if status not in ("completed", "none"):
        return State.UNKNOWN, f"Cursor's record has the unfamiliar status {status!r:.40}"
    busy = (
        lenient_json.field(newest, "type") == USER or lenient_json.text(newest, "toolFormerData", "status") == "loading"
    )
    return State.WORKING if busy else State.IDLE, ""


def _updated_at(header: Json) -> float:
    names = ("createdAt", "lastUpdatedAt", "conversationCheckpointLastUpdatedAt", "checkpointAt", "unfinishedRunAt")
    return max(lenient_json.number(header, name) for name in names) / 1000


def _created_at(bubble: Json | None) -> float:
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(lenient_json.text(bubble, "createdAt")).timestamp()
    return 0

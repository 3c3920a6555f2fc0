"""The editor's `state.vscdb`. It is undocumented, so every table, key and field is optional.

The file also holds login tokens: only the keys named here are ever selected.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from adapters.agents.contract import Dispatch, Observation, Session
from adapters.agents.cursor.hooks import native_path
from adapters.agents.cursor.records import is_prompt, last_active_at, state_of
from adapters.agents.support.databases import read_only
from adapters.agents.support.lenient_json import Json, decoded, tables, text
from adapters.text import plain

# How far back a whip is looked for, in prompts.
RECENT_PROMPTS = 10
_UNLISTED_FLAGS = ("isDraft", "isArchived", "isSubagent")


def default_path() -> Path:
    return _config_folder() / "Cursor" / "User" / "globalStorage" / "state.vscdb"


def _config_folder() -> Path:
    home = Path.home()
    if sys.platform == "darwin":
        return home / "Library" / "Application Support"
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming")
    return Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")


class EditorStore:
    """Its methods block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = [path, path.with_name(f"{path.name}-wal")]
        self._workspaces = path.parent.parent / "workspaceStorage"

    def write_stamp(self) -> list[tuple[int, int]]:
        """Differs after a write."""
        stamps = []
        for file in self.files:
            with contextlib.suppress(OSError):
                status = file.stat()
                stamps.append((status.st_mtime_ns, status.st_size))
        return stamps

    def sessions(self) -> list[Session]:
        found = []
        with _open(self.path) as db:
            for session, header in self._all_headers(db).items():
                if not any(header.get(flag) for flag in _UNLISTED_FLAGS):
                    found.append(self._as_session(session, header, db.conversation(session)))
        return sorted(found, key=lambda session: session.updated_at, reverse=True)

    def read(self, session: str, dispatch: Dispatch | None) -> Observation | None:
        """None if the conversation cannot be read. `turn` changes with every new bubble."""
        with _open(self.path) as db:
            data = db.conversation(session)
            if not data:
                return None
            header = db.headers(only=session).get(session, {})
            newest_first = _bubble_index(data)[::-1]
            prompts = _recent_prompts(db, session, newest_first)
            answer = _last_answer(db, session, newest_first)
            newest = db.bubble(session, newest_first[0]) if newest_first else {}
        state, detail = state_of(header, data, newest)
        return Observation(
            state,
            seen=dispatch is not None and any(dispatch.tag in prompt for prompt in prompts),
            turn=text(newest, "bubbleId") or None,
            answer=answer,
            last_user_message=prompts[0] if prompts else "",
            detail=detail,
            active_at=last_active_at(header, newest),
        )

    def newest_bubbles(self, session: str, count: int) -> list[Json]:
        with _open(self.path) as db:
            newest_first = _bubble_index(db.conversation(session))[::-1]
            return [db.bubble(session, entry) for entry in newest_first[:count]]

    def _as_session(self, session: str, header: Json, data: Json) -> Session:
        title = text(header, "name") or text(data, "name") or text(header, "subtitle")
        folder = self._folder_of(header) or self._folder_of(data)
        state, _ = state_of(header, data, {})
        prompts = [entry for entry in _bubble_index(data) if is_prompt(entry)]
        return Session(session, state, plain(folder), plain(title), last_active_at(header, {}), turns=len(prompts))

    def _all_headers(self, db: _StateDatabase) -> dict[str, Json]:
        """Cursor has kept its list in three places over time, and each can be incomplete. The newer one wins."""
        headers: dict[str, Json] = {}
        for path in self._workspaces.glob("*/state.vscdb"):
            with _open(path) as workspace_db:
                for header in workspace_db.workspace_headers():
                    headers[text(header, "composerId")] = {"workspaceId": path.parent.name} | header
        for session, header in db.headers().items():
            headers[session] = headers.get(session, {}) | header
        headers.pop("", None)
        return headers

    def _folder_of(self, record: Json) -> str:
        path = text(record, "workspaceIdentifier", "uri", "fsPath")
        if path:
            return path
        workspace = text(record, "workspaceIdentifier", "id") or text(record, "workspaceId")
        try:
            description = decoded((self._workspaces / workspace / "workspace.json").read_bytes())
            uri = urlsplit(text(description, "folder"))
        except (OSError, ValueError):
            return ""
        return native_path(unquote(uri.path)) if uri.scheme == "file" else ""


class _StateDatabase:
    """What is missing or damaged reads as empty, be it the file, a table or a key."""

    def __init__(self, connection: sqlite3.Connection | None) -> None:
        self._connection = connection

    def conversation(self, session: str) -> Json:
        return self._value("cursorDiskKV", f"composerData:{session}")

    def bubble(self, session: str, index_entry: Json) -> Json:
        return index_entry | self._value("cursorDiskKV", f"bubbleId:{session}:{index_entry.get('bubbleId')}")

    def workspace_headers(self) -> list[Json]:
        return tables(self._value("ItemTable", "composer.composerData"), "allComposers")

    def headers(self, only: str | None = None) -> dict[str, Json]:
        older_list = tables(self._value("ItemTable", "composer.composerHeaders"), "allComposers")
        headers = {text(header, "composerId"): header for header in older_list}
        if only:
            rows = self._rows("SELECT * FROM composerHeaders WHERE composerId = ?", only)
        else:
            rows = self._rows("SELECT * FROM composerHeaders")
        for row in rows:
            # Not merged with the older list, whose marks of a running turn are never cleared any more.
            headers[text(row, "composerId")] = row | decoded(row.get("value"))
        return headers

    def _value(self, table: str, key: str) -> Json:
        rows = self._rows(f"SELECT CAST(value AS BLOB) AS value FROM {table} WHERE key = ?", key)
        return decoded(rows[0]["value"]) if rows else {}

    def _rows(self, query: str, *values: object) -> list[Json]:
        if self._connection is None:
            return []
        try:
            return [dict(row) for row in self._connection.execute(query, values)]
        except (sqlite3.Error, UnicodeEncodeError):
            return []


@contextlib.contextmanager
def _open(path: Path) -> Iterator[_StateDatabase]:
    """Closed after each look, so that Cursor can always fold its log back into the file."""
    try:
        connection = read_only(path)
    except sqlite3.Error:
        yield _StateDatabase(None)
        return
    with contextlib.closing(connection):
        yield _StateDatabase(connection)


def _bubble_index(data: Json) -> list[Json]:
    """The id and type of each bubble, oldest first."""
    return tables(data, "fullConversationHeadersOnly")


def _recent_prompts(db: _StateDatabase, session: str, newest_first: list[Json]) -> list[str]:
    entries = [entry for entry in newest_first if is_prompt(entry)]
    return [text(db.bubble(session, entry), "text") for entry in entries[:RECENT_PROMPTS]]


def _last_answer(db: _StateDatabase, session: str, newest_first: list[Json]) -> str:
    for entry in newest_first:
        if is_prompt(entry):
            break  # what lies before the last prompt answers an earlier one
        answer = text(db.bubble(session, entry), "text").strip()
        if answer:
            return answer
    return ""

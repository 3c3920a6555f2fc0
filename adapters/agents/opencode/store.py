"""opencode's database, opened read-only. It also holds login tokens, so only conversations are ever selected."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from adapters.agents.contract import Session, State, Unavailable, Usage
from adapters.agents.opencode.messages import Message, Reading, read_turn
from adapters.agents.support.databases import read_only
from adapters.agents.support.lenient_json import decoded, number

# A turn of more steps is read only this far back.
LOOK_BACK = 200

_NEWEST_FIRST = "SELECT id, data, time_updated FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC"
_SESSIONS = "SELECT id, directory, title, time_updated FROM session"
_FAMILY = """WITH RECURSIVE family(id) AS (VALUES (?) UNION SELECT session.id FROM session, family
    WHERE parent_id = family.id) SELECT session.* FROM session JOIN family USING (id)"""
# A whip is a prompt, or the answer to a question. It is not in the output of a tool that printed cw's journal.
_TAGGED = """SELECT 1 FROM part JOIN message ON message.id = message_id
    WHERE part.session_id = ? AND part.time_updated >= ? AND instr(part.data, ?)
    AND (instr(message.data, '"role":"user"') OR instr(part.data, '"tool":"question"')) LIMIT 1"""
_TYPED = """SELECT message.time_created FROM message JOIN part ON message.id = message_id
    WHERE message.session_id = ? AND message.time_created >= ? AND instr(message.data, '"role":"user"')
    AND instr(part.data, '"type":"text"') AND NOT instr(part.data, '"synthetic":true') AND NOT instr(part.data, '[cw:')
    LIMIT 1"""


def _find_database(env: Mapping[str, str]) -> Path:
    folder = Path(env.get("XDG_DATA_HOME") or Path(env.get("HOME") or Path.home(), ".local", "share"), "opencode")
    usual = folder / (env.get("OPENCODE_DB") or "opencode.db")
    if usual.exists() or env.get("OPENCODE_DB"):
        return usual
    # Builds from other release channels put the channel in the name.
    return max(folder.glob("opencode-*.db"), key=os.path.getmtime, default=usual)


class OpencodeStore:
    """A database that does not exist yet reads as an empty one."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @property
    def path(self) -> Path:
        return _find_database(self._env)

    @property
    def files(self) -> list[Path]:
        return [self.path, self.path.with_name(self.path.name + "-wal")]

    def sessions(self) -> list[Session]:
        """Newest first, with no state yet."""
        query = f"{_SESSIONS} WHERE parent_id IS NULL AND time_archived IS NULL ORDER BY time_updated DESC"
        return list(map(_session, self._rows(query)))

    def session(self, session: str) -> Session | None:
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self.close()
        return next(map(_session, self._rows(f"{_SESSIONS} WHERE id = ?", session)), None)

    def newest_in(self, directory: str) -> str | None:
        query = f"{_SESSIONS} WHERE directory = ? AND parent_id IS NULL ORDER BY time_updated DESC LIMIT 1"
        return next((row["id"] for row in self._rows(query, directory)), None)

    def opened_by(self, tag: str, since: float) -> str | None:
        rows = self._rows(f"{_SESSIONS} WHERE parent_id IS NULL AND time_created >= ?", since * 1000)
        return next((row["id"] for row in rows if self.shows(row["id"], tag, since)), None)

    def read(self, session: str, look_back: int = LOOK_BACK) -> Reading:
        return read_turn(self._messages(session, look_back))

    def family(self, session: str) -> list[str]:
        """The session and its subagents."""
        return [row["id"] for row in self._rows(_FAMILY, session)]

    def usage(self, session: str) -> Usage | None:
        """A session's own totals leave its subagents out."""
        rows = [dict(row) for row in self._rows(_FAMILY, session)]
        if not rows or "tokens_input" not in rows[0]:
            return None

        def total(*columns: str) -> float:
            return sum(number(row, column) for row in rows for column in columns)

        fresh, output = int(total("tokens_input", "tokens_cache_write")), total("tokens_output", "tokens_reasoning")
        # For a model whose price it does not know, opencode records 0.
        cost = None if fresh and not total("cost") else total("cost")
        return Usage(session, fresh, int(total("tokens_cache_read")), int(output), cost)

    def shows(self, session: str, tag: str, since: float) -> bool:
        return bool(self._rows(_TAGGED, session, since * 1000, tag))

    def typed_into(self, session: str, since: float) -> bool:
        """Whether somebody other than cw has sent a prompt since then."""
        return bool(self._rows(_TYPED, session, since * 1000))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _messages(self, session: str, limit: int) -> Iterator[Message]:
        for offset in range(0, limit, 4):
            rows = self._rows(f"{_NEWEST_FIRST} LIMIT ? OFFSET ?", session, min(4, limit), offset)
            for row in rows:
                parts = self._rows("SELECT data, time_updated FROM part WHERE message_id = ? ORDER BY id", row["id"])
                updated_at = max(number(each["time_updated"]) for each in (row, *parts)) / 1000
                yield Message(row["id"], decoded(row["data"]), [decoded(part["data"]) for part in parts], updated_at)
            if len(rows) < 4:
                return

    def _rows(self, query: str, *values: Any) -> Sequence[sqlite3.Row]:
        try:
            return (self._connection or self._connect()).execute(query, values).fetchall()
        except FileNotFoundError:
            return []
        except (OSError, sqlite3.Error) as error:
            self.close()
            # opencode makes the file first and its tables a moment later.
            if str(error).startswith(("no such table", "no such column")) and self._being_created():
                return []
            remedy = "Check agent.options.db_path against `opencode db path`."
            raise Unavailable(f"Cannot read opencode's database {self.path} ({error}). {remedy}") from error

    def _being_created(self) -> bool:
        return any(time.time() - file.stat().st_mtime < 60 for file in self.files if file.exists())

    def _connect(self) -> sqlite3.Connection:
        # Kept open, because opening it touches the files that are being watched.
        self._inode = self.path.stat().st_ino
        self._connection = read_only(self.path)
        return self._connection


def _session(row: sqlite3.Row) -> Session:
    return Session(row["id"], State.UNKNOWN, row["directory"], row["title"], number(row["time_updated"]) / 1000)

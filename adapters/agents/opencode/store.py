"""opencode's database, opened read-only. It also holds login tokens, so only conversations are ever selected."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from adapters.agents.contract import Session, State, Unavailable, Usage
from adapters.agents.opencode.messages import Message, StoredTurn, read_turn
from adapters.agents.support.databases import read_only
from adapters.agents.support.lenient_json import decoded, number

# A turn of more steps is read only this far back.
LOOK_BACK = 200
_MESSAGES_PER_QUERY = 4
_CREATION_SECONDS = 60

_SESSIONS = "SELECT id, directory, title, time_updated FROM session"
_MESSAGES = """
    SELECT id, data, time_updated FROM message WHERE session_id = ?
    ORDER BY time_created DESC, id DESC LIMIT ? OFFSET ?"""
_PARTS = "SELECT data, time_updated FROM part WHERE message_id = ? ORDER BY id"
_FAMILY = """
    WITH RECURSIVE family(id) AS (
        VALUES (?) UNION SELECT session.id FROM session, family WHERE parent_id = family.id
    )
    SELECT session.* FROM session JOIN family USING (id)"""
# A whip is a prompt, or the answer to a question. A tag in the output of a tool that printed cw's journal is neither.
_TAGGED_WHIP = """
    SELECT 1 FROM part JOIN message ON message.id = message_id
    WHERE part.session_id = ? AND part.time_updated >= ? AND instr(part.data, ?)
        AND (instr(message.data, '"role":"user"') OR instr(part.data, '"tool":"question"'))
    LIMIT 1"""
_OWNER_PROMPT = """
    SELECT message.time_created FROM message JOIN part ON message.id = message_id
    WHERE message.session_id = ? AND message.time_created >= ?
        AND instr(message.data, '"role":"user"')
        AND instr(part.data, '"type":"text"')
        AND NOT instr(part.data, '"synthetic":true')
        AND NOT instr(part.data, '[cw:')
    LIMIT 1"""
_PROMPTS = """
    SELECT group_concat(part.data) AS parts, message.time_created FROM message JOIN part ON message.id = message_id
    WHERE message.session_id = ?
        AND instr(message.data, '"role":"user"')
        AND instr(part.data, '"type":"text"')
        AND NOT instr(part.data, '"synthetic":true')
    GROUP BY message.id ORDER BY message.time_created DESC"""


def _find_database(env: Mapping[str, str]) -> Path:
    data_home = env.get("XDG_DATA_HOME") or _home(env) / ".local" / "share"
    folder = Path(data_home, "opencode")
    if env.get("OPENCODE_DB"):
        return folder / env["OPENCODE_DB"]
    usual = folder / "opencode.db"
    if usual.exists():
        return usual
    # Builds from other release channels put the channel in the name.
    return max(folder.glob("opencode-*.db"), key=os.path.getmtime, default=usual)


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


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
        return [_as_session(row) for row in self._rows(query)]

    def session(self, session: str) -> Session | None:
        was_replaced = not self.path.exists() or self.path.stat().st_ino != self._inode
        if was_replaced:
            self.close()
        rows = self._rows(f"{_SESSIONS} WHERE id = ?", session)
        return _as_session(rows[0]) if rows else None

    def newest_in(self, directory: str) -> str | None:
        query = f"{_SESSIONS} WHERE directory = ? AND parent_id IS NULL ORDER BY time_updated DESC LIMIT 1"
        rows = self._rows(query, directory)
        return rows[0]["id"] if rows else None

    def session_with_tag(self, tag: str, since: float) -> str | None:
        for row in self._rows(f"{_SESSIONS} WHERE parent_id IS NULL AND time_created >= ?", since * 1000):
            session: str = row["id"]
            if self.has_tag(session, tag, since):
                return session
        return None

    def last_turn(self, session: str, look_back: int = LOOK_BACK) -> StoredTurn:
        return read_turn(self.messages_newest_first(session, look_back))

    def family(self, session: str) -> list[str]:
        """The ids of the conversation and its subagents."""
        return [row["id"] for row in self._rows(_FAMILY, session)]

    def usage(self, session: str) -> Usage | None:
        """Summed over the family, since a conversation's own totals leave its subagents out."""
        rows = [dict(row) for row in self._rows(_FAMILY, session)]
        if not rows or "tokens_input" not in rows[0]:
            return None

        def total(*columns: str) -> float:
            return sum(number(row, column) for row in rows for column in columns)

        input_tokens = int(total("tokens_input", "tokens_cache_write"))
        cost = total("cost")
        # For a model whose price it does not know, opencode records 0.
        is_price_unknown = input_tokens > 0 and cost == 0
        return Usage(
            session,
            input_tokens=input_tokens,
            cached_tokens=int(total("tokens_cache_read")),
            output_tokens=int(total("tokens_output", "tokens_reasoning")),
            cost_usd=None if is_price_unknown else cost,
        )

    def has_tag(self, session: str, tag: str, since: float) -> bool:
        return bool(self._rows(_TAGGED_WHIP, session, since * 1000, tag))

    def has_owner_prompt(self, session: str, since: float) -> bool:
        """Whether somebody other than cw has sent a prompt since then."""
        return bool(self._rows(_OWNER_PROMPT, session, since * 1000))

    def prompts(self, session: str) -> list[tuple[str, float]]:
        """The JSON of each prompt's texts, with its time. Newest first."""
        return [(row["parts"], number(row["time_created"]) / 1000) for row in self._rows(_PROMPTS, session)]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def messages_newest_first(self, session: str, limit: int) -> Iterator[Message]:
        page_size = min(_MESSAGES_PER_QUERY, limit)
        for offset in range(0, limit, _MESSAGES_PER_QUERY):
            rows = self._rows(_MESSAGES, session, page_size, offset)
            for row in rows:
                yield self._as_message(row)
            if len(rows) < _MESSAGES_PER_QUERY:
                return

    def _as_message(self, row: sqlite3.Row) -> Message:
        part_rows = self._rows(_PARTS, row["id"])
        parts = [decoded(part["data"]) for part in part_rows]
        updated_ms = max(number(record["time_updated"]) for record in (row, *part_rows))
        return Message(row["id"], decoded(row["data"]), parts, updated_ms / 1000)

    def _rows(self, query: str, *values: Any) -> Sequence[sqlite3.Row]:
        try:
            connection = self._connection or self._connect()
            return connection.execute(query, values).fetchall()
        except FileNotFoundError:
            return []
        except (OSError, sqlite3.Error) as error:
            self.close()
            # opencode makes the file first and its tables a moment later.
            lacks_schema = str(error).startswith(("no such table", "no such column"))
            if lacks_schema and self._is_being_created():
                return []
            remedy = "Check agent.options.db_path against `opencode db path`."
            raise Unavailable(f"Cannot read opencode's database {self.path} ({error}). {remedy}") from error

    def _is_being_created(self) -> bool:
        ages = (time.time() - file.stat().st_mtime for file in self.files if file.exists())
        return any(age < _CREATION_SECONDS for age in ages)

    def _connect(self) -> sqlite3.Connection:
        # Kept open, because opening it touches the files that are being watched.
        self._inode = self.path.stat().st_ino
        self._connection = read_only(self.path)
        return self._connection


def _as_session(row: sqlite3.Row) -> Session:
    return Session(row["id"], State.UNKNOWN, row["directory"], row["title"], number(row["time_updated"]) / 1000)

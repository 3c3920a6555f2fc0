"""The recorded samples, put where opencode and DSH keep their conversations, and stand-ins for their processes."""

import contextlib
import json
import shutil
import sqlite3
import sys
from pathlib import Path

import zstandard

from tests.lab.waiting import until

SAMPLES = Path(__file__).parent / "samples"
SAMPLE_FOLDER = "/home/user/project"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class OpencodeSample:
    def __init__(self, box, name):
        self._box = box
        self.path = box.home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        script = (SAMPLES / "opencode" / f"{name}.sql").read_text().replace(SAMPLE_FOLDER, str(box.project))
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            database.executescript(script)
        [(self.session,)] = self.sql("SELECT id FROM session WHERE parent_id IS NULL")

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.path)) as database, database:
            return database.execute(statement, values).fetchall()

    def add(self, data, *parts):
        """A message that is newer than all others."""
        [(at,)] = self.sql("SELECT max(time_created) + 1 FROM message")
        written = list(map(as_stored, (data, *parts)))
        self.sql("INSERT INTO message VALUES (?, ?, ?, ?, ?)", f"msg_{at}", self.session, at, at, written[0])
        for number, part in enumerate(written[1:]):
            self.sql(
                "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", f"{at}_{number}", f"msg_{at}", self.session, at, at, part
            )
        return at / 1000

    def multiply(self, total):
        numbers = f"WITH RECURSIVE copy(n) AS (VALUES (1) UNION SELECT n + 1 FROM copy WHERE n < {total - 1})"
        for table in ("session", "message", "part"):
            columns = [name for (name,) in self.sql("SELECT name FROM pragma_table_info(?)", table)]
            values = [f"{name} || n" if name in ("id", "session_id", "message_id") else name for name in columns]
            self.sql(f"{numbers} INSERT INTO {table} SELECT {', '.join(values)} FROM {table}, copy")

    def hold(self):
        """A process that looks like an `opencode run` in the middle of this conversation's last message."""
        program = self._box.root / "opencode"
        shutil.copy(shutil.which("sh"), program)
        process = self._box.start(
            program, "-c", f"exec 3<{self.path}; echo open; sleep 600 3<&-; :", "run", self.session
        )
        until(process.output)
        self.sql("UPDATE message SET time_updated = (strftime('%s', 'now') + 2) * 1000")
        return process


class DshSample:
    def __init__(self, box, name):
        self._box = box
        self.home = box.home / ".dsh"
        shutil.copytree(SAMPLES / "dsh" / name, self.home, dirs_exist_ok=True)
        for path in self.home.rglob("*.zstd"):
            first = zstandard.ZstdDecompressor().decompressobj()
            header = first.decompress(path.read_bytes()).replace(SAMPLE_FOLDER.encode(), bytes(box.project))
            path.write_bytes(zstandard.compress(header) + first.unused_data)
            if "v4" in path.name:
                (path.parent / "session.lock").touch()
        [self.path] = self.home.glob("sessions/*/session-*/*.zstd")
        self.session = self.path.parent.name

    def append(self, data):
        with self.path.open("ab") as log:
            log.write(data)

    def hold(self):
        script = (
            "import fcntl, sys, time; fcntl.flock(f := open(sys.argv[1]), 2); print(1, flush=True); time.sleep(600)"
        )
        process = self._box.start(sys.executable, "-c", script, self.path.parent / "session.lock")
        until(process.output)
        return process


def as_stored(record):
    """A string stays as it is, to stand for a broken record."""
    return record if isinstance(record, str) else json.dumps(record, separators=(",", ":"))


def frame(*records):
    return zstandard.compress("".join(f"{as_stored(record)}\n" for record in records).encode())


def record(kind, **data):
    return {"type": kind, "time": 1_800_000_000_000, "data": data}


def dsh_turn(prompt, answer, **reason):
    return [
        record("turn/start", turn=3),
        record("user/message", content=[{"type": "text", "text": prompt}], source={"kind": "user"}),
        record("assistant/message", message={"content": [{"type": "text", "text": answer}]}),
        record("turn/end", turn=3, reason={"kind": "completed", **reason}),
    ]

"""Cursor cannot be installed for tests. These have the shapes that its documents and other people's notes give."""

import json
import sqlite3
import sys
import time

from tests.lab.waiting import until


class EditorState:
    """A `state.vscdb`, held open in WAL mode as the editor holds it."""

    def __init__(self, box):
        self.box = box
        self.user = box.home / ".config" / "Cursor" / "User"
        self.db = self.open("globalStorage")
        self.db.execute("CREATE TABLE composerHeaders (composerId TEXT UNIQUE, workspaceId, isSubagent, value)")

    def open(self, folder):
        (self.user / folder).mkdir(parents=True)
        db = sqlite3.connect(self.user / folder / "state.vscdb", isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA journal_mode = WAL")
        for table in ("ItemTable", "cursorDiskKV"):
            db.execute(f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        return db

    def put(self, key, value, table="cursorDiskKV", db=None):
        (db or self.db).execute(f"INSERT INTO {table} VALUES (?, ?)", (key, json.dumps(value).encode()))

    def conversation(self, name, *bubbles, header=None, **data):
        """Each bubble is (type, text), or (type, fields)."""
        self.db.execute("BEGIN")
        order = [{"bubbleId": f"b{999 - place}", "type": kind} for place, (kind, _) in enumerate(bubbles)]
        for entry, (kind, body) in zip(order, bubbles, strict=True):
            fields = body if isinstance(body, dict) else {"text": body}
            self.put(f"bubbleId:{name}:{entry['bubbleId']}", {"type": kind} | fields)
        self.put(f"composerData:{name}", {"_v": 10, "status": "completed", "fullConversationHeadersOnly": order} | data)
        place = {"workspaceIdentifier": {"uri": {"fsPath": str(self.box.project)}}}
        value = {"composerId": name, "name": f"About {name}", "lastUpdatedAt": time.time() * 1000} | place
        row = (name, json.dumps(value | (header or {})))
        self.db.execute("INSERT OR REPLACE INTO composerHeaders VALUES (?, NULL, 0, ?)", row)
        self.db.execute("COMMIT")


class HookRunner:
    """Runs the commands of `.cursor/hooks.json` as the editor does."""

    def __init__(self, box, conversation="c1"):
        self.box = box
        self.conversation = conversation
        self.turn = 0

    def ends_turn(self, answer="Shall I go on?", status="completed", **more):
        self.turn += 1
        assert self.fire("afterAgentResponse", text=answer, **more) == {}
        return self.fire("stop", status=status, loop_count=self.turn - 1, **more)

    def fire(self, event, **fields):
        command = json.loads(self.box.read(".cursor/hooks.json"))["hooks"][event][-1]["command"]
        return json.loads(self.box.sh(command, stdin=json.dumps(self.payload(event, **fields))))

    def payload(self, event, **fields):
        return {
            "conversation_id": self.conversation,
            "generation_id": f"g{self.turn}",
            "hook_event_name": event,
            "cursor_version": "3.15.6",
            "workspace_roots": [str(self.box.project)],
            "transcript_path": None,
        } | fields


def program(box, name, body):
    """A program that logs its arguments and input, and then runs `body` with them as `argv` and `text`."""
    log = box.root / f"{name}.jsonl"
    head = f"""#!{sys.executable}
import json, os, sys
argv, text = sys.argv[1:], sys.stdin.read()
with open({str(log)!r}, "a") as log:
    print(json.dumps([argv, text]), file=log)
"""
    box.write(box.bin / name, head + body, executable=True)
    return lambda: [json.loads(line) for line in box.read(log).split("\n")[:-1]]


def bridge(box, thread="idle", send="submitted"):
    """Turns the desktop bridge on. Returns the function that lists what was sent."""
    box.write(box.home / ".cursor" / "desktop-bridge" / "instance.json", "{}")
    body = f'print(json.dumps([{{"id": "c1", "status": "{thread}"}}] if "ls" in argv else {{"status": "{send}"}}))'
    calls = program(box, "cursor", body)
    return lambda: [call for call in calls() if "send" in call[0]]


def ended(box):
    def status_once_stopped():
        status = box.status()
        return status if status.get("stop_reason") else None

    return until(status_once_stopped, explain=box.status)

"""What happened in a run: its events, and the record of each round."""

import json
import time
from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypedDict

from cw_tui.store.database import Store, to_json

Event = dict[str, Any]
"""`id`, `at` (ms), `iso`, `kind`, `agent` (null for the whole run), a one-line `summary`, and the kind's own fields."""

KEPT_ROUNDS = 1000


class VerdictRecord(TypedDict):
    status: str
    reason: str
    confidence: float
    judge: str


class TestCounts(TypedDict):
    passed: int
    total: int
    """Those that passed or failed. A skipped test does not count."""


class CheckRecord(TypedDict):
    command: str
    passed: bool
    exit_code: int | None
    timed_out: bool
    seconds: float
    cached: bool
    outcome: NotRequired[str]
    """In words. A command may fail although it exits 0."""
    output: str
    tests: NotRequired[TestCounts]
    """Where the runner's counts are known."""


class Tasks(TypedDict):
    done: int
    total: int


class Round(TypedDict):
    """Round 0 is the judgement before the first whip; round N is that of the work after whip N."""

    number: int
    at: float
    verdict: VerdictRecord
    tasks: Tasks
    open_tasks: list[str]
    verify: list[CheckRecord]
    base: str | None
    """The tree when the round's whip was sent."""
    tree: str | None
    """The checkpoint: the tree when the round was first judged. Of round 0, before any command ran."""
    answer: str
    """An excerpt, unless `journal.store_answers` is on."""
    answer_hash: str
    whip: str | None
    """What was sent after this verdict."""
    gist: str
    weakened: list[str]
    """Each question for the owner, as about a weakened plan or check."""
    diff: str
    """The changes behind `weakened`."""
    notes: list[str]
    review: NotRequired[list[str]]
    """Those of `weakened` that are new behaviour, and no suspicion."""
    evidence: NotRequired[str | None]
    """The run's grade. None while a check fails."""
    proofs: NotRequired[list[str]]
    """The tests and commands that fail without the change."""
    files: NotRequired[list[str]]
    """The first of the paths that this round changed."""
    file_count: NotRequired[int]
    fixed: NotRequired[list[str]]
    """The first of the tests that failed in the round before, and pass now."""
    broken: NotRequired[list[str]]
    """The first of the tests that fail now, and did not in the round before."""


def outcome_of(check: CheckRecord) -> str:
    if check["passed"]:
        return "passed"
    if check["timed_out"]:
        return "timed out"
    return f"exit {check['exit_code']}" if check["exit_code"] else check.get("outcome", "failed")


def add_event(store: Store, run: int, agent: str | None, kind: str, summary: str, /, **data: object) -> Event:
    at = time.time_ns() // 1_000_000
    row = {"agent": agent, "at": at, "kind": kind, "data": to_json({"summary": summary, **data})}
    with store.transaction() as db:
        query = "INSERT INTO events (run, agent, at, kind, data) VALUES (?, ?, ?, ?, ?)"
        event_id = db.execute(query, (run, *row.values())).lastrowid
    return _event(row | {"id": event_id})


def events(
    store: Store, run: int, agent: str | None = None, *, after: int = 0, limit: int = 200, with_run: bool = False
) -> list[Event]:
    """The last `limit` events, oldest first: one agent's, or with None everyone's.

    `with_run` adds to an agent's those that are about the whole run.
    """
    query = f"SELECT * FROM events WHERE {_whose(agent)} AND id > :after ORDER BY id DESC LIMIT :limit"
    rows = list(store.db.execute(query, {"run": run, "agent": agent, "after": after, "limit": limit}))
    if agent and with_run:
        query = "SELECT * FROM events WHERE run = ? AND agent IS NULL AND id > ? ORDER BY id DESC LIMIT ?"
        rows += store.db.execute(query, (run, after, limit))
    rows.sort(key=lambda row: row["id"])
    return [_event(dict(row)) for row in rows[-limit:]]


def each_event(store: Store, run: int, agent: str | None, limit: int) -> Iterator[Event]:
    """As `events`, one at a time: thousands at once would leave the engine megabytes larger for good."""
    query = f"SELECT * FROM events WHERE {_whose(agent)} AND id > {_id_before_the_last(agent)} ORDER BY id"
    return (_event(dict(row)) for row in store.db.execute(query, {"run": run, "agent": agent, "limit": limit}))


def trim_events(store: Store, run: int, agent: str | None, keep: int) -> None:
    """Keeps the last events of one agent, or with None of the whole run."""
    with store.transaction(durable=False, ring=False) as db:
        query = f"DELETE FROM events WHERE {_whose(agent)} AND id <= {_id_before_the_last(agent)}"
        db.execute(query, {"run": run, "agent": agent, "limit": keep})


def _whose(agent: str | None) -> str:
    # The unary plus makes SQLite walk along the ids, in place of sorting the whole run.
    return "run = :run AND agent = :agent" if agent else "+run = :run"


def _id_before_the_last(agent: str | None) -> str:
    return f"coalesce((SELECT id FROM events WHERE {_whose(agent)} ORDER BY id DESC LIMIT 1 OFFSET :limit), 0)"


def save_round(store: Store, run: int, assignment: str, record: Round) -> None:
    number = record["number"]
    with store.transaction() as db:
        db.execute("INSERT OR REPLACE INTO rounds VALUES (?, ?, ?, ?)", (run, assignment, number, to_json(record)))
        if number > KEPT_ROUNDS:
            _forget_round(store, run, assignment, number - KEPT_ROUNDS)


def rounds(store: Store, run: int, assignment: str, limit: int = KEPT_ROUNDS) -> list[Round]:
    """The last `limit` rounds, oldest first."""
    query = "SELECT record FROM rounds WHERE run = ? AND assignment = ? ORDER BY number DESC LIMIT ?"
    return [json.loads(row["record"]) for row in reversed(store.all(query, run, assignment, limit))]


def last_round(store: Store, run: int, assignment: str) -> Round | None:
    last = rounds(store, run, assignment, 1)
    return last[0] if last else None


def get_round(store: Store, run: int, assignment: str, number: int) -> Round | None:
    query = "SELECT record FROM rounds WHERE run = ? AND assignment = ? AND number = ?"
    row = store.one(query, run, assignment, number)
    record: Round | None = json.loads(row["record"]) if row else None
    return record


def trees(store: Store, run: int, assignment: str, which: Literal["base", "tree"], limit: int) -> set[str]:
    """Of round 0 and the last `limit` rounds."""
    its_rounds = "FROM rounds WHERE run = :run AND assignment = :assignment"
    is_kept = f"number = 0 OR number > (SELECT max(number) {its_rounds}) - :limit"
    query = f"SELECT json_extract(record, '$.{which}') {its_rounds} AND ({is_kept})"
    rows = store.db.execute(query, {"run": run, "assignment": assignment, "limit": limit})
    return {tree for (tree,) in rows if tree}


def _forget_round(store: Store, run: int, assignment: str, number: int) -> None:
    its_own = "run = ? AND assignment = ?"
    is_finished_whip = "status = 'completed' AND kind != 'mention'"
    values = (run, assignment, number)
    with store.transaction() as db:
        db.execute(f"DELETE FROM rounds WHERE {its_own} AND number = ?", values)
        db.execute(f"DELETE FROM dispatches WHERE {its_own} AND round <= ? AND {is_finished_whip}", values)


def _event(row: dict[str, Any]) -> Event:
    seconds, milliseconds = divmod(row["at"], 1000)
    iso = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{milliseconds:03}Z"
    head = {"id": row["id"], "at": row["at"], "iso": iso, "kind": row["kind"], "agent": row["agent"]}
    data: dict[str, Any] = json.loads(row["data"])
    return head | data

"""How far each seat is online, layer by layer. It reads the store and asks no server."""

from __future__ import annotations

import statistics
import time
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from cw_tui.core.masking.mask import Mask
from cw_tui.rooms.health import Health, read_health, safe_line
from cw_tui.rooms.seats import Seat, all_seats, listener_lock
from cw_tui.rooms.wakes import Wake, Wakes
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.rooms import binding_of_seat
from cw_tui.store.status import read_status

# A long poll is given up after 30 s.
POLL_OVERDUE_SECONDS = 45
LATENCY_SAMPLE = 100


class Layer(TypedDict):
    ok: bool | None
    """None: not shown either way yet."""
    evidence: str


class Latency(TypedDict):
    count: int
    median: float
    longest: float


class SeatStatus(TypedDict):
    id: str
    name: str
    base: str
    room_id: str
    room_name: str
    state: str
    """`listening`, `stopped`, `blocked`, `closed`, `failed` or `died`."""
    mode: str | None
    pid: int | None
    agent: str | None
    session: str | None
    layers: dict[str, Layer]
    backlog: int
    oldest_waiting_at: float | None
    unsent_replies: int
    read_through: int
    acked_through: int
    last_poll_at: float | None
    seconds_to_accept: Latency | None
    seconds_to_reply: Latency | None
    set_aside: list[dict[str, Any]]
    last_error: dict[str, Any] | None
    summary: list[str]
    """Backlog, latencies, what was set aside and the last error, in words."""


def room_statuses(project: Project) -> list[SeatStatus]:
    if not (store := Store.existing(project)):
        return []
    with store:
        return read_statuses(store)


def read_statuses(store: Store) -> list[SeatStatus]:
    return [seat_status(store, seat) for seat in all_seats(store)]


def seat_status(store: Store, seat: Seat) -> SeatStatus:
    wakes, health = Wakes(store, seat), read_health(store, seat)
    alive = bool(health) and not health["end"] and listener_lock(seat).is_held()
    state = "listening" if alive else (health["end"] or "died") if health else "stopped"
    unsettled, binding = wakes.unsettled(), binding_of_seat(store, seat.id)
    waiting_since = [wake.posted_at for wake in unsettled] + ([at] if (at := health.get("oldest_at")) else [])
    recent = store.all(
        "SELECT id, posted_at, accepted_at, settled_at, status FROM room_wakes"
        " WHERE seat = ? AND accepted_at IS NOT NULL ORDER BY rowid DESC LIMIT ?",
        *(seat.id, LATENCY_SAMPLE),
    )
    status = SeatStatus(
        id=seat.id,
        name=seat.name,
        base=seat.base,
        room_id=seat.room_id,
        room_name=safe_line(seat.room_name),
        state=state,
        mode=health.get("mode"),
        pid=health["process"][0] if alive else None,
        agent=binding.agent if binding else None,
        session=binding.session if binding else None,
        layers={
            "process": _process(state, health),
            "connection": _connection(state, health),
            "delivery": _delivery(store, health if alive else {}, unsettled, recent),
            "reply": _reply(wakes, health if alive else {}),
        },
        backlog=sum(max(1, len(wake.asking)) for wake in unsettled) + health.get("waiting", 0),
        oldest_waiting_at=min(waiting_since, default=None),
        unsent_replies=len(wakes.outbox()),
        read_through=max(health.get("read_through", 0), wakes.frozen_through()),
        acked_through=max(0, wakes.acked_through()),
        last_poll_at=health.get("polled_at"),
        seconds_to_accept=latency([row["accepted_at"] - row["posted_at"] for row in recent]),
        seconds_to_reply=latency([r["settled_at"] - r["posted_at"] for r in recent if r["status"] == "replied"]),
        set_aside=[_set_aside(wake, store.project.root) for wake in wakes.set_aside_ones()],
        last_error=store.one(
            "SELECT at, layer, text FROM room_faults WHERE seat = ? ORDER BY rowid DESC LIMIT 1", seat.id
        ),
        summary=[],
    )
    status["summary"] = _summary(status)
    return status


def latency(seconds: list[float]) -> Latency | None:
    """Never below 0, since a post is timed by the server's clock."""
    if not seconds:
        return None
    median, longest = (round(max(0, figure), 3) for figure in (statistics.median(seconds), max(seconds)))
    return Latency(count=len(seconds), median=median, longest=longest)


def latency_text(figures: Latency | None) -> str:
    return f"{figures['median']:.2f}s (max {figures['longest']:.2f}s)" if figures else "not measured yet"


def _when(moment: float) -> str:
    """A time of day and not an age, so that an idle card stays still."""
    return time.strftime("%H:%M:%S" if abs(time.time() - moment) < 12 * 3600 else "%b %d %H:%M", time.localtime(moment))


def _process(state: str, health: Health) -> Layer:
    if state == "listening":
        return Layer(
            ok=True, evidence=f"{health['mode']}, pid {health['process'][0]}, since {_when(health['started_at'])}"
        )
    if state == "died":
        return Layer(ok=False, evidence=f"pid {health['process'][0]} died. Start it again; nothing is lost.")
    if state == "stopped":
        return Layer(ok=False, evidence="not running. `cw room serve` starts a listener.")
    return Layer(ok=False, evidence=f"{state}: {health['end_reason']}")


def _connection(state: str, health: Health) -> Layer:
    polled_at = health.get("polled_at")
    last_poll = f"last poll {_when(polled_at)}" if polled_at else "no poll yet"
    if state != "listening":
        return Layer(ok=False, evidence=f"nobody polls ({last_poll})")
    if fault := health["faults"].get("connection"):
        return Layer(ok=False, evidence=f"{fault} ({last_poll})")
    if not polled_at:
        return Layer(ok=None, evidence=last_poll)
    overdue = time.time() - polled_at > POLL_OVERDUE_SECONDS + health.get("catch_up_every", 0)
    return Layer(ok=not overdue, evidence=f"{last_poll}{', overdue' if overdue else ''}")


def _delivery(store: Store, health: Health, unsettled: list[Wake], recent: list[dict[str, Any]]) -> Layer:
    if held_until := health.get("held_until"):
        return Layer(ok=False, evidence=f"the hourly budget is spent; the next turn is at {_when(held_until)}")
    if failing := next(
        (w for w in unsettled if w.status == "pending" and w.last_error and not (w.receipt and health)), None
    ):
        return Layer(ok=False, evidence=f"{failing.id}: {safe_line(failing.last_error)}")
    if running := next((wake for wake in unsettled if wake.status in ("accepted", "running")), None):
        return Layer(ok=True, evidence=f"{running.id} is {running.status} since {_when(running.accepted_at or 0)}")
    for wake in unsettled:
        if wake.status == "pending" and wake.receipt and (entry := ledger.get(store, wake.receipt)):
            waits = f"{wake.id} waits since {_when(entry['created_at'])}"
            return Layer(ok=None, evidence=f"{waits}: {_hindrance(store, entry['agent']) if health else 'no listener'}")
    last = recent[0] if recent else None
    if last and last["status"] == "set-aside":
        return Layer(ok=False, evidence=f"the latest wake, {last['id']}, was set aside")
    if last:
        return Layer(ok=True, evidence=f"{last['id']} was accepted at {_when(last['accepted_at'])}")
    return Layer(ok=None, evidence="nothing has been accepted yet")


def _hindrance(store: Store, agent: str) -> str:
    status = read_status(store)
    card = next((card for card in status["agents"] if card["name"] == agent), None)
    if not (card and status["engine"]["alive"]):
        return "the engine is not running"
    return safe_line(f"{agent} is {'paused' if card['paused'] else card['state']}. {card['detail']}")


def _reply(wakes: Wakes, health: Health) -> Layer:
    unsent = len(wakes.outbox())
    fault = health.get("faults", {}).get("reply", "")
    if unsent and (fault or not health):
        return Layer(ok=False, evidence=f"{unsent} in the outbox. {fault}".strip())
    last = wakes.store.one(
        "SELECT message_id, stored_at FROM room_outbox JOIN room_wakes ON wake = room_wakes.id"
        " WHERE room_outbox.seat = ? AND status = 'replied' ORDER BY stored_at DESC LIMIT 1",
        wakes.seat.id,
    )
    if last:
        return Layer(ok=True, evidence=f"the Room stored {last['message_id']} at {_when(last['stored_at'])}")
    return Layer(ok=None, evidence="no answer has been posted yet")


@cache
def _mask_of(root: Path) -> Mask:
    from cw_tui.config.loading import from_raw  # slow to import, and seldom needed
    from cw_tui.config.secrets import Secrets

    return Secrets(root, from_raw({}, "the defaults"))


def _set_aside(wake: Wake, root: Path) -> dict[str, Any]:
    text = safe_line(wake.asking[-1]["content"], _mask_of(root))[:80] if wake.asking else ", ".join(wake.fired)
    return {"id": wake.id, "from": wake.after, "through": wake.through, "text": text, "error": wake.last_error}


def _summary(status: SeatStatus) -> list[str]:
    oldest, error = status["oldest_waiting_at"], status["last_error"]
    accept, reply = latency_text(status["seconds_to_accept"]), latency_text(status["seconds_to_reply"])
    return [
        f"backlog {status['backlog']}"
        + (f", oldest from {_when(oldest)}" if oldest else "")
        + f"; acked #{status['acked_through']} of {status['read_through']} read",
        f"post to accept {accept}, to reply {reply}",
        *(f'set aside {w["id"]} #{w["through"]} "{w["text"]}": {w["error"]}' for w in status["set_aside"]),
        f"last error {_when(error['at'])} {error['layer']}: {error['text']}" if error else "no error so far",
    ]

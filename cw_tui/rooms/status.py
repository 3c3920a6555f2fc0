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
# A time that is farther from now is shown with its date.
NEAR_SECONDS = 12 * 3600

WakeRow = dict[str, Any]


class Layer(TypedDict):
    ok: bool | None
    """None while there is no evidence either way."""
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
    store = Store.existing(project)
    if not store:
        return []
    with store:
        return read_statuses(store)


def read_statuses(store: Store) -> list[SeatStatus]:
    return [seat_status(store, seat) for seat in all_seats(store)]


def seat_status(store: Store, seat: Seat) -> SeatStatus:
    wakes = Wakes(store, seat)
    health = read_health(store, seat)
    state = _listener_state(seat, health)
    live_health = health if state == "listening" else None
    unsettled = wakes.unsettled()
    binding = binding_of_seat(store, seat.id)
    accepted = _latest_accepted_wakes(store, seat)
    replied = [row for row in accepted if row["status"] == "replied"]
    status = SeatStatus(
        id=seat.id,
        name=seat.name,
        base=seat.base,
        room_id=seat.room_id,
        room_name=safe_line(seat.room_name),
        state=state,
        mode=health.get("mode"),
        pid=live_health["process"][0] if live_health else None,
        agent=binding.agent if binding else None,
        session=binding.session if binding else None,
        layers={
            "process": _process_layer(state, health),
            "connection": _connection_layer(state, health),
            "delivery": _delivery_layer(store, live_health, unsettled, accepted),
            "reply": _reply_layer(wakes, live_health),
        },
        backlog=_backlog(unsettled, health),
        oldest_waiting_at=_oldest_waiting_at(unsettled, health),
        unsent_replies=len(wakes.outbox()),
        read_through=max(health.get("read_through", 0), wakes.frozen_through()),
        acked_through=max(0, wakes.acked_through()),
        last_poll_at=health.get("polled_at"),
        seconds_to_accept=_latency_until("accepted_at", accepted),
        seconds_to_reply=_latency_until("settled_at", replied),
        set_aside=_set_aside_records(wakes),
        last_error=_last_error(store, seat),
        summary=[],
    )
    status["summary"] = _summary(status)
    return status


def _listener_state(seat: Seat, health: Health) -> str:
    if not health:
        return "stopped"
    if health["end"]:
        return health["end"]
    return "listening" if listener_lock(seat).is_held() else "died"


def _latest_accepted_wakes(store: Store, seat: Seat) -> list[WakeRow]:
    """Newest first."""
    query = (
        "SELECT id, posted_at, accepted_at, settled_at, status FROM room_wakes"
        " WHERE seat = ? AND accepted_at IS NOT NULL ORDER BY rowid DESC LIMIT ?"
    )
    return store.all(query, seat.id, LATENCY_SAMPLE)


def _last_error(store: Store, seat: Seat) -> dict[str, Any] | None:
    return store.one("SELECT at, layer, text FROM room_faults WHERE seat = ? ORDER BY rowid DESC LIMIT 1", seat.id)


def _backlog(unsettled: list[Wake], health: Health) -> int:
    """Counts the messages to answer. A wake without one counts as one."""
    in_wakes = sum(max(1, len(wake.to_answer)) for wake in unsettled)
    return in_wakes + health.get("waiting", 0)


def _oldest_waiting_at(unsettled: list[Wake], health: Health) -> float | None:
    times = [wake.posted_at for wake in unsettled]
    oldest_in_no_wake = health.get("oldest_at")
    if oldest_in_no_wake:
        times.append(oldest_in_no_wake)
    return min(times, default=None)


def _latency_until(column: str, rows: list[WakeRow]) -> Latency | None:
    return latency([row[column] - row["posted_at"] for row in rows])


def latency(seconds: list[float]) -> Latency | None:
    """Never below 0, since a post is timed by the server's clock."""
    if not seconds:
        return None
    median = max(0, statistics.median(seconds))
    longest = max(0, *seconds)
    return Latency(count=len(seconds), median=round(median, 3), longest=round(longest, 3))


def latency_text(figures: Latency | None) -> str:
    return f"{figures['median']:.2f}s (max {figures['longest']:.2f}s)" if figures else "not measured yet"


def _when(moment: float) -> str:
    """A time of day and not an age, so that an idle card stays still."""
    is_near = abs(time.time() - moment) < NEAR_SECONDS
    return time.strftime("%H:%M:%S" if is_near else "%b %d %H:%M", time.localtime(moment))


def _process_layer(state: str, health: Health) -> Layer:
    if state == "listening":
        since = _when(health["started_at"])
        return Layer(ok=True, evidence=f"{health['mode']}, pid {health['process'][0]}, since {since}")
    if state == "died":
        return Layer(ok=False, evidence=f"pid {health['process'][0]} died. Start it again; nothing is lost.")
    if state == "stopped":
        return Layer(ok=False, evidence="not running. `cw room serve` starts a listener.")
    return Layer(ok=False, evidence=f"{state}: {health['end_reason']}")


def _connection_layer(state: str, health: Health) -> Layer:
    polled_at = health.get("polled_at")
    last_poll = f"last poll {_when(polled_at)}" if polled_at else "no poll yet"
    if state != "listening":
        return Layer(ok=False, evidence=f"nobody polls ({last_poll})")
    error = health["faults"].get("connection")
    if error:
        return Layer(ok=False, evidence=f"{error} ({last_poll})")
    if not polled_at:
        return Layer(ok=None, evidence=last_poll)
    if time.time() - polled_at > POLL_OVERDUE_SECONDS + health.get("catch_up_every", 0):
        return Layer(ok=False, evidence=f"{last_poll}, overdue")
    return Layer(ok=True, evidence=last_poll)


def _delivery_layer(store: Store, live_health: Health | None, unsettled: list[Wake], accepted: list[WakeRow]) -> Layer:
    held_until = live_health.get("held_until") if live_health else None
    if held_until:
        return Layer(ok=False, evidence=f"the hourly budget is spent; the next turn is at {_when(held_until)}")
    is_listening = live_health is not None
    return (
        _failed_delivery(unsettled, is_listening=is_listening)
        or _running_delivery(unsettled)
        or _queued_delivery(store, unsettled, is_listening=is_listening)
        or _latest_delivery(accepted)
    )


def _failed_delivery(unsettled: list[Wake], *, is_listening: bool) -> Layer | None:
    for wake in unsettled:
        is_being_retried = is_listening and wake.receipt
        if wake.status == "pending" and wake.last_error and not is_being_retried:
            return Layer(ok=False, evidence=f"{wake.id}: {safe_line(wake.last_error)}")
    return None


def _running_delivery(unsettled: list[Wake]) -> Layer | None:
    for wake in unsettled:
        if wake.status in ("accepted", "running"):
            return Layer(ok=True, evidence=f"{wake.id} is {wake.status} since {_when(wake.accepted_at or 0)}")
    return None


def _queued_delivery(store: Store, unsettled: list[Wake], *, is_listening: bool) -> Layer | None:
    for wake in unsettled:
        if wake.status != "pending" or not wake.receipt:
            continue
        entry = ledger.get(store, wake.receipt)
        if entry:
            reason = _why_queued(store, entry["agent"]) if is_listening else "no listener"
            return Layer(ok=None, evidence=f"{wake.id} waits since {_when(entry['created_at'])}: {reason}")
    return None


def _latest_delivery(accepted: list[WakeRow]) -> Layer:
    if not accepted:
        return Layer(ok=None, evidence="nothing has been accepted yet")
    latest = accepted[0]
    if latest["status"] == "set-aside":
        return Layer(ok=False, evidence=f"the latest wake, {latest['id']}, was set aside")
    return Layer(ok=True, evidence=f"{latest['id']} was accepted at {_when(latest['accepted_at'])}")


def _why_queued(store: Store, agent: str) -> str:
    status = read_status(store)
    card = next((card for card in status["agents"] if card["name"] == agent), None)
    if not card or not status["engine"]["alive"]:
        return "the engine is not running"
    state = "paused" if card["paused"] else card["state"]
    return safe_line(f"{agent} is {state}. {card['detail']}")


def _reply_layer(wakes: Wakes, live_health: Health | None) -> Layer:
    unsent = len(wakes.outbox())
    error = live_health.get("faults", {}).get("reply", "") if live_health else ""
    is_being_sent = live_health and not error
    if unsent and not is_being_sent:
        return Layer(ok=False, evidence=f"{unsent} in the outbox. {error}".strip())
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


def _set_aside_records(wakes: Wakes) -> list[dict[str, Any]]:
    records = []
    for wake in wakes.all_set_aside():
        if wake.to_answer:
            text = safe_line(wake.to_answer[-1]["content"], _mask_of(wakes.store.project.root))[:80]
        else:
            text = ", ".join(wake.fired)
        records.append(
            {"id": wake.id, "from": wake.after, "through": wake.through, "text": text, "error": wake.last_error}
        )
    return records


def _summary(status: SeatStatus) -> list[str]:
    backlog = f"backlog {status['backlog']}"
    if status["oldest_waiting_at"]:
        backlog += f", oldest from {_when(status['oldest_waiting_at'])}"
    to_accept = latency_text(status["seconds_to_accept"])
    to_reply = latency_text(status["seconds_to_reply"])
    lines = [
        f"{backlog}; acked #{status['acked_through']} of {status['read_through']} read",
        f"post to accept {to_accept}, to reply {to_reply}",
    ]
    for wake in status["set_aside"]:
        lines.append(f'set aside {wake["id"]} #{wake["through"]} "{wake["text"]}": {wake["error"]}')
    error = status["last_error"]
    lines.append(f"last error {_when(error['at'])} {error['layer']}: {error['text']}" if error else "no error so far")
    return lines

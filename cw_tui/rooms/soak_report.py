"""The acceptance report of a soak. It claims only what that soak saw."""

from __future__ import annotations

import platform

from adapters.markdown import bullets, table
from adapters.room.wire import posted_at, timestamp
from cw_tui import __version__
from cw_tui.rooms.health import read_health
from cw_tui.rooms.seats import Seat, listener_log
from cw_tui.rooms.soak import Probe, Soak
from cw_tui.rooms.status import latency, latency_text, seat_status
from cw_tui.store.database import Store
from cw_tui.store.rooms import binding_of_seat

CELL_LIMIT = 500
DAY = 24 * 3600
NOT_SEEN = "not seen: the listener is not in this project"
LISTENER_METRICS = (
    "Post to acceptance, median",
    "Largest backlog",
    "Oldest waiting item",
    "Last successful poll",
    "Credential",
)


def soak_report(store: Store, soak: Soak) -> str:
    faults = _faults(store, soak)
    sections = [
        "# Room soak",
        table(("Evidence", ""), _evidence(store, soak).items(), CELL_LIMIT),
        "## Faults",
        table(("Time", "Fault"), faults, CELL_LIMIT) if faults else "None was seen.",
        "## Setup",
        table(("Item", ""), _setup(store, soak).items(), CELL_LIMIT),
        "## Unverified",
        bullets(_unverified(soak)),
    ]
    return "\n\n".join(sections) + "\n"


def _evidence(store: Store, soak: Soak) -> dict[str, object]:
    reply_times = [probe.seconds_to_replies[0] for probe in soak.probes if probe.seconds_to_replies]
    metrics = _listener_metrics(store, soak, soak.listener) if soak.listener else [NOT_SEEN] * len(LISTENER_METRICS)
    return {
        "Result": "passed" if soak.passed else "not passed",
        "Observation": soak.outcome,
        "Start": timestamp(soak.started_at),
        "End": timestamp(soak.seen_until),
        "Lasted": f"{soak.seconds:.0f} s ({soak.seconds / 3600:.2f} h) of {soak.planned:.0f} s planned",
        "Probes": len(soak.probes),
        "Answered": len(soak.probes) - len(soak.unanswered),
        "Unanswered": _probe_numbers(soak.unanswered),
        "Answered twice": _probe_numbers(soak.doubled),
        "Post to reply, median": latency_text(latency(reply_times)),
        **dict(zip(LISTENER_METRICS, metrics, strict=True)),
    }


def _probe_numbers(probes: list[Probe]) -> str:
    return ", ".join(str(probe.number) for probe in probes) or "none"


def _listener_metrics(store: Store, soak: Soak, listener: Seat) -> list[str]:
    """One for each of `LISTENER_METRICS`."""
    status = seat_status(store, listener)
    is_connected = status["layers"]["connection"]["ok"]
    token_state = "the server accepts this one" if is_connected else "this one is not in use now"
    return [
        latency_text(latency(_acceptance_times(store, soak))),
        f"{soak.largest_backlog} (sampled)",
        f"{soak.longest_wait:.0f} s (sampled)",
        timestamp(status["last_poll_at"]) if status["last_poll_at"] else "never",
        f"seat tokens are never renewed; {token_state}",
    ]


def _acceptance_times(store: Store, soak: Soak) -> list[float]:
    """The seconds from each probe's post until the wake that holds it was accepted."""
    query = "SELECT after, through, accepted_at FROM room_wakes WHERE seat = ? AND accepted_at >= ?"
    accepted_at = {}
    for wake in store.all(query, soak.target, soak.started_at):
        for sequence in range(wake["after"] + 1, wake["through"] + 1):
            accepted_at[sequence] = wake["accepted_at"]
    posts = [probe.message for probe in soak.probes if probe.message]
    return [accepted_at[post["sequence"]] - posted_at(post) for post in posts if post["sequence"] in accepted_at]


def _faults(store: Store, soak: Soak) -> list[tuple[str, str]]:
    """Those that the soak saw and those that the listener stored, with their times, oldest first."""
    query = "SELECT * FROM room_faults WHERE seat = ? AND at BETWEEN ? AND ?"
    rows = store.all(query, soak.target, soak.started_at, soak.seen_until)
    stored = [(row["at"], f"{row['layer']}: {row['text']}") for row in rows]
    return [(timestamp(at), text) for at, text in sorted(soak.faults + stored)]


def _setup(store: Store, soak: Soak) -> dict[str, str]:
    binding = binding_of_seat(store, soak.target)
    setup = {
        "Versions": f"cw {__version__}, Python {platform.python_version()}, {platform.system()} {platform.release()}",
        "Room": f"{soak.prober.room_name} at {soak.prober.base}",
        "Listener": f"{soak.listener.name} ({soak.target})" if soak.listener else soak.target,
        "Probes from": f"{soak.prober.name} ({soak.prober.id})",
        "Binding": f"{binding.agent} ({binding.adapter})" if binding else "no agent of this project",
        "Service": NOT_SEEN,
        "Logs": NOT_SEEN,
    }
    if soak.listener:
        service = read_health(store, soak.listener).get("service")
        log = "see `cw service status`" if service else _log_without_service(store, soak.listener)
        setup["Service"] = service or "none: the listener was started by hand"
        setup["Logs"] = f"listener: {log}; engine: {store.project.log_path}"
    return setup


def _log_without_service(store: Store, listener: Seat) -> str:
    path = listener_log(store.project, listener)
    return str(path) if path.exists() else "its standard output"


def _unverified(soak: Soak) -> list[str]:
    items = []
    if soak.seconds < DAY:
        items.append(f"A full day: this observation lasted {soak.seconds / 3600:.2f} h.")
    if soak.has_gap:
        items.append("The time in which nothing was observed.")
    items.append("Behaviour under any fault that is not listed above. A soak causes none itself.")
    if not soak.prober.base.startswith("https:"):
        items.append("The hosted service: this Room is on a local host.")
    return items

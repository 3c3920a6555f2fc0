"""The acceptance report of a soak. It claims only what that soak saw."""

from __future__ import annotations

import platform

from adapters.markdown import bullets, table
from adapters.room.wire import posted_at, timestamp
from cw_tui import __version__
from cw_tui.rooms.health import read_health
from cw_tui.rooms.seats import listener_log
from cw_tui.rooms.soak import Soak
from cw_tui.rooms.status import latency, latency_text, seat_status
from cw_tui.store.database import Store
from cw_tui.store.rooms import binding_of_seat

CELL_LIMIT = 500
DAY = 24 * 3600
NOT_SEEN = "not seen: the listener is not in this project"


def soak_report(store: Store, soak: Soak) -> str:
    lasted = soak.seen_until - soak.started_at
    replies = latency([probe.seconds_to_replies[0] for probe in soak.probes if probe.seconds_to_replies])
    evidence = {
        "Result": "passed" if soak.passed else "not passed",
        "Observation": soak.outcome,
        "Start": timestamp(soak.started_at),
        "End": timestamp(soak.seen_until),
        "Lasted": f"{lasted:.0f} s ({lasted / 3600:.2f} h) of {soak.planned:.0f} s planned",
        "Probes": len(soak.probes),
        "Answered": len(soak.probes) - len(soak.unanswered),
        "Unanswered": ", ".join(str(probe.number) for probe in soak.unanswered) or "none",
        "Answered twice": ", ".join(str(probe.number) for probe in soak.doubled) or "none",
        "Post to reply, median": latency_text(replies),
        **_listener_metrics(store, soak),
    }
    binding = binding_of_seat(store, soak.target)
    setup = {
        "Versions": f"cw {__version__}, Python {platform.python_version()}, {platform.system()} {platform.release()}",
        "Room": f"{soak.prober.room_name} at {soak.prober.base}",
        "Listener": f"{soak.listener.name} ({soak.target})" if soak.listener else soak.target,
        "Probes from": f"{soak.prober.name} ({soak.prober.id})",
        "Binding": f"{binding.agent} ({binding.adapter})" if binding else "no agent of this project",
        **_running(store, soak),
    }
    recorded = store.all(
        "SELECT * FROM room_faults WHERE seat = ? AND at BETWEEN ? AND ?", soak.target, soak.started_at, soak.seen_until
    )
    faults = sorted([*soak.faults, *((row["at"], f"{row['layer']}: {row['text']}") for row in recorded)])
    timed_faults = [(timestamp(at), text) for at, text in faults]
    unverified = [
        *([f"A full day: this observation lasted {lasted / 3600:.2f} h."] if lasted < DAY else []),
        *(["The time in which nothing was observed."] if soak.has_gap else []),
        "Behaviour under any fault that is not listed above. A soak causes none itself.",
        *([] if soak.prober.base.startswith("https:") else ["The hosted service: this Room is on a local host."]),
    ]
    return "\n\n".join(
        [
            "# Room soak",
            table(("Evidence", ""), evidence.items(), CELL_LIMIT),
            "## Faults",
            table(("Time", "Fault"), timed_faults, CELL_LIMIT) if faults else "None was seen.",
            "## Setup",
            table(("Item", ""), setup.items(), CELL_LIMIT),
            "## Unverified",
            f"{bullets(unverified)}\n",
        ]
    )


def _running(store: Store, soak: Soak) -> dict[str, str]:
    if not soak.listener:
        return dict.fromkeys(("Service", "Logs"), NOT_SEEN)
    service, log = read_health(store, soak.listener).get("service"), listener_log(store.project, soak.listener)
    own = "see `cw service status`" if service else log if log.exists() else "its standard output"
    return {
        "Service": service or "none: the listener was started by hand",
        "Logs": f"listener: {own}; engine: {store.project.log_path}",
    }


def _listener_metrics(store: Store, soak: Soak) -> dict[str, object]:
    names = (
        "Post to acceptance, median",
        "Largest backlog",
        "Oldest waiting item",
        "Last successful poll",
        "Credential",
    )
    if not soak.listener:
        return dict.fromkeys(names, NOT_SEEN)
    status = seat_status(store, soak.listener)
    query = "SELECT after, through, accepted_at FROM room_wakes WHERE seat = ? AND accepted_at >= ?"
    accepted = {
        sequence: row["accepted_at"]
        for row in store.all(query, soak.target, soak.started_at)
        for sequence in range(row["after"] + 1, row["through"] + 1)
    }
    posted = [probe.message for probe in soak.probes if probe.message]
    figures = (
        latency_text(latency([accepted[m["sequence"]] - posted_at(m) for m in posted if m["sequence"] in accepted])),
        f"{soak.largest_backlog} (sampled)",
        f"{soak.longest_wait:.0f} s (sampled)",
        timestamp(status["last_poll_at"]) if status["last_poll_at"] else "never",
        "seat tokens are never renewed; "
        + ("the server accepts this one" if status["layers"]["connection"]["ok"] else "this one is not in use now"),
    )
    return dict(zip(names, figures, strict=True))

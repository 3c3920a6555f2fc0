"""Acking a wake, retrying one, and stopping a listener. Each function returns a message for the owner."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable

import psutil

from adapters.errors import Problem, UsageProblem
from adapters.process.identity import exited, is_alive
from adapters.room.errors import TemporaryRoomError
from adapters.room.wire import is_number
from cw_tui.client.room.seating import open_seat
from cw_tui.rooms.health import Health, read_health
from cw_tui.rooms.joining import client_for
from cw_tui.rooms.listener import NUDGE
from cw_tui.rooms.retrying import with_retries
from cw_tui.rooms.seats import as_listener, listener_lock
from cw_tui.rooms.wakes import Wakes
from cw_tui.store.project import Project

STOP_SECONDS = 30


def ack(project: Project, seat_name: str | None, target: str, warn: Callable[[str], None]) -> str:
    """`target` is a wake's id, or a sequence number through which everything is acked."""
    with open_seat(project, seat_name, lambda store, seat: Wakes(store, seat).has(target)) as (store, seat):
        wakes = Wakes(store, seat)
        # Dismissing what was set aside moves no position, so it needs no turn as the listener.
        is_set_aside = any(wake.id == target and wake.settled_at for wake in wakes.all_set_aside())
        lock = contextlib.nullcontext() if is_set_aside else as_listener(seat)
        with lock:
            asyncio.run(_ack(wakes, target, warn))
        return f"Acked through #{wakes.acked_through()}."


def retry(project: Project, seat_name: str | None, wake_id: str) -> str:
    with open_seat(project, seat_name, lambda store, seat: Wakes(store, seat).has(wake_id)) as (store, seat):
        wakes = Wakes(store, seat)
        wakes.retry(wakes.get(wake_id))
        health = read_health(store, seat)
    if not _is_listening(health):
        return f"{wake_id} is pending again. The next listener will retry it."
    if NUDGE:
        pid, _ = health["process"]
        with contextlib.suppress(OSError):  # it also looks by itself now and then
            os.kill(pid, NUDGE)
    return f"{wake_id} is pending again. The listener will retry it."


def stop_listener(project: Project, seat_name: str | None) -> str:
    with open_seat(project, seat_name, lambda _, seat: listener_lock(seat).is_held()) as (store, seat):
        health = read_health(store, seat)
    if not _is_listening(health):
        return f"No listener is running for {seat.name}."
    if health["service"]:
        raise Problem(f"The listener belongs to the service {health['service']}. Use `cw service stop`.")
    _terminate(*health["process"])
    return f"Stopped the listener of {seat.name}."


async def _ack(wakes: Wakes, target: str, warn: Callable[[str], None]) -> None:
    async with client_for(wakes.store, wakes.seat) as client:
        if is_number(target):
            sequence = int(target)
            last = await with_retries(client.last_sequence)
            if sequence > last:
                raise UsageProblem(f"The Room's log ends at #{last}, so #{sequence} cannot be acked yet.")
            wakes.skip_through(sequence)
        else:
            wakes.dismiss(wakes.get(target))
        try:
            await with_retries(lambda: client.ack(wakes.acked_through()))
        except TemporaryRoomError as error:
            warn(f"{error} The ack is stored, and the next listener sends it.")


def _is_listening(health: Health) -> bool:
    return bool(health) and is_alive(*health["process"])


def _terminate(pid: int, started_at: float) -> None:
    try:
        psutil.Process(pid).terminate()
        asyncio.run(_wait_for_exit(pid, started_at))
    except psutil.NoSuchProcess:
        pass
    except (psutil.AccessDenied, TimeoutError):
        raise Problem(f"The listener (pid {pid}) could not be stopped. End it yourself; nothing is lost.") from None


async def _wait_for_exit(pid: int, started_at: float) -> None:
    async with asyncio.timeout(STOP_SECONDS):
        await exited(pid, lambda: is_alive(pid, started_at))

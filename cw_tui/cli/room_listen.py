"""`cw room wait`, `ack`, `watch`, `retry` and `stop`."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import sys
import time
from dataclasses import replace
from typing import TextIO

import psutil
from pydantic import ValidationError

from adapters.errors import Problem, UsageProblem
from adapters.process.identity import exited, is_alive
from adapters.room.faults import Closed, Passing
from adapters.room.invite import origin
from adapters.tables import explain
from cw_tui.cli.common import say, settings_of, warn
from cw_tui.cli.room_common import filters_of, from_here, seat_of, until_terminated
from cw_tui.config.room import RoomSettings
from cw_tui.rooms.batch import Rules
from cw_tui.rooms.callbacks import Command, Printer
from cw_tui.rooms.health import Log, read_health
from cw_tui.rooms.joining import client_for, patiently
from cw_tui.rooms.listener import Handler, Listener, Options
from cw_tui.rooms.reader import Push
from cw_tui.rooms.seats import consumer_lock, consuming
from cw_tui.rooms.triggers import parse_triggers
from cw_tui.rooms.wakes import Wakes

NO_WAKE = 3
STOP_SECONDS = 30


def wait(args: argparse.Namespace) -> int:
    options = options_of(args, settings_of(args).settings.room)
    if args.timeout is not None:
        options = replace(options, give_up_at=time.time() + args.timeout)
    with seat_of(args) as (store, seat), consuming(seat):
        wakes = Wakes(store, seat)
        printer = Printer(wakes, acks=args.ack == "on-delivery")
        until_terminated(listen(wakes, printer, options, log_for(args, sys.stderr, usual="warn")))
    return 0 if printer.printed else NO_WAKE


def watch(args: argparse.Namespace) -> int:
    options = options_of(args, settings_of(args).settings.room)
    if not args.run.strip():
        raise UsageProblem("--run is empty. Give the shell command that handles a wake.")
    with seat_of(args) as (store, seat), consuming(seat):
        wakes = Wakes(store, seat)
        command = Command(wakes, args.run, options, replies=args.reply)
        until_terminated(listen(wakes, command, options, log_for(args, sys.stderr)))
    return 0


def ack(args: argparse.Namespace) -> int:
    async def acknowledge(wakes: Wakes) -> None:
        async with client_for(wakes.store, wakes.seat) as client:
            if not (args.what.isascii() and args.what.isdigit() and len(args.what) < 16):
                wakes.dismiss(wakes.get(args.what))
            elif (through := int(args.what)) > (end := await patiently(client.last_sequence)):
                raise UsageProblem(f"The Room's log ends at #{end}, so #{through} cannot be acked yet.")
            else:
                wakes.skip_through(through)
            try:
                await patiently(lambda: client.ack(wakes.acked_through()))
            except Passing as fault:
                warn(f"{fault} The ack is stored, and the next listener sends it.")

    with seat_of(args, lambda store, seat: Wakes(store, seat).has(args.what)) as (store, seat):
        wakes = Wakes(store, seat)
        # Dismissing what was set aside moves no position, so it needs no turn as the consumer.
        is_set_aside = any(wake.id == args.what and wake.settled_at for wake in wakes.set_aside_ones())
        with contextlib.nullcontext() if is_set_aside else consuming(seat):
            asyncio.run(acknowledge(wakes))
        say(f"Acked through #{wakes.acked_through()}.")
    return 0


def retry(args: argparse.Namespace) -> int:
    with seat_of(args, lambda store, seat: Wakes(store, seat).has(args.wake)) as (store, seat):
        wakes = Wakes(store, seat)
        wakes.take_up_again(wakes.get(args.wake))
        who = (
            "The listener takes it up within 30 s" if consumer_lock(seat).is_held() else "The next listener takes it up"
        )
    say(f"{args.wake} is pending again. {who}.")
    return 0


def stop(args: argparse.Namespace) -> int:
    with seat_of(args, lambda _, seat: consumer_lock(seat).is_held()) as (store, seat):
        health = read_health(store, seat)
    if not (health and is_alive(*health["process"])):
        say(f"No listener is running for {seat.name}.")
        return 0
    pid, started = health["process"]
    if health["service"]:
        raise Problem(f"The listener belongs to the service {health['service']}. Use `cw service stop`.")
    try:
        psutil.Process(pid).terminate()
        asyncio.run(asyncio.wait_for(exited(pid, lambda: is_alive(pid, started)), STOP_SECONDS))
    except psutil.NoSuchProcess:
        pass
    except (psutil.AccessDenied, TimeoutError):
        raise Problem(f"The listener (pid {pid}) could not be stopped. End it yourself; nothing is lost.") from None
    say(f"Stopped the listener of {seat.name}.")
    return 0


async def listen(wakes: Wakes, handler: Handler, options: Options, log: Log) -> None:
    async with client_for(wakes.store, wakes.seat) as client:
        try:
            await Listener(client, wakes, handler, options, log).run()
        except Closed as fault:
            if handler.mode == "wait":
                raise
            warn(str(fault))  # and exit 0, so that no service manager starts it again


def log_for(args: argparse.Namespace, stream: TextIO, usual: str = "info") -> Log:
    level = "debug" if args.verbose else "warn" if args.quiet else args.log_level or usual
    return Log(stream, faults_only=level in ("warn", "error"))


def options_of(args: argparse.Namespace, settings: RoomSettings) -> Options:
    flags = {"timezone": args.timezone, "max_tries": getattr(args, "max_tries", None)}
    flags["allow"] = settings.allow + getattr(args, "allow", [])
    try:
        given = {name: value for name, value in flags.items() if value is not None}
        settings = RoomSettings.model_validate(settings.model_dump() | given)
    except ValidationError as error:
        raise UsageProblem(f"On the command line, {explain(error)}.") from None
    texts = [" ".join(words) for words in args.on or [[args.default_trigger]]]
    rules = Rules(parse_triggers(texts, settings.timezone), args.settle, filters_of(args))
    return Options(rules, settings, args.check_every, args.rearm, _push(args), from_here(args))


def _push(args: argparse.Namespace) -> Push | None:
    if args.push_url is None and args.push_port is None:
        return None
    if not (args.push_url and args.push_port):
        raise UsageProblem("Push needs both --push-url and --push-port, the loopback port to which that address leads.")
    origin("/".join(args.push_url.split("/")[:3]))
    return Push(args.push_url, args.push_port)

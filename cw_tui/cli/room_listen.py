"""`cw room wait`, `ack`, `watch`, `retry` and `stop`."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import os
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
from adapters.room.wire import LONGEST_PUSH_URL, Json, is_number
from adapters.tables import explain
from cw_tui.cli.common import config_of, confirm, in_terminal, project_of, say, warn
from cw_tui.cli.room_common import filters_of, from_here, seat_of, show_messages, until_terminated
from cw_tui.config.loading import Loaded, load_settings
from cw_tui.config.room import RoomSettings
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.rooms.batch import Rules
from cw_tui.rooms.callbacks import Command, Printer
from cw_tui.rooms.health import Log, read_health
from cw_tui.rooms.joining import client_for, patiently
from cw_tui.rooms.listener import NUDGE, Handler, Listener, Options
from cw_tui.rooms.reader import Push
from cw_tui.rooms.seats import as_listener, listener_lock
from cw_tui.rooms.triggers import FILTERED, SETTLING, TIMERS, parse_triggers
from cw_tui.rooms.wakes import Wakes
from cw_tui.store.database import to_json

NO_WAKE = 3
STOP_SECONDS = 30
CHECK_SECONDS = 60


def wait(args: argparse.Namespace) -> int:
    options = options_of(args)
    if args.timeout is not None:
        options = replace(options, give_up_at=time.time() + args.timeout)
    with seat_of(args) as (store, seat), as_listener(seat):
        wakes = Wakes(store, seat)
        show = _show_wake if in_terminal() and not args.json else _print_wake
        printer = Printer(wakes, show, acks=args.ack == "on-delivery")
        until_terminated(listen(wakes, printer, options, log_for(args, options, sys.stderr, usual="warn")))
    return 0 if printer.printed else NO_WAKE


def _print_wake(wake: Json) -> None:
    print(to_json(wake), flush=True)


def _show_wake(wake: Json) -> None:
    say(f"{wake['wake_id']}: {', '.join(wake['fired'])}")
    show_messages(wake["messages"])


def watch(args: argparse.Namespace) -> int:
    options = options_of(args)
    if not args.run.strip():
        raise UsageProblem("--run is empty. Give the shell command that handles a wake.")
    with seat_of(args) as (store, seat), as_listener(seat):
        wakes = Wakes(store, seat)
        command = Command(wakes, args.run, options, replies=args.reply)
        until_terminated(listen(wakes, command, options, log_for(args, options, sys.stderr)))
    return 0


def ack(args: argparse.Namespace) -> int:
    async def acknowledge(wakes: Wakes) -> None:
        async with client_for(wakes.store, wakes.seat) as client:
            if not is_number(args.what):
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
        # Dismissing what was set aside moves no position, so it needs no turn as the listener.
        is_set_aside = any(wake.id == args.what and wake.settled_at for wake in wakes.set_aside_ones())
        with contextlib.nullcontext() if is_set_aside else as_listener(seat):
            asyncio.run(acknowledge(wakes))
        confirm(f"Acked through #{wakes.acked_through()}.")
    return 0


def retry(args: argparse.Namespace) -> int:
    with seat_of(args, lambda store, seat: Wakes(store, seat).has(args.wake)) as (store, seat):
        wakes = Wakes(store, seat)
        wakes.take_up_again(wakes.get(args.wake))
        health = read_health(store, seat)
    is_listening = bool(health) and is_alive(*health["process"])
    if is_listening and NUDGE:
        with contextlib.suppress(OSError):  # it also looks by itself now and then
            os.kill(health["process"][0], NUDGE)
    confirm(f"{args.wake} is pending again. The {'listener' if is_listening else 'next listener'} takes it up.")
    return 0


def stop(args: argparse.Namespace) -> int:
    with seat_of(args, lambda _, seat: listener_lock(seat).is_held()) as (store, seat):
        health = read_health(store, seat)
    if not (health and is_alive(*health["process"])):
        confirm(f"No listener is running for {seat.name}.")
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
    confirm(f"Stopped the listener of {seat.name}.")
    return 0


async def listen(wakes: Wakes, handler: Handler, options: Options, log: Log) -> None:
    async with client_for(wakes.store, wakes.seat) as client:
        try:
            await Listener(client, wakes, handler, options, log).run()
        except Closed as fault:
            if handler.mode == "wait":
                raise
            warn(str(fault))  # and exit 0, so that no service manager starts it again


def log_for(args: argparse.Namespace, options: Options, stream: TextIO, usual: str | None = None) -> Log:
    level = args.log_level or usual or own_settings(args).settings.runtime.log_level
    return Log(stream, faults_only=level in ("warn", "error"), mask=options.secrets)


def own_settings(args: argparse.Namespace) -> Loaded:
    """With no overrides, since `serve` stores --adapter and --session in its binding."""
    return load_settings(project_of(args), config_of(args))


def options_of(args: argparse.Namespace) -> Options:
    loaded = own_settings(args)
    withhold_own_secrets(loaded)
    settings = loaded.settings.room
    flags = {"timezone": args.timezone, "max_tries": getattr(args, "max_tries", None)}
    flags["allow"] = settings.allow + getattr(args, "allow", [])
    try:
        given = {name: value for name, value in flags.items() if value is not None}
        settings = RoomSettings.model_validate(settings.model_dump() | given)
    except ValidationError as error:
        raise UsageProblem(f"On the command line, {explain(error)}.") from None
    texts = [" ".join(words) for words in args.on or [[args.default_trigger]]]
    rules = Rules(parse_triggers(texts, settings.timezone), args.settle or 0, filters_of(args))
    _refuse_idle_flags(args, rules)
    secrets = Secrets(project_of(args).root, loaded)
    for check in rules.of_kind("check"):
        secrets.include_command(check.argument)
    check_every = args.check_every or CHECK_SECONDS
    return Options(rules, settings, check_every, args.rearm, _push(args), from_here(args), secrets)


def _refuse_idle_flags(args: argparse.Namespace, rules: Rules) -> None:
    for flag, value, kinds in (
        ("--settle", args.settle, SETTLING),
        ("--grep", args.grep, FILTERED),
        ("--from-instance", args.from_instance, FILTERED),
        ("--from-agent", args.from_agent, FILTERED),
        ("--rearm", args.rearm or None, TIMERS),
        ("--check-every", args.check_every, ("check",)),
    ):
        if value is not None and not rules.of_kind(*kinds):
            raise UsageProblem(f"{flag} does nothing without --on {'|'.join(kinds)}. Add that, or leave it out.")
    if args.timezone and not any(trigger.uses_zone for trigger in rules.triggers):
        raise UsageProblem("--timezone does nothing without --on cron, or --on at with no offset. Leave it out.")


def _push(args: argparse.Namespace) -> Push | None:
    if args.push_url is None and args.push_port is None:
        return None
    if not (args.push_url and args.push_port):
        raise UsageProblem("Push needs both --push-url and --push-port, the loopback port to which that address leads.")
    if len(args.push_url) > LONGEST_PUSH_URL:
        raise UsageProblem(f"--push-url is over the Room's limit of {LONGEST_PUSH_URL} characters.")
    origin("/".join(args.push_url.split("/")[:3]))
    return Push(args.push_url, args.push_port)

"""`cw room serve`."""

from __future__ import annotations

import argparse
import asyncio
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace

from adapters.errors import Problem, UsageProblem
from adapters.process.commands import DETACHED, python_module
from adapters.process.withheld import own_environment
from adapters.room.faults import Blocked
from adapters.text import one_line
from cw_tui.cli.common import config_of, in_terminal, say
from cw_tui.cli.room_common import seat_of, until_terminated
from cw_tui.cli.room_listen import listen, log_for, options_of, own_settings
from cw_tui.client.availability import probe_agent
from cw_tui.client.launch import ensure_engine, open_log
from cw_tui.config.secrets import mask_without_project
from cw_tui.engine.run.opening import is_unfinished, settings_of_request
from cw_tui.engine.run.request import Request
from cw_tui.engine.worker.connection import bound_settings
from cw_tui.rooms.binding import Offer, agreed_with_engine, choose_agent, choose_binding, described
from cw_tui.rooms.health import read_health
from cw_tui.rooms.listener import Options
from cw_tui.rooms.prompt import CONTEXT_MESSAGES, INSTRUCTION_BYTES
from cw_tui.rooms.seats import Seat, as_listener, listener_lock, listener_log
from cw_tui.rooms.serving import ToAgent
from cw_tui.rooms.wakes import Wakes
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.locks import serving_lock
from cw_tui.store.rooms import Binding, bind, binding_of_seat
from cw_tui.store.waiting import wait_for

LOCK_SECONDS = 30


def serve(args: argparse.Namespace) -> int:
    with seat_of(args) as (store, seat):
        if in_terminal() and not args.headless:
            return _with_panel(store, seat, args)
        options = serving_options(args)
        log = log_for(args, options, sys.stdout)
        with as_listener(seat):
            binding = bind_seat(store, seat, args)
            log.write(f"Mentions go to {described(binding)}.")
            wakes, lock = Wakes(store, seat), serving_lock(store.project, seat.id)

            async def start_engine() -> None:
                await asyncio.to_thread(ensure_engine, store.project, _errand(store, args))

            handler = ToAgent(wakes, binding.agent, options, args.prompt, start_engine)
            lock.acquire(LOCK_SECONDS)
            try:
                ensure_engine(store.project, _errand(store, args))
                until_terminated(listen(wakes, handler, options, log))
            finally:
                handler.leave()
                lock.release()
                store.ring()
    return 0


def serving_options(args: argparse.Namespace) -> Options:
    options = options_of(args)
    if own_settings(args).is_dry_run:
        raise UsageProblem("runtime.dry_run is on, so nothing may be sent to the agent. Turn it off to answer a Room.")
    if not (options.settings.allow or args.allow_anyone):
        raise UsageProblem(
            "Whoever may mention this seat can set your agent to work. Put their ids (`cw room whoami` lists them) "
            'into cw.toml as room.allow = ["i_..."], or pass --allow ID or --allow-anyone.'
        )
    if args.prompt and len(args.prompt.encode()) > INSTRUCTION_BYTES:
        raise UsageProblem(f"--prompt is over {INSTRUCTION_BYTES:,} bytes. Put the text in a file, and name that file.")
    allow = None if args.allow_anyone else frozenset(options.settings.allow)
    if allow and args.from_instance not in (None, *allow):
        raise UsageProblem(f"--from-instance would never match, since {args.from_instance} is not in room.allow.")
    return replace(options, rules=replace(options.rules, allow=allow, singly=True, context=CONTEXT_MESSAGES))


def bind_seat(store: Store, seat: Seat, args: argparse.Namespace) -> Binding:
    """Stores the binding, once the agent's program has answered."""
    project, earlier = store.project, binding_of_seat(store, seat.id)
    agent = choose_agent(settings_of_request(project, _errand(store, args)), args.name, earlier)
    binding = asyncio.run(choose_binding(store, agent, args.adapter, args.session, _ask))
    if not (found := asyncio.run(probe_agent(project, bound_settings(agent, binding)))).usable:
        raise Blocked(f"{binding.adapter} cannot answer: {found.detail}")
    binding = agreed_with_engine(store, binding, is_named=bool(args.session or args.adapter))
    bind(store, seat.id, binding)
    return binding


def _errand(store: Store, args: argparse.Namespace) -> Request:
    """An unfinished run keeps the settings that it has stored."""
    run, config = runs.latest_run(store), config_of(args)
    rereads = not (run and is_unfinished(run))
    named = str(config) if config and rereads else None
    return Request("errand", None, config=named, rereads_settings=rereads, with_whips=True)


def _ask(offers: Sequence[Offer]) -> Binding | None:
    choices: dict[str, Binding | None] = {"new": None}
    lines = ["The whole Room reads the answers, which can draw on all that a conversation holds. In use here:"]
    for number, (binding, title) in enumerate(offers, 1):
        choices[str(number)] = binding
        lines.append(f"  {number}  {binding.adapter}  {binding.session}  {one_line(mask_without_project(title), 40)}")
    listing = "\n".join(lines)
    if in_terminal():
        say(listing)
        print('Which one answers the Room? Type its number, or "new": ', end="", flush=True)
        while answer := sys.stdin.readline():
            if answer.strip().lower() in choices:
                return choices[answer.strip().lower()]
            print(f'Type a number from 1 to {len(offers)}, or "new": ', end="", flush=True)
    raise Blocked(f"{listing}\nName one with --session ID, or take --session new.")


def _with_panel(store: Store, seat: Seat, args: argparse.Namespace) -> int:
    if listener_lock(seat).is_held() and read_health(store, seat).get("mode") == "serve":
        notices = ["The listener was already running, with the flags that it started with."]
    else:
        serving_options(args)
        with as_listener(seat):
            binding = bind_seat(store, seat, args)
        _detach(store, seat, binding)
        notices = []
    from cw_tui.tui.app import open_panel

    open_panel(store.project, notices)
    if listener_lock(seat).is_held():
        say("The listener goes on. `cw room status` shows it, and `cw room stop` ends it.")
    return 0


def _detach(store: Store, seat: Seat, binding: Binding) -> None:
    """Returns once the listener runs."""
    path = listener_log(store.project, seat)
    with open_log(path) as log:
        start = log.tell()
        argv = python_module("cw_tui", *sys.argv[1:], "--headless", f"--session={binding.session}")
        child = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=own_environment(), **DETACHED
        )

    def is_listening() -> bool:
        health = read_health(store, seat)
        return bool(health) and health["process"][0] == child.pid and not health["end"]

    wait_for(store.project, lambda: is_listening() or child.poll() is not None)
    if child.returncode is not None:
        said = path.read_bytes()[start:].decode(errors="replace")
        cause = said.rpartition("cw: ")[2].strip() or f"The listener ended as it started. See {path}."
        raise Problem(cause, exit_code=child.returncode or 1)

"""`cw room serve`: a listener that hands a seat's mentions to an agent of the project."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from adapters.errors import Problem, UsageProblem
from adapters.process.commands import DETACHED, python_module
from adapters.process.withheld import own_environment
from adapters.room.errors import RoomBlocked
from cw_tui.client.launch import ensure_engine, open_log
from cw_tui.client.room.listener_setup import ListenerFlags, ListenerSetup, set_up_listener
from cw_tui.client.room.listening import listen_until_closed
from cw_tui.client.room.seating import open_seat
from cw_tui.client.setup.availability import probe_agent
from cw_tui.config.loading import LoadedSettings
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.engine.worker.room_binding import bound_settings
from cw_tui.rooms import services
from cw_tui.rooms.agent_handler import AgentHandler
from cw_tui.rooms.binding import Ask, agreed_with_engine, choose_agent, choose_binding, describe_binding
from cw_tui.rooms.handler import ListenerOptions
from cw_tui.rooms.health import read_health
from cw_tui.rooms.prompt import CONTEXT_MESSAGES, INSTRUCTION_BYTES
from cw_tui.rooms.seats import Seat, as_listener, listener_lock, listener_log
from cw_tui.rooms.wakes import Wakes
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.locks import serving_lock
from cw_tui.store.project import Project
from cw_tui.store.rooms import Binding, bind, binding_of_seat
from cw_tui.store.runs import is_unfinished
from cw_tui.store.waiting import wait_for

LOCK_SECONDS = 30


@dataclass(frozen=True)
class ServeFlags:
    listener: ListenerFlags
    agent: str | None
    adapter: str | None
    session: str | None
    allow_anyone: bool
    prompt: str | None


@dataclass(frozen=True)
class BackgroundListener:
    seat: Seat
    was_already_running: bool

    def is_running(self) -> bool:
        return listener_lock(self.seat).is_held()


def serve_in_foreground(project: Project, flags: ServeFlags, ask: Ask, warn: Callable[[str], None]) -> None:
    with open_seat(project, flags.listener.seat) as (store, seat):
        server = _MentionServer(store, seat, flags)
        with as_listener(seat):
            server.serve(server.bind(ask), warn)


def serve_in_background(project: Project, flags: ServeFlags, ask: Ask, argv: Sequence[str]) -> BackgroundListener:
    """Returns once the listener runs. `argv` holds the words after `cw` that `flags` were read from."""
    with open_seat(project, flags.listener.seat) as (store, seat):
        is_serving = listener_lock(seat).is_held() and read_health(store, seat).get("mode") == "serve"
        if not is_serving:
            server = _MentionServer(store, seat, flags)
            with as_listener(seat):
                binding = server.bind(ask)
            _launch(store, seat, [*argv, "--headless", f"--session={binding.session}"])
        return BackgroundListener(seat, was_already_running=is_serving)


def prepare_listener_service(project: Project, flags: ServeFlags, ask: Ask) -> str:
    """Checks the flags and binds the seat now, while the owner is there. Returns the service's name."""
    if flags.listener.rearm:
        raise UsageProblem("A service keeps its deadlines through each restart, so it takes no --rearm.")
    with open_seat(project, flags.listener.seat) as (store, seat):
        name = services.name_of(project, seat)
        has_other_listener = listener_lock(seat).is_held() and read_health(store, seat).get("service") != name
        if has_other_listener:
            raise Problem(f'The seat "{seat.name}" already has a listener. End it first: `cw room stop`.')
        _MentionServer(store, seat, flags).bind(ask)
    return name


class _MentionServer:
    def __init__(self, store: Store, seat: Seat, flags: ServeFlags) -> None:
        """Loads the settings, and refuses flags with which it could not serve."""
        self._store = store
        self._seat = seat
        self._flags = flags
        self._setup = set_up_listener(store.project, flags.listener)
        self._options = _serving_options(self._setup, flags)

    def bind(self, ask: Ask) -> Binding:
        """Chooses the agent's conversation, and stores that once the agent's program has answered."""
        earlier = binding_of_seat(self._store, self._seat.id)
        agent = choose_agent(self._engine_settings(), self._flags.agent, earlier)
        binding = asyncio.run(choose_binding(self._store, agent, self._flags.adapter, self._flags.session, ask))
        availability = asyncio.run(probe_agent(self._store.project, bound_settings(agent, binding)))
        if not availability.usable:
            raise RoomBlocked(f"{binding.adapter} cannot answer: {availability.detail}")
        is_named = bool(self._flags.session or self._flags.adapter)
        binding = agreed_with_engine(self._store, binding, is_named=is_named)
        bind(self._store, self._seat.id, binding)
        return binding

    def serve(self, binding: Binding, warn: Callable[[str], None]) -> None:
        project = self._store.project
        log = self._setup.log_to(sys.stdout)
        log.write(f"Mentions go to {describe_binding(binding)}.")

        async def start_engine() -> None:
            await asyncio.to_thread(ensure_engine, project, self._engine_request())

        wakes = Wakes(self._store, self._seat)
        handler = AgentHandler(wakes, binding.agent, self._options, self._flags.prompt, start_engine)
        lock = serving_lock(project, self._seat.id)
        lock.acquire(LOCK_SECONDS)
        try:
            ensure_engine(project, self._engine_request())
            listen_until_closed(wakes, handler, self._options, log, warn)
        finally:
            handler.leave()
            lock.release()
            self._store.ring()

    def _engine_request(self) -> Request:
        """An unfinished run keeps the settings that it has stored."""
        run = runs.latest_run(self._store)
        if run and is_unfinished(run):
            return Request("errand", mode=None, with_whips=True)
        config = self._flags.listener.config
        return Request(
            "errand", mode=None, config=str(config) if config else None, rereads_settings=True, with_whips=True
        )

    def _engine_settings(self) -> LoadedSettings:
        """The listener's own, unless the engine takes those of the last run: stored ones, or its --config."""
        run = runs.latest_run(self._store)
        inherits_config = run and run["source"] and not self._flags.listener.config
        if inherits_config or (run and is_unfinished(run)):
            return settings_of_request(self._store.project, self._engine_request())
        return self._setup.loaded


def _serving_options(setup: ListenerSetup, flags: ServeFlags) -> ListenerOptions:
    if setup.loaded.is_dry_run:
        raise UsageProblem("runtime.dry_run is on, so nothing may be sent to the agent. Turn it off to answer a Room.")
    allowed = None if flags.allow_anyone else _allowed_senders(setup)
    if flags.prompt and len(flags.prompt.encode()) > INSTRUCTION_BYTES:
        raise UsageProblem(f"--prompt is over {INSTRUCTION_BYTES:,} bytes. Put the text in a file, and name that file.")
    rules = replace(setup.options.rules, allow=allowed, one_cue_per_wake=True, context=CONTEXT_MESSAGES)
    return replace(setup.options, rules=rules)


def _allowed_senders(setup: ListenerSetup) -> frozenset[str]:
    allowed = frozenset(setup.options.settings.allow)
    if not allowed:
        raise UsageProblem(
            "Whoever may mention this seat can set your agent to work. Put their ids (`cw room whoami` lists them) "
            'into cw.toml as room.allow = ["i_..."], or pass --allow ID or --allow-anyone.'
        )
    only_sender = setup.flags.filters.sender_instance_id
    if only_sender and only_sender not in allowed:
        raise UsageProblem(f"--from-instance would never match, since {only_sender} is not in room.allow.")
    return allowed


def _launch(store: Store, seat: Seat, argv: Sequence[str]) -> None:
    log_path = listener_log(store.project, seat)
    with open_log(log_path) as log:
        log_start = log.tell()
        child = subprocess.Popen(
            python_module("cw_tui", *argv),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=own_environment(),
            **DETACHED,
        )

    def is_listening() -> bool:
        health = read_health(store, seat)
        return bool(health) and health["process"][0] == child.pid and not health["end"]

    wait_for(store.project, lambda: is_listening() or child.poll() is not None)
    if child.returncode is not None:
        output = log_path.read_bytes()[log_start:].decode(errors="replace")
        last_error = output.rpartition("cw: ")[2].strip()
        cause = last_error or f"The listener ended as it started. See {log_path}."
        raise Problem(cause, exit_code=child.returncode or 1)

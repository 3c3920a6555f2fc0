"""Which running opencode holds a conversation (has it open), and how cw can reach that program."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from adapters.agents.contract import Context, Session, State
from adapters.agents.opencode import terminal
from adapters.agents.opencode.messages import Phase, StoredTurn
from adapters.agents.opencode.options import OpencodeOptions
from adapters.agents.opencode.processes import RunningOpencode, find_running
from adapters.agents.opencode.store import OpencodeStore
from adapters.channels.tmux import Pane, TmuxError, pane_of

if TYPE_CHECKING:
    from adapters.agents.opencode.server import ServerClient

# A busy conversation changes the database many times a second, and scanning all processes is slow.
RESCAN_SECONDS = 2.0


@dataclass(frozen=True)
class Holder:
    program: RunningOpencode | None
    """None for a server that is known only by `server_url`."""
    server: ServerClient | None = None
    pane: Pane | None = None
    """Looked for only if there is no server."""

    @property
    def is_terminal_interface(self) -> bool:
        return self.program is not None and not self.program.command

    @property
    def is_unreachable(self) -> bool:
        """An `opencode run` does not count, since it exits when its turn ends."""
        if self.server or self.pane:
            return False
        return self.program is not None and self.program.command != "run"


class HolderFinder:
    """Caches the process scan, and keeps a client open for each server that holds the conversation."""

    def __init__(
        self, store: OpencodeStore, options: OpencodeOptions, env: Mapping[str, str], context: Context
    ) -> None:
        self._store = store
        self._options = options
        self._env = env
        self._context = context
        self._programs: list[RunningOpencode] = []
        self._scanned_at: float | None = None
        self._clients: dict[tuple[str, str], ServerClient] = {}
        self._panes: dict[int, Pane | None] = {}

    def invalidate(self) -> None:
        self._scanned_at = None

    async def find(self, session: Session, *, any_server: bool) -> list[Holder]:
        """Best first. With `any_server`, a server in the conversation's folder counts even if it has not touched it."""
        await self._scan()
        holders = []
        for program in self._programs:
            holder = await self._as_holder(program, session, any_server=any_server)
            if holder:
                holders.append(holder)
        # Of several servers, the one with a terminal interface shows the turn to the owner.
        holders.sort(key=lambda holder: not holder.is_terminal_interface)
        if self._options.server_url:
            configured = self._client(self._options.server_url.rstrip("/"), session)
            holders = _with_server_first(holders, configured)
        await self._close_unused_clients(holders)
        return holders

    async def close(self) -> None:
        while self._clients:
            _, client = self._clients.popitem()
            await client.close()

    async def _scan(self) -> None:
        is_recent = self._scanned_at is not None and time.monotonic() - self._scanned_at < RESCAN_SECONDS
        if is_recent and all(program.is_alive for program in self._programs):
            return
        self._programs = await asyncio.to_thread(
            find_running, self._store.path, self._options.opencode_bin, self._context.env, self._programs
        )
        self._scanned_at = time.monotonic()

    async def _as_holder(self, program: RunningOpencode, session: Session, *, any_server: bool) -> Holder | None:
        if not program.url:
            return await self._as_holder_without_server(program, session)
        is_adopted = any_server and program.shares_folder_with(session)
        if is_adopted or _may_hold(program, session, self._store):
            return Holder(program, self._client(program.url, session))
        return None

    async def _as_holder_without_server(self, program: RunningOpencode, session: Session) -> Holder | None:
        if not session.id or not program.can_reach(session):
            return None
        pane = await self._pane(program)
        if _may_hold(program, session, self._store) or await _is_on_screen(pane, session):
            return Holder(program, pane=pane)
        return None

    def _client(self, url: str, session: Session) -> ServerClient:
        from adapters.agents.opencode.server import ServerClient  # httpx is slow to import

        key = (url, session.cwd)
        if key not in self._clients:
            self._clients[key] = ServerClient(url, session.cwd, self._env)
        return self._clients[key]

    async def _close_unused_clients(self, holders: Sequence[Holder]) -> None:
        in_use = [holder.server for holder in holders]
        for key, client in list(self._clients.items()):
            if client not in in_use:
                await self._clients.pop(key).close()

    async def _pane(self, program: RunningOpencode) -> Pane | None:
        if not program.command and not self._panes.get(program.pid):
            self._panes[program.pid] = await pane_of(program.pid)
        return self._panes.get(program.pid)


def sessions_with_state(store: OpencodeStore, programs: Sequence[RunningOpencode]) -> Iterator[Session]:
    for session in store.sessions():
        turn = store.last_turn(session.id, look_back=1)
        is_open = any(_may_hold(program, session, store) for program in programs)
        state = State.GONE if _is_orphaned(turn, session, programs) else turn.observation.state
        yield replace(session, state=state, open=is_open)


def _is_orphaned(turn: StoredTurn, session: Session, programs: Sequence[RunningOpencode]) -> bool:
    """The turn is unfinished, and none of the programs can be the one that runs it."""
    if turn.phase is not Phase.UNFINISHED:
        return False
    active_at = turn.observation.active_at or 0
    return not any(program.started_at <= active_at and program.can_reach(session) for program in programs)


def _may_hold(program: RunningOpencode, session: Session, store: OpencodeStore) -> bool:
    """No program says what it has open, so this goes by its arguments and by what was typed while it ran."""
    if program.was_started_on(session):
        return True
    continues_here = program.continues_newest and program.shares_folder_with(session)
    if continues_here and session.id == store.newest_in(session.cwd):
        return True
    if session.updated_at < program.started_at:
        return False
    return program.can_reach(session) and store.has_owner_prompt(session.id, program.started_at)


def _with_server_first(holders: list[Holder], server: ServerClient) -> list[Holder]:
    matching = [holder for holder in holders if holder.server is server]
    others = [holder for holder in holders if holder.server is not server]
    if not matching:
        matching = [Holder(None, server)]
    return matching + others


async def _is_on_screen(pane: Pane | None, session: Session) -> bool:
    if pane is None:
        return False
    try:
        view = await pane.view()
    except TmuxError:
        return False
    return terminal.title_matches(view.title, session.title)

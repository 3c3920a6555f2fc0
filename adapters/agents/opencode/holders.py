"""Which of the running opencode programs has which conversation open, and the way into each."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from adapters.agents.contract import Context, Session, State
from adapters.agents.opencode import terminal
from adapters.agents.opencode.messages import Phase
from adapters.agents.opencode.options import OpencodeOptions
from adapters.agents.opencode.processes import Running, running
from adapters.agents.opencode.store import OpencodeStore
from adapters.channels.tmux import Pane, TmuxError, pane_of

if TYPE_CHECKING:
    from adapters.agents.opencode.server import Server

# A busy conversation changes its store many times a second, and going through all processes is slow.
RESCAN_SECONDS = 2.0


@dataclass(frozen=True)
class Holder:
    program: Running | None
    """None for a server that is known only by `server_url`."""
    server: Server | None = None
    pane: Pane | None = None
    """Looked for only where there is no server."""


class Holders:
    def __init__(
        self, store: OpencodeStore, options: OpencodeOptions, env: Mapping[str, str], context: Context
    ) -> None:
        self._store, self._options, self._env, self._context = store, options, env, context
        self._programs: list[Running] = []
        self._scanned_at: float | None = None
        self._servers: dict[tuple[str, str], Server] = {}
        self._panes: dict[int, Pane | None] = {}

    def forget(self) -> None:
        self._scanned_at = None

    async def of(self, session: Session, *, any_server: bool) -> list[Holder]:
        """With `any_server`, a server in the conversation's folder counts even if it has not touched it yet."""
        await self._scan()
        holders = []
        for program in self._programs:
            if program.url:
                if may_hold(program, session, self._store) or (any_server and program.is_beside(session)):
                    holders.append(Holder(program, self._server(program.url, session)))
            elif session.id and program.can_reach(session):
                pane = await self._pane(program)
                if may_hold(program, session, self._store) or await _on_screen(pane, session):
                    holders.append(Holder(program, pane=pane))
        # Of several servers, one with a terminal interface shows the turn to the owner.
        holders.sort(key=lambda holder: bool(holder.program and holder.program.command))
        if url := self._options.server_url:
            named = self._server(url.rstrip("/"), session)
            if all(holder.server is not named for holder in holders):
                holders.append(Holder(None, named))
            holders.sort(key=lambda holder: holder.server is not named)
        for key, server in list(self._servers.items()):
            if all(holder.server is not server for holder in holders):
                await self._servers.pop(key).close()
        return holders

    async def close(self) -> None:
        while self._servers:
            await self._servers.popitem()[1].close()

    async def _scan(self) -> None:
        recent = self._scanned_at is not None and time.monotonic() - self._scanned_at < RESCAN_SECONDS
        if not (recent and all(program.alive for program in self._programs)):
            program, marks = self._options.opencode_bin, self._context.env
            self._programs = await asyncio.to_thread(running, self._store.path, program, marks, self._programs)
            self._scanned_at = time.monotonic()

    def _server(self, url: str, session: Session) -> Server:
        from adapters.agents.opencode.server import Server  # httpx is slow to import

        if (url, session.cwd) not in self._servers:
            self._servers[url, session.cwd] = Server(url, session.cwd, self._env)
        return self._servers[url, session.cwd]

    async def _pane(self, program: Running) -> Pane | None:
        pid = program.process.pid
        if not program.command and not self._panes.get(pid):
            self._panes[pid] = await pane_of(pid)
        return self._panes.get(pid)


def may_hold(program: Running, session: Session, store: OpencodeStore) -> bool:
    """No program says what it has open, so this goes by its arguments and by what was typed while it ran."""
    if program.names(session):
        return True
    if program.continues and program.is_beside(session) and session.id == store.newest_in(session.cwd):
        return True
    touched = session.updated_at >= program.started_at
    return touched and program.can_reach(session) and store.typed_into(session.id, program.started_at)


def listed(store: OpencodeStore, programs: Sequence[Running]) -> Iterator[Session]:
    for session in store.sessions():
        reading = store.read(session.id, look_back=1)
        is_open = any(may_hold(program, session, store) for program in programs)
        state = reading.observation.state
        if reading.phase is Phase.OPEN:
            since = reading.observation.active_at or 0
            if not any(program.started_at <= since and program.can_reach(session) for program in programs):
                state = State.GONE
        yield replace(session, state=state, open=is_open)


async def _on_screen(pane: Pane | None, session: Session) -> bool:
    with contextlib.suppress(TmuxError):
        return pane is not None and terminal.shows((await pane.view()).title, session.title)
    return False

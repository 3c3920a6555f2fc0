"""Cursor is two products with separate conversations: an editor and a CLI. A run picks one, and stays with it."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace

from adapters.agents.contract import (
    Agent,
    Availability,
    Context,
    Delivery,
    Dispatch,
    Observation,
    Session,
    State,
    Unavailable,
)
from adapters.agents.cursor import actions
from adapters.agents.cursor.bridge import DesktopBridge
from adapters.agents.cursor.editor import CursorEditor
from adapters.agents.cursor.headless import CursorCli, assistant_text
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.cursor.store import EditorStore, default_path
from adapters.agents.programs import ask_version
from adapters.agents.support.binding import require_join_or_launch, require_one_channel
from adapters.agents.support.transcript import readable_events

EDITOR_HINT = "For the editor, run `cw hooks install cursor`."
_USES_CLI_KEY = "cursor.headless"


class Cursor(Agent):
    Options = CursorOptions
    channels = ("hook", "desktop-bridge", "human-sim", "headless")
    read_action = staticmethod(actions.read_action)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        options = CursorOptions.model_validate(dict(context.options))
        self._options = options
        self._whip_channel = (options.whip or "auto").replace("hooks", "hook")
        self._wanted_channel = self._whip_channel if context.channel == "auto" else context.channel
        path = context.project / os.path.expanduser(options.state_db) if options.state_db else default_path()
        self._store = EditorStore(path)
        self._editor = CursorEditor(context, options, self._store, self._wanted_channel)
        self._cli = CursorCli(context, options)

    @property
    def _product(self) -> CursorEditor | CursorCli:
        return self._cli if self.context.memory.get(_USES_CLI_KEY) else self._editor

    @property
    def channel(self) -> str:
        return self._product.channel

    @property
    def rights(self) -> str:
        return self._cli.rights if self._should_use_cli() else ""

    @property
    def can_be_confined(self) -> bool:
        return self._wanted_channel in ("auto", "headless")

    @staticmethod
    def readable(output: str) -> str:
        return readable_events(output, lambda event: [assistant_text(event)])

    async def probe(self) -> Availability:
        try:
            cli = await ask_version([self._cli.find_executable(), "--version"], self._options.env)
        except Unavailable as error:
            cli = Availability(False, detail=f"{error} {EDITOR_HINT}")
        is_ready = {
            "hook": self._editor.has_hook(),
            "desktop-bridge": DesktopBridge.is_on(),
            "human-sim": self._wanted_channel == "human-sim" and self._store.path.exists(),
            "headless": cli.usable,
        }
        channels = tuple(channel for channel in self.channels if is_ready[channel])
        return Availability(True, cli.version, channels) if channels else cli

    async def sessions(self) -> list[Session]:
        return await asyncio.to_thread(self._store.sessions)

    async def connect(self) -> None:
        require_one_channel(self.context, self._whip_channel)
        require_join_or_launch(
            self.context, self._wanted_channel, may_launch=self._wanted_channel in ("auto", "headless")
        )
        memory = self.context.memory
        uses_cli = self._should_use_cli()
        has_switched_product = memory.get(_USES_CLI_KEY, uses_cli) != uses_cli
        if has_switched_product:
            memory.pop("session", None)
        memory[_USES_CLI_KEY] = uses_cli
        try:
            await self._product.connect()
        except Unavailable as error:
            if uses_cli and self._wanted_channel == "auto":
                raise Unavailable(f"{error} {EDITOR_HINT}") from error
            raise

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        observation = await self._product.observe(dispatch)
        if self._product is self._editor and observation.state is State.WORKING:
            return replace(observation, transcript=self._store.path)
        return observation

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        return await self._product.deliver(dispatch)

    async def replace_session(self) -> bool:
        if self._product is not self._cli:
            return False
        self.session = None
        return True

    async def end_turn(self) -> None:
        await self._cli.end_turn()

    async def close(self) -> None:
        self._product.close()

    def _should_use_cli(self) -> bool:
        context = self.context
        if self._wanted_channel != "auto" or context.reading_only:
            return self._wanted_channel == "headless"
        if context.sandbox:
            return True
        if self.session and _USES_CLI_KEY in context.memory:
            return bool(context.memory[_USES_CLI_KEY])
        if not context.join or context.session == "new":
            return True
        can_reach_editor = self._editor.has_hook() or DesktopBridge.is_on()
        return not can_reach_editor

"""Cursor is two products with separate chats. A run takes one of them, and stays with it."""

from __future__ import annotations

import asyncio
import os

from adapters.agents.contract import (
    Agent,
    Availability,
    Context,
    Delivery,
    Dispatch,
    Observation,
    Session,
    Unavailable,
)
from adapters.agents.cursor.bridge import Bridge
from adapters.agents.cursor.editor import Editor
from adapters.agents.cursor.headless import Headless, said
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.cursor.store import EditorStore, default_path
from adapters.agents.programs import ask_version
from adapters.agents.support.binding import require_one_channel, require_way_in
from adapters.agents.support.transcript import lines_for_people

FOR_THE_EDITOR = "For the editor, run `cw hooks install cursor`."


class Cursor(Agent):
    Options = CursorOptions
    channels = ("hook", "desktop-bridge", "human-sim", "headless")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        options = self._options = CursorOptions.model_validate(dict(context.options))
        self._whip = (options.whip or "auto").replace("hooks", "hook")
        self._wanted = self._whip if context.channel == "auto" else context.channel
        path = context.project / os.path.expanduser(options.state_db) if options.state_db else default_path()
        self._store = EditorStore(path)
        self._editor = Editor(context, options, self._store, self._wanted)
        self._headless = Headless(context, options)

    @property
    def _product(self) -> Editor | Headless:
        return self._headless if self.context.memory.get("cursor.headless") else self._editor

    @property
    def channel(self) -> str:
        return self._product.channel

    @property
    def rights(self) -> str:
        return self._headless.rights if self._takes_the_cli() else ""

    @staticmethod
    def readable(output: str) -> str:
        return lines_for_people(output, lambda event: [said(event)])

    async def probe(self) -> Availability:
        try:
            cli = await ask_version([self._headless.program(), "--version"], self._options.env)
        except Unavailable as fault:
            cli = Availability(False, detail=f"{fault} {FOR_THE_EDITOR}")
        usable = {"hook": self._editor.has_hook(), "desktop-bridge": Bridge.is_on(), "headless": cli.usable}
        usable["human-sim"] = self._wanted == "human-sim" and self._store.path.exists()
        channels = tuple(channel for channel in self.channels if usable[channel])
        return Availability(True, cli.version, channels) if channels else cli

    async def sessions(self) -> list[Session]:
        return await asyncio.to_thread(self._store.sessions)

    async def connect(self) -> None:
        require_one_channel(self.context, self._whip)
        require_way_in(self.context, self._wanted, may_launch=self._wanted in ("auto", "headless"))
        memory, headless = self.context.memory, self._takes_the_cli()
        if memory.get("cursor.headless", headless) != headless:
            memory.pop("session", None)
        memory["cursor.headless"] = headless
        try:
            await self._product.connect()
        except Unavailable as fault:
            if headless and self._wanted == "auto":
                raise Unavailable(f"{fault} {FOR_THE_EDITOR}") from fault
            raise

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        return await self._product.observe(dispatch)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        return await self._product.deliver(dispatch)

    async def replace_session(self) -> bool:
        if self._product is self._headless:
            self.session = None
        return self._product is self._headless

    async def end_turn(self) -> None:
        await self._headless.turns.end()

    async def close(self) -> None:
        self._product.close()

    def _takes_the_cli(self) -> bool:
        context = self.context
        if self._wanted != "auto" or context.reading_only:
            return self._wanted == "headless"
        if self.session and "cursor.headless" in context.memory:
            return bool(context.memory["cursor.headless"])
        return not (context.join and context.session != "new" and (self._editor.has_hook() or Bridge.is_on()))

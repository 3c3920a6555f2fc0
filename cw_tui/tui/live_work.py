"""What the agents in view are doing now, and how much they have changed.

The panel reads both by itself, so the engine does no more for them. Whatever fails here only leaves a figure out.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from adapters.waiting import until_set
from cw_tui.core.change_size import ChangeSize
from cw_tui.store.runs import run_document
from cw_tui.store.status import Card
from cw_tui.tui.feed import StatusFeed

if TYPE_CHECKING:
    from cw_tui.client.look.present_action import ActionReader
    from cw_tui.client.look.present_size import SizeMeter

REDRAW_SECONDS = 1.0
MEASURE_SECONDS = 3.0
# For an agent that edits without a word.
CATCH_UP_SECONDS = 60.0
# After each measurement, this many times as long passes before the next.
REST_FACTOR = 4
# Of the assignments that have left the view.
MOST_REMEMBERED = 200


class Work(NamedTuple):
    action: str = ""
    size: ChangeSize | None = None


@dataclass
class _Followed:
    card: Card
    work: Work = field(default_factory=Work)
    file: Path | None = None
    """The one that tells its action. Set only while it works."""
    file_stamp: object = None
    meter: SizeMeter | None = None
    size_wanted_at: float = 0
    size_allowed_at: float = 0

    @property
    def size_due_at(self) -> float:
        return max(self.size_wanted_at, self.size_allowed_at)


class LiveWork:
    def __init__(self, feed: StatusFeed, on_change: Callable[[], None]) -> None:
        self._feed = feed
        self._on_change = on_change
        self._cards: list[Card] = []
        self._run = feed.status["run"]
        self._is_engine_alive = feed.status["engine"]["alive"]
        self._followed: dict[str, _Followed] = {}
        self._in_view: list[_Followed] = []
        self._watched: list[Path] = []
        self._reader: ActionReader | None = None
        self._actions_due = asyncio.Event()
        self._sizes_due = asyncio.Event()
        self._redraw_due = asyncio.Event()

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as loops:
            loops.create_task(self._follow_actions())
            loops.create_task(self._follow_sizes())
            loops.create_task(self._redraw())

    def show(self, cards: Sequence[Card]) -> None:
        self._watch()  # the feed takes no watch until it has begun to follow
        status = self._feed.status
        if status["run"] != self._run:
            self._run = status["run"]
            self._reader = None
            self._followed = {}
            self._cards = []
        earlier = (self._cards, self._is_engine_alive)
        self._cards = list(cards)
        self._is_engine_alive = status["engine"]["alive"]
        if (self._cards, self._is_engine_alive) == earlier:
            return
        self._in_view = [self._follow_card(card) for card in cards]
        self._forget_the_oldest()
        self._actions_due.set()
        self._sizes_due.set()

    def of(self, card: Card) -> Work:
        followed = self._followed.get(card["assignment"])
        if followed is None:
            return Work()
        return followed.work if card["state"] == "working" else Work(size=followed.work.size)

    def _follow_card(self, card: Card) -> _Followed:
        followed = self._followed.pop(card["assignment"], None) or _Followed(card)
        self._followed[card["assignment"]] = followed
        name = card["transcript"] or card["output"]
        file = Path(name) if name and self._is_working(card) else None
        is_another_turn = (file, card["turn_started_at"]) != (followed.file, followed.card["turn_started_at"])
        if is_another_turn:
            followed.work = Work(size=followed.work.size)
            followed.file = file
            followed.file_stamp = None
        if is_another_turn or card != followed.card:
            followed.size_wanted_at = 0
        followed.card = card
        return followed

    def _forget_the_oldest(self) -> None:
        for key in list(self._followed)[: -MOST_REMEMBERED - len(self._in_view)]:
            del self._followed[key]

    def _is_working(self, card: Card) -> bool:
        """A dead engine's card may say so for ever."""
        return self._is_engine_alive and card["state"] == "working"

    def _watch(self) -> None:
        self._feed.watch("live work", self._watched, self._actions_due.set)

    def _update(self, followed: _Followed, work: Work) -> None:
        if work != followed.work:
            followed.work = work
            self._redraw_due.set()

    async def _redraw(self) -> None:
        while True:
            await self._redraw_due.wait()
            self._redraw_due.clear()
            self._on_change()
            await asyncio.sleep(REDRAW_SECONDS)

    async def _follow_actions(self) -> None:
        while True:
            await self._actions_due.wait()
            self._actions_due.clear()
            self._watched = [path for each in self._in_view if each.file for path in _with_its_log(each.file)]
            self._watch()
            for followed in self._in_view:
                with contextlib.suppress(Exception):  # a plugin may raise anything
                    await self._read_action(followed)
            await asyncio.sleep(REDRAW_SECONDS)

    async def _read_action(self, followed: _Followed) -> None:
        file = followed.file
        stamp = _stamp_of(file) if file else None
        if file is None or stamp == followed.file_stamp:
            return
        followed.file_stamp = stamp
        action = ""
        if stamp:
            reader = await self._action_reader()
            action = await asyncio.to_thread(reader.read, followed.card, file)
        is_same_turn = followed.file_stamp is stamp
        if is_same_turn and action != followed.work.action:
            self._update(followed, Work(action, followed.work.size))
        if is_same_turn and action:
            # Also for the same action: a tool is named before it runs, and its result is written after its edit.
            followed.size_wanted_at = 0
            self._sizes_due.set()

    async def _action_reader(self) -> ActionReader:
        """Not before an agent has printed something, since masking needs the settings and ten megabytes of code."""
        if self._reader is None:
            assert self._feed.store and self._run
            settings = run_document(self._feed.store, self._run, "settings")

            def create() -> ActionReader:
                from cw_tui.client.look.present_action import ActionReader

                return ActionReader(self._feed.project.root, settings)

            self._reader = await asyncio.to_thread(create)
        return self._reader

    async def _follow_sizes(self) -> None:
        while True:
            self._sizes_due.clear()
            followed = min(self._in_view, key=lambda each: each.size_due_at, default=None)
            began = time.monotonic()
            if followed is None or followed.size_due_at == math.inf:
                await self._sizes_due.wait()
            elif followed.size_due_at > began:
                await until_set(self._sizes_due, followed.size_due_at - began)
            else:
                followed.size_wanted_at = began + CATCH_UP_SECONDS if self._is_working(followed.card) else math.inf
                with contextlib.suppress(Exception):  # the engine may prune or reset what is being read
                    await self._measure(followed)
                ended = time.monotonic()
                followed.size_allowed_at = ended + MEASURE_SECONDS
                await asyncio.sleep(REST_FACTOR * (ended - began))

    async def _measure(self, followed: _Followed) -> None:
        from cw_tui.client.look.present_size import SizeMeter  # not before the first paint

        assert self._feed.store and self._run
        followed.meter = followed.meter or SizeMeter()
        size = await followed.meter.measure(
            self._feed.store, self._run, followed.card, is_engine_alive=self._is_engine_alive
        )
        self._update(followed, Work(followed.work.action, size))


def _with_its_log(file: Path) -> tuple[Path, Path]:
    """A SQLite database changes in its write-ahead log."""
    return file, file.with_name(f"{file.name}-wal")


def _stamp_of(file: Path) -> list[tuple[int, int]]:
    """Empty while nothing is written."""
    stamp = []
    for path in _with_its_log(file):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if status.st_size:
                stamp.append((status.st_size, status.st_mtime_ns))
    return stamp

"""The lower part of the screen: the tabs of the selected agent."""

from __future__ import annotations

import asyncio

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer

from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.tui import refusals
from cw_tui.tui.faults import FAULTS, explained
from cw_tui.tui.feed import Feed
from cw_tui.tui.keys import MAIN, TABS
from cw_tui.tui.looks.words import BLANK, QUIET, brief, failure, heading, prose
from cw_tui.tui.pages import PAGES, Page, Subject
from cw_tui.tui.scene import Scene
from widgets.bars import TabBar
from widgets.pager import Line, Pager

# New output scrolls the whole pager. Its frames are spaced so that they fit through a slow link.
CELLS_A_SECOND = 10_000
SHORTEST_FRAME = 0.15


class Detail(Vertical):
    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._feed = feed
        self._scene = Scene(feed.project, feed.status)
        self._tabs, self.pager = TabBar(), Pager()
        self.tab = 0
        self._round: int | None = None
        self._topic: object = None
        self._outdated = asyncio.Event()
        self._rest_of_timeline: Timer | None = None
        """A timeline is first read only as far as it is in view, so that a held key does not wait for it."""

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield self.pager

    def show(self, scene: Scene) -> None:
        before, self._scene = self._scene, scene
        if not (before.card and scene.card and before.card["name"] == scene.card["name"]):
            self._round = None
        self._load(changed=self.tab == 0 or before.card != scene.card or before.alive != scene.alive)

    def open_tab(self, index: int) -> None:
        self.tab = index % len(TABS)
        self._load()

    def step_round(self, step: int) -> str:
        """Returns why not, if there is no such round."""
        run, card, store = self._scene.status["run"], self._scene.card, self._feed.store
        assert run and card and store
        if not (latest := history.last_round(store, run, card["name"])):
            return "No round has been judged yet."
        if not self._page.has_rounds:
            self.tab = list(PAGES).index("Diff")
        last = latest["number"]
        wanted = (last if self._round is None else self._round) + step
        self._round = None if wanted >= last else max(0, wanted)
        self._load()
        return "" if 0 <= wanted <= last else f"This is the {'first' if step < 0 else 'latest'} round."

    def on_pager_moved(self) -> None:
        self._draw_tabs()

    @property
    def _page(self) -> Page:
        return PAGES[TABS[self.tab].label]

    def _draw_tabs(self) -> None:
        self._tabs.show([key.hint() for key in TABS] if self._scene.card else [], self.tab, self.pager.position)

    def _load(self, *, changed: bool = False) -> None:
        scene, page = self._scene, self._page
        run, card = scene.status["run"], scene.card
        topic = (run, card and card["name"], self.tab, self._round if page.has_rounds else None)
        is_new, self._topic = topic != self._topic, topic
        self._draw_tabs()
        file = page.file(scene.project, card) if card else None
        self._feed.watch("page", [file] if file else [], self._outdated.set)
        if is_new:
            self.workers.cancel_node(self)
        if not (run and card and self._feed.store):
            self.pager.show(prose(refusals.without_agent(scene), QUIET) if run else _welcome(scene), topic)
        elif self.tab == 0:  # at once, so that a key moves the selection and the timeline in one frame
            subject = (
                Subject(run, card, events=self.pager.size.height or self.app.size.height)
                if is_new
                else Subject(run, card)
            )
            self.pager.show(self._read(page, subject, self._feed.store), topic)
            if self._rest_of_timeline:
                self._rest_of_timeline.stop()
            self._rest_of_timeline = self.set_timer(SHORTEST_FRAME, self._load) if is_new else None
        elif is_new:
            self.run_worker(self._keep_current(page, topic))
        elif changed:
            self._outdated.set()

    async def _keep_current(self, page: Page, topic: object) -> None:
        # What belongs to another agent or tab must not linger while a slow page loads.
        loading = asyncio.get_running_loop().call_later(SHORTEST_FRAME, self.pager.show, prose("Reading…", QUIET))
        try:
            while (run := self._scene.status["run"]) and (card := self._scene.card):
                self._outdated.clear()
                lines = await asyncio.to_thread(self._read, page, Subject(run, card, self._round))
                loading.cancel()
                self.pager.show(lines, topic, follow=page.follows)
                if page.follows:
                    await asyncio.sleep(max(SHORTEST_FRAME, self.pager.size.area / CELLS_A_SECOND))
                await self._outdated.wait()
        finally:
            loading.cancel()

    def _read(self, page: Page, subject: Subject, store: Store | None = None) -> list[Line]:
        try:
            if store:
                return page.read(store, subject)
            with Store(self._feed.project) as own:
                return page.read(own, subject)
        except FAULTS as fault:
            return failure(explained(fault, self._feed.project))
        except Exception as error:  # an adapter's rendering may be a plugin's
            return failure(f"This tab cannot be shown ({error!r}). The run is not affected.")


def _welcome(scene: Scene) -> list[Line]:
    def offer(action: str, words: str) -> Line:
        return Line(MAIN[action].hint(words).text(), Text("  "))

    return [
        BLANK,
        heading("cw keeps a coding agent working until the evidence says done."),
        Line(Text.assemble("There has been no run in ", brief(str(scene.project.root)), ".", style=QUIET)),
        BLANK,
        offer("new_run", "start one: from a plan, one sentence or a poke"),
        offer("edit_plan", "write the plan first"),
        *([] if MAIN["initialise"].refusal(scene) else [offer("initialise", "write cw.toml and PLAN.md to fill in")]),
        offer("help", "see every key"),
    ]

"""The lower part of the screen: the tabs of the selected agent. It loads a tab's page and keeps it current."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer

from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.status import Card
from cw_tui.tui import key_conditions, keys
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.feed import StatusFeed
from cw_tui.tui.main_screen.tab_pages import DIFF, NO_TASK, PAGES, TASKS, TIMELINE, TIMELINE_EVENTS, PageQuery, TabPage
from cw_tui.tui.render.styled import QUIET, failure, prose
from cw_tui.tui.render.welcome import welcome
from cw_tui.tui.view_state import ViewState
from widgets.bars import KeyHint, TabBar
from widgets.pager import Line, Pager

# New output scrolls the whole pager. Its frames are spaced so that they fit through a slow link.
CELLS_PER_SECOND = 10_000
SHORTEST_FRAME_SECONDS = 0.15
PLAN_TAB = list(PAGES).index("Plan")
PAGER_PADDING = 2


class _Topic(NamedTuple):
    """The pager keeps the reader's place for as long as this stays the same."""

    run: int | None
    agent: str | None
    tab_index: int
    round: int | None
    is_expanded: bool


class AgentTabs(Vertical):
    def __init__(self, feed: StatusFeed) -> None:
        super().__init__()
        self.pager = Pager()
        self.tab_index = 0
        self._feed = feed
        self._view = ViewState(feed.project, feed.status)
        self._tab_bar = TabBar()
        self._round: int | None = None
        """None follows the latest round."""
        self._is_expanded = False
        self._topic: _Topic | None = None
        self._page_is_outdated = asyncio.Event()
        self._full_timeline_timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self._tab_bar
        yield self.pager

    def show(self, view: ViewState) -> None:
        before = self._view
        self._view = view
        if _selected_assignment(before) != _selected_assignment(view):
            self._round = None
        is_other_backlog = view.is_backlog and (self._topic is None or self._topic.run != view.status["run"])
        if is_other_backlog:
            self.tab_index = PLAN_TAB
        has_changed = before.selected != view.selected or before.engine_alive != view.engine_alive
        # Another worker's task, or the owner's answer, changes a backlog's list and its report.
        has_other_news = view.is_backlog and before.status is not view.status
        self._load(has_changed=has_changed or has_other_news)

    def open_tab(self, index: int) -> None:
        self.tab_index = index % len(keys.TABS)
        self._load()

    def toggle_whole_whips(self) -> None:
        self._is_expanded = not self._is_expanded or self._page is not TIMELINE
        self.open_tab(list(PAGES.values()).index(TIMELINE))

    def hints(self) -> list[KeyHint]:
        """Of the keys that matter only in this tab."""
        if self._page is not TIMELINE or not self._view.selected:
            return []
        return [keys.MAIN["expand"].hint("short whips" if self._is_expanded else None)]

    def step_round(self, step: int) -> str:
        """Returns why not, if there is no such round."""
        run = self._view.status["run"]
        card = self._view.selected
        store = self._feed.store
        assert run and card and store
        if self._view.lacks_a_task(card):
            return NO_TASK
        latest = history.last_round(store, run, card["assignment"])
        if not latest:
            return "No round has been judged yet."
        if not self._page.has_rounds:
            self.tab_index = list(PAGES.values()).index(DIFF)
        last = latest["number"]
        current = last if self._round is None else self._round
        wanted = current + step
        self._round = None if wanted >= last else max(0, wanted)
        self._load()
        if 0 <= wanted <= last:
            return ""
        return "This is the first round." if step < 0 else "This is the latest round."

    def on_pager_moved(self) -> None:
        self._draw_tab_bar()

    def on_resize(self) -> None:
        if self._page is TASKS:
            self._load()

    @property
    def _page(self) -> TabPage:
        if self._view.backlog and self.tab_index == PLAN_TAB:
            return TASKS
        return PAGES[keys.TABS[self.tab_index].label]

    def _draw_tab_bar(self) -> None:
        tabs = [shortcut.hint() for shortcut in keys.TABS] if self._view.selected else []
        if tabs and self._view.is_backlog:
            tabs[PLAN_TAB] = keys.TABS[PLAN_TAB].hint("Tasks")
        self._tab_bar.show(tabs, self.tab_index, self.pager.position_label)

    def _load(self, *, has_changed: bool = False) -> None:
        is_new_topic = self._update_topic()
        self._draw_tab_bar()
        self._watch_page_file()
        if is_new_topic:
            self.workers.cancel_node(self)

        run = self._view.status["run"]
        card = self._view.selected
        if not (run and card and self._feed.store):
            self.pager.show(_empty_page(self._view), self._topic)
        elif self._page is TIMELINE:
            self._show_timeline(run, card, only_in_view=is_new_topic)
        elif self._page is TASKS:
            self.pager.show(self._read_page(TASKS, self._query(run, card), self._feed.store), self._topic)
        elif is_new_topic:
            self.run_worker(self._keep_page_current(self._page, self._topic))
        elif has_changed:
            self._page_is_outdated.set()

    def _update_topic(self) -> bool:
        """Returns whether it is a new one."""
        before = self._topic
        shown_round = self._round if self._page.has_rounds else None
        agent = None if self._page is TASKS else _selected_name(self._view)
        self._topic = _Topic(self._view.status["run"], agent, self.tab_index, shown_round, self._is_expanded)
        return self._topic != before

    def _query(self, run: int, card: Card, most_events: int = TIMELINE_EVENTS) -> PageQuery:
        width = self.app.size.width - PAGER_PADDING
        return PageQuery(self._view, run, card, width, self._is_expanded, self._round, most_events)

    def _watch_page_file(self) -> None:
        card = self._view.selected
        file = self._page.watched_file(self._view.project, card) if card else None
        self._feed.watch("page", [file] if file else [], self._page_is_outdated.set)

    def _show_timeline(self, run: int, card: Card, *, only_in_view: bool) -> None:
        """Not in a thread, so that a key moves the selection and the timeline in one frame.

        A new timeline is first read only as far as it is in view, so that a held key does not wait for the rest.
        """
        rows_in_view = self.pager.size.height or self.app.size.height
        query = self._query(run, card, 2 * rows_in_view if only_in_view else TIMELINE_EVENTS)  # some are hidden
        self.pager.show(self._read_page(TIMELINE, query, self._feed.store), self._topic, follow=True)
        if self._full_timeline_timer:
            self._full_timeline_timer.stop()
        self._full_timeline_timer = self.set_timer(SHORTEST_FRAME_SECONDS, self._load) if only_in_view else None

    async def _keep_page_current(self, page: TabPage, topic: _Topic | None) -> None:
        # The text of another agent or tab must not linger while a slow page loads.
        loop = asyncio.get_running_loop()
        placeholder = loop.call_later(SHORTEST_FRAME_SECONDS, self.pager.show, prose("Reading…", QUIET))
        try:
            while self._view.status["run"] and self._view.selected:
                self._page_is_outdated.clear()
                query = self._query(self._view.status["run"], self._view.selected)
                lines = await asyncio.to_thread(self._read_page, page, query)
                placeholder.cancel()
                self.pager.show(lines, topic, follow=page.follows_end)
                if page.follows_end or query.view.is_backlog:
                    await asyncio.sleep(max(SHORTEST_FRAME_SECONDS, self.pager.size.area / CELLS_PER_SECOND))
                await self._page_is_outdated.wait()
        finally:
            placeholder.cancel()

    def _read_page(self, page: TabPage, query: PageQuery, store: Store | None = None) -> list[Line]:
        """Without a store it opens its own, as a thread must."""
        try:
            if store:
                return page.read(store, query)
            with Store(self._feed.project) as own_store:
                return page.read(own_store, query)
        except EXPECTED_ERRORS as error:
            return failure(error_message(error, self._feed.project))
        except Exception as error:  # a plugin's adapter may raise anything while it renders its output
            return failure(f"This tab cannot be shown ({error!r}). The run is not affected.")


def _selected_name(view: ViewState) -> str | None:
    return view.selected["name"] if view.selected else None


def _selected_assignment(view: ViewState) -> str | None:
    return view.selected["assignment"] if view.selected else None


def _empty_page(view: ViewState) -> list[Line]:
    return prose(key_conditions.needs_agent(view), QUIET) if view.has_run else welcome(view)

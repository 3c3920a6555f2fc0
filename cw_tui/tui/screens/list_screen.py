"""What the inbox, the task board, the review and the list of runs share."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textual import events, on
from textual.widget import Widget

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.dialogs.help import screen_help
from cw_tui.tui.dialogs.search_box import SearchBox
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.keys import Shortcut
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render import styled
from cw_tui.tui.render.diff import Diff
from widgets.bars import KeyBar, KeyHint
from widgets.board import Board, BoardItem, Column
from widgets.pager import Line
from widgets.split_pager import SplitPager

Entry = TypeVar("Entry")

# A busy engine rings many times a second.
SHORTEST_RELOAD_SECONDS = 0.25
SLOW_SECONDS = 0.15


class Page(NamedTuple):
    text: Sequence[Line]
    diff: Diff = Diff()


class ListScreen(Dialog, Generic[Entry]):
    """A subclass reads its entries and the page of one. Both are called in a thread, and again as the run changes."""

    BINDINGS = keys.bindings(keys.LIST_SCREEN)
    DEFAULT_CSS = "ListScreen #frame { height: 100%; }"
    OWN_KEYS: Sequence[Shortcut] = ()
    LIST_SHARE = 0.3
    """Of the screen's height."""

    def __init__(self, panel: PanelLink, title: str, columns: Sequence[Column], selected: str | None = None) -> None:
        super().__init__(title, [])
        self.panel = panel
        self.key_bar = KeyBar(keep=2)
        self.board = Board(columns, self.LIST_SHARE)
        self.reader = SplitPager()
        self.entries: list[Entry] = []
        """Those that pass the filter."""
        self.has_changed_by_itself = False
        """The selected entry came up, or changed, without a key of the owner's."""
        self._screen_name = title
        self._all_entries: list[Entry] = []
        self._items: list[BoardItem] = []
        self._index = 0
        self._first_selected = selected
        self._page = Page([])
        self._page_entry: Entry | None = None
        self._page_topic: str | None = None
        self._filter_text = ""
        self._search_text = ""
        self._is_zoomed = False
        self._is_outdated = asyncio.Event()
        self._loading: asyncio.Task[None] | None = None
        self._reading = asyncio.Lock()

    # What a subclass gives

    def read_entries(self) -> list[Entry]:
        raise NotImplementedError

    def item_of(self, entry: Entry) -> BoardItem:
        raise NotImplementedError

    def read_page(self, entry: Entry) -> Page:
        raise NotImplementedError

    def empty_page(self) -> list[Line]:
        raise NotImplementedError

    def hints(self) -> list[KeyHint]:
        """Of its own keys, those that apply now."""
        raise NotImplementedError

    def heading(self) -> str:
        return self._screen_name

    # What a subclass uses

    @property
    def selected(self) -> Entry | None:
        return self.entries[self._index] if self.entries else None

    @property
    def is_page_shown(self) -> bool:
        return self.selected == self._page_entry

    def hint(self, action: str, label: str | None = None) -> KeyHint:
        return next(key for key in (*self.OWN_KEYS, *keys.LIST_SCREEN) if key.action == action).hint(label)

    def warn(self, text: str) -> None:
        self.note.show(styled.warning(text))

    def leave_for(self, action: str | None) -> None:
        self.next_action = action
        self.close(None)

    def failure(self, error: Exception) -> list[Line]:
        return styled.failure(error_message(error, self.panel.project))

    # Loading

    def body(self) -> Iterable[Widget]:
        yield self.board
        yield self.reader

    @on(events.Mount)
    async def _load_and_follow(self) -> None:
        await self.reload()  # over a slow link, the next key comes together with the one that opens the screen
        self.run_worker(self._keep_current())

    def on_unmount(self) -> None:
        self._stop_loading()

    def on_status_changed(self) -> None:
        self._is_outdated.set()

    async def _keep_current(self) -> None:
        while True:
            await self._is_outdated.wait()
            self._is_outdated.clear()
            await self.reload(is_by_itself=True)
            await asyncio.sleep(SHORTEST_RELOAD_SECONDS)

    async def reload(self, *, is_by_itself: bool = False) -> None:
        async with self._reading:
            try:
                self._all_entries = await asyncio.to_thread(self.read_entries)
            except EXPECTED_ERRORS as error:
                self.reader.show(self.failure(error), [], None)
                return
            before = self.selected
            self._apply_filter()
            self.has_changed_by_itself = is_by_itself and (self.has_changed_by_itself or self.selected != before)

    def _apply_filter(self) -> None:
        """The selection stays on its entry. If that is gone, the next one moves up to it."""
        wanted = self._items[self._index].name if self._items else self._first_selected
        words = self._filter_text.casefold().split()
        pairs = [(entry, self.item_of(entry)) for entry in self._all_entries]
        kept = [(entry, item) for entry, item in pairs if all(word in item.words for word in words)]
        self.entries = [entry for entry, _ in kept]
        self._items = [item for _, item in kept]
        names = [item.name for item in self._items]
        self.set_title(self.heading())
        self.select(names.index(wanted) if wanted in names else self._index)

    def select(self, index: int) -> None:
        self._index = max(0, min(index, len(self.entries) - 1))
        self.board.show([] if self._is_zoomed else self._items, self._index, "table")
        self._draw_keys()
        entry = self.selected
        if entry is None:
            self._stop_loading()
            no_match = styled.prose("Nothing matches the filter. Esc clears it.", styled.QUIET)
            self.show_page(None, Page(no_match if self._all_entries else self.empty_page()), None)
        elif entry != self._page_entry:
            self.load_page(entry, self._items[self._index].name)
        else:
            self._stop_loading()

    def load_page(self, entry: Entry, name: str) -> None:
        self._stop_loading()
        self._loading = asyncio.create_task(self._load_page(entry, name))

    def _stop_loading(self) -> None:
        if self._loading:
            self._loading.cancel()

    async def _load_page(self, entry: Entry, name: str) -> None:
        placeholder = self.set_timer(SLOW_SECONDS, lambda: self._hide_page_unless_of(name))
        try:
            page = await asyncio.to_thread(self.read_page, entry)
        except EXPECTED_ERRORS as error:
            page = Page(self.failure(error))
        finally:
            placeholder.stop()
        self.show_page(entry, page, name)

    def _hide_page_unless_of(self, name: str) -> None:
        """Another entry's page must not linger while a slow one loads. Its own keeps the reader's place."""
        if name != self._page_topic:
            self.show_page(None, Page(styled.prose("Reading…", styled.QUIET)), None)

    def show_page(self, entry: Entry | None, page: Page, topic: str | None) -> None:
        self._page_topic = topic
        self._page = page
        self._page_entry = entry
        self.reader.show(page.text, page.diff.lines, topic)
        self._draw_keys()

    def _draw_keys(self) -> None:
        moves = [self.hint("select(1)")] if len(self.entries) > 1 else []
        if self._page.diff.lines:
            moves += [self.hint("pages(1)"), self.hint("file(1)")]
        has_mode = self._search_text or self._filter_text
        back = keys.LEAVE.hint("clear" if has_mode else None)
        self.key_bar.show([*self.hints(), *moves, keys.LIST_HELP.hint(), back])

    # Keys

    def on_board_selected(self, selected: Board.Selected) -> None:
        self.select([item.name for item in self._items].index(selected.name))

    def action_select(self, step: int) -> None:
        self.has_changed_by_itself = False
        if not self.is_busy:
            self.note.show([])
        self.select(self._index + step)

    def action_select_row(self, step: int) -> None:
        self.action_select(self.board.index_after_rows(step) - self._index)

    def action_rows(self, rows: int) -> None:
        self.reader.active.move_rows(rows)

    def action_pages(self, pages: int) -> None:
        self.reader.active.move_pages(pages)

    def action_top(self) -> None:
        self.reader.active.go_to_start()

    def action_bottom(self) -> None:
        self.reader.active.go_to_end()

    def action_file(self, direction: int) -> None:
        if not self.reader.go_to_section(self._page.diff.starts, direction):
            self.warn("There is no further file.")

    def action_switch_side(self) -> None:
        self.reader.switch_side()

    async def action_filter(self) -> None:
        await self.app.push_screen(SearchBox("Filter", self._filter_text, self._set_filter))

    async def action_find(self) -> None:
        await self.app.push_screen(SearchBox("Find", self._search_text, self._set_search))

    def action_match(self, direction: int) -> None:
        if not self.reader.active.go_to_match(direction):
            self.warn(f'"{self._search_text}" is not in this text.' if self._search_text else "Press f to find text.")

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.select(self._index)

    async def action_help(self) -> None:
        await self.app.push_screen(screen_help(self._screen_name, [*self.OWN_KEYS, *keys.LIST_SCREEN], self.panel.view))

    def action_close(self) -> None:
        if self._search_text:
            self._set_search("")
        elif self._filter_text:
            self._set_filter("")
        else:
            self.close(None)

    def _set_filter(self, text: str) -> None:
        self._filter_text = text.strip()
        self._apply_filter()

    def _set_search(self, text: str) -> None:
        if text != self._search_text:
            self._search_text = text
            self.reader.search(text)
            self._draw_keys()

"""The main screen: its layout, and the keys that select and show. The others are in run_actions.py."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.screen import Screen

from cw_tui.store.status import Card
from cw_tui.tui import keys, themes
from cw_tui.tui.feed import StatusFeed
from cw_tui.tui.live_work import LiveWork
from cw_tui.tui.main_screen.message_bar import MessageBar
from cw_tui.tui.main_screen.run_actions import RunActions
from cw_tui.tui.main_screen.tabs import AgentTabs
from cw_tui.tui.render import cards, header, room, styled
from cw_tui.tui.render.banner import NO_BANNER, banner
from cw_tui.tui.view_state import ViewState, filtered_cards
from widgets.bars import HeaderBar, KeyBar, KeyHint, Note
from widgets.board import Board, BoardItem
from widgets.canvas import Canvas
from widgets.room_cards import RoomCards

FILTER_CHARACTERS_SHOWN = 20
# A tab's own keys follow the most useful of the others.
TAB_HINTS_AT = 3


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    BINDINGS = keys.bindings(keys.MAIN.values(), "shortcut('{}')")

    def __init__(self, feed: StatusFeed, notices: Sequence[str]) -> None:
        super().__init__()
        self.feed = feed
        self.view = ViewState(feed.project, feed.status)
        self._notices = notices

        self._header = HeaderBar()
        self._board = Board(cards.COLUMNS)
        self._banner = Note(height_share=0.125)
        self._tabs = AgentTabs(feed)
        self._rooms = RoomCards(click_action="room")
        self._messages = MessageBar()
        self._footer = KeyBar(keep=2)
        self._run_actions = RunActions(self, feed, self._messages, lambda: self.view, self._select)
        self.live_work = LiveWork(feed, self._draw_board)

        self._listed: list[Card] = []
        self._displays: dict[str, cards.AgentDisplay] = {}
        self._banner_hints: Sequence[KeyHint] = ()
        self._selected_name: str | None = None
        self._filter_text = ""
        self._search_text = ""
        self._is_zoomed = False

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._board
        yield self._banner
        yield self._tabs
        yield self._rooms
        yield self._messages
        yield self._footer

    def on_mount(self) -> None:
        self._draw()
        self._messages.show_until_next_key(styled.warnings(self._notices))

    def show_new_status(self) -> None:
        self._draw()
        self._run_actions.report_deliveries()
        if self.feed.error:
            self._messages.show_until_next_key(styled.failure(self.feed.error))

    def on_resize(self) -> None:
        self._draw_header()
        self.call_after_refresh(self._draw_board)  # other cards may have come into view

    async def action_shortcut(self, action: str) -> None:
        """Keys, clicks and the palette all come through here."""
        why_unavailable = keys.MAIN[action].why_unavailable(self.view)
        if why_unavailable and action in keys.OPENING_A_BOX:
            from cw_tui.tui.dialogs.prompts import NoBox

            await self.app.push_screen(NoBox(why_unavailable))
            return
        if why_unavailable:
            self._warn(why_unavailable)
            return
        self._messages.clear()
        if RunActions.handles(action):
            await self._run_actions.run(action)
        else:
            await self.run_action(action)

    async def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        await self.action_shortcut(click.action)

    def on_board_selected(self, selected: Board.Selected) -> None:
        self._select(selected.name)

    # Selecting an agent

    def action_select(self, step: int) -> None:
        index = max(0, min(self._selected_index + step, len(self._listed) - 1))
        self._select(self._listed[index]["name"])

    def action_select_row(self, step: int) -> None:
        self.action_select(self._board.index_after_rows(step) - self._selected_index)

    async def action_select_urgent(self) -> None:
        names = self.view.needing_owner
        has_other_agent = any(name != self._selected_name for name in names)
        if (self.view.tasks_needing_owner or self.view.run_needs_owner) and not has_other_agent:
            await self.action_shortcut("inbox")
            return
        self._filter_text = ""
        following = names.index(self._selected_name) + 1 if self._selected_name in names else 0
        self._select(names[following % len(names)])

    async def action_filter(self) -> None:
        from cw_tui.tui.dialogs.search_box import SearchBox

        await self.app.push_screen(SearchBox("Filter agents", self._filter_text, self._set_filter))

    # Reading

    def action_tab(self, index: int) -> None:
        self._tabs.open_tab(index)
        self._draw_footer()

    def action_next_tab(self, step: int) -> None:
        self.action_tab(self._tabs.tab_index + step)

    def action_round(self, step: int) -> None:
        why_not = self._tabs.step_round(step)
        self._draw_footer()
        if why_not:
            self._warn(why_not)

    def action_rows(self, rows: int) -> None:
        self._tabs.pager.move_rows(rows)

    def action_pages(self, pages: int) -> None:
        self._tabs.pager.move_pages(pages)

    def action_top(self) -> None:
        self._tabs.pager.go_to_start()

    def action_bottom(self) -> None:
        self._tabs.pager.go_to_end()

    async def action_find(self) -> None:
        from cw_tui.tui.dialogs.search_box import SearchBox

        self._tabs.show(self.view)  # a timeline may so far be read only as far as it is in view
        await self.app.push_screen(SearchBox("Find", self._search_text, self._set_search))

    def action_match(self, direction: int) -> None:
        if self._tabs.pager.go_to_match(direction):
            return
        if self._search_text:
            self._warn(f'"{self._search_text}" is not in this tab.')
        else:
            self._warn("Press f to find text.")

    def action_expand(self) -> None:
        self._tabs.toggle_whole_whips()
        self._draw_footer()

    def action_switch_form(self) -> None:
        self._board.switch_form()
        self._draw_board()

    async def action_room(self) -> None:
        from cw_tui.tui.dialogs.base import TextDialog

        await self.app.push_screen(TextDialog("Rooms", room.all_seat_lines(self.view.seats)))

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self._draw()

    # The panel itself

    def action_back(self) -> None:
        if self._search_text:
            self._set_search("")
        elif self._is_zoomed:
            self.action_zoom()
        elif self._filter_text:
            self._set_filter("")
        elif self.view.is_earlier_run:
            self.feed.open_run(None)

    async def action_palette(self) -> None:
        from cw_tui.tui.dialogs.palette import Palette

        async def run_chosen(action: str | None) -> None:
            if action:
                await self.action_shortcut(action)

        await self.app.push_screen(Palette(self.view), run_chosen)

    def action_theme(self) -> None:
        if self.app.no_color:
            self._messages.show_briefly(styled.success("NO_COLOR is set, so the panel uses no colours."))
            return
        self.app.theme = themes.theme_after(self.app.theme)
        themes.save_theme(self.app.theme)
        self._messages.show_briefly(styled.success(f"Theme: {self.app.theme}."))

    async def action_help(self) -> None:
        from cw_tui.tui.dialogs.help import help_dialog

        await self.app.push_screen(help_dialog(self.view))

    def action_quit(self) -> None:
        self.app.exit()

    @property
    def _selected_index(self) -> int:
        for index, card in enumerate(self._listed):
            if card["name"] == self._selected_name:
                return index
        return 0

    def _warn(self, text: str) -> None:
        self._messages.show_briefly(styled.warning(text))

    def _select(self, name: str) -> None:
        self._selected_name = name
        self._draw()

    def _set_filter(self, text: str) -> None:
        self._filter_text = text.strip()
        self._draw()

    def _set_search(self, text: str) -> None:
        if text != self._search_text:
            self._search_text = text
            self._tabs.pager.search(text)
            self._draw_footer()

    def _draw(self) -> None:
        self._update_view()
        self._draw_header()
        self._draw_board()
        self._draw_banner()
        self._draw_rooms()
        self._tabs.show(self.view)
        self._draw_footer()

    def _update_view(self) -> None:
        self._listed = filtered_cards(self.feed.status, self._filter_text)
        selected = None
        if self._listed:
            selected = self._listed[self._selected_index]
            self._selected_name = selected["name"]
        feed = self.feed
        is_earlier = feed.earlier_run is not None
        self.view = ViewState(
            feed.project, feed.status, selected, feed.seats, feed.backlog, feed.troubled_workers, is_earlier
        )

    def _draw_header(self) -> None:
        agent = self._selected_name if self._is_zoomed else None  # a zoomed screen has no card that names it
        title = header.title(self.view, agent, self.app.size.width)
        self._header.show(title, header.gauge_variants(self.view), header.alert(self.view), header.sandbox(self.view))

    def _draw_board(self) -> None:
        items = [] if self._is_zoomed else [self._board_item(card) for card in self._listed]
        is_after_backlog = self.view.is_backlog and self.view.status["stop_reason"]
        self._board.show(items, self._selected_index, "table" if is_after_backlog else None)
        self.live_work.show([self._listed[index] for index in self._board.in_view if index < len(items)])

    def _board_item(self, card: Card) -> BoardItem:
        """Cached, so that a key does not render a hundred agents again."""
        view = self.view
        shown = view.as_shown(card)
        lacks_engine = not view.engine_alive and not view.status["stop_reason"]
        work = self.live_work.of(card)
        display = cards.AgentDisplay(shown, view.status["mode"], lacks_engine, cards.turn_age(shown), *work)
        if display != self._displays.get(card["name"]):
            self._displays[card["name"]] = display
        return self._displays[card["name"]].item

    def _draw_banner(self) -> None:
        shown = NO_BANNER if self._is_zoomed else banner(self.view)
        self._banner_hints = shown.hints
        self._banner.show(shown.lines, shown.hints)

    def _draw_rooms(self) -> None:
        seats = [] if self._is_zoomed else room.seat_views(self.view.seats)
        self._rooms.show(seats, height_share=0.3 if self.view.is_judged else 0.45)

    def _draw_footer(self) -> None:
        hints = keys.footer_hints(self.view, self._banner_hints)
        hints[TAB_HINTS_AT:TAB_HINTS_AT] = self._tabs.hints()
        self._footer.show(self._mode_hints() + hints)

    def _mode_hints(self) -> list[KeyHint]:
        """The keys of a search, a zoom or a filter that is on."""
        back = keys.MAIN["back"]
        if self._search_text:
            return [keys.MAIN["match(1)"].hint(), keys.MAIN["match(-1)"].hint("previous"), back.hint("end search")]
        if self._is_zoomed:
            return [back.hint("unzoom")]
        if self._filter_text:
            text = styled.inline(self._filter_text[:FILTER_CHARACTERS_SHOWN]).plain
            return [back.hint(f'clear "{text}" ({len(self._listed)} of {len(self.view.cards)})')]
        return []

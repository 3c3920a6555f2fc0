"""The main screen: what is selected and shown. What changes a run is in acting.py."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.screen import Screen
from textual.timer import Timer

from cw_tui.store.status import Card
from cw_tui.tui import keys
from cw_tui.tui.acting import Acting
from cw_tui.tui.detail import Detail
from cw_tui.tui.feed import Feed
from cw_tui.tui.looks import cards, header, room, words
from cw_tui.tui.looks.banner import banner
from cw_tui.tui.scene import Scene, listed_cards
from cw_tui.tui.themes import next_theme
from widgets.bars import Header, Hint, KeyBar, Note
from widgets.board import Board, Tile
from widgets.canvas import Canvas
from widgets.pager import Line
from widgets.seats import RoomCards

MESSAGE_SECONDS = 10


class Cockpit(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    BINDINGS = [*keys.bindings(keys.MAIN.values(), "key('{}')")]

    def __init__(self, feed: Feed, notices: Sequence[str]) -> None:
        super().__init__()
        self.feed, self._notices = feed, notices
        self.scene = Scene(feed.project, feed.status)
        self._acting = Acting(self)
        self._header, self._board, self._detail = Header(), Board(cards.COLUMNS), Detail(feed)
        self._banner, self._message = Note(share=0.125, id="banner"), Note(share=0.3, id="message")
        self._rooms, self._footer = RoomCards("room"), KeyBar(keep=2)
        self._listed: list[Card] = []
        self._tiles: dict[str, tuple[object, Tile]] = {}
        self._remedies: list[Hint] = []
        self._selected: str | None = None
        self._filter = self._sought = ""
        self._zoomed = False
        self._message_timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self._board, self._banner, self._detail, self._rooms, self._message, self._footer)

    def on_mount(self) -> None:
        self._draw()
        self.say([line for notice in self._notices for line in words.warning(notice)], lasting=True)

    def take_news(self) -> None:
        self._draw()
        self._acting.report_deliveries()
        if self.feed.trouble:
            self.say(words.failure(self.feed.trouble), lasting=True)

    def say(self, lines: Sequence[Line], *, lasting: bool = False) -> None:
        """Shown above the footer until the next key; unless `lasting`, for a few seconds at most."""
        if self._message_timer:
            self._message_timer.stop()
        self._message.show(lines)
        if lines and not lasting:
            self._message_timer = self.set_timer(MESSAGE_SECONDS, lambda: self._message.show([]))

    async def action_key(self, action: str) -> None:
        """Keys, clicks and the palette all come through here."""
        refusal = keys.MAIN[action].refusal(self.scene)
        self.say(words.warning(refusal) if refusal else [])
        if not refusal:
            await (self._acting.do(action) if action in keys.ACTS else self.run_action(action))

    async def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        await self.action_key(click.action)

    def on_board_picked(self, picked: Board.Picked) -> None:
        self._select(picked.name)

    def action_select(self, step: int) -> None:
        self._select(self._listed[max(0, min(self._position + step, len(self._listed) - 1))]["name"])

    def action_select_row(self, step: int) -> None:
        across = self._board.across
        self.action_select(step * across if 0 <= self._position + step * across < len(self._listed) else step)

    def action_select_needy(self) -> None:
        needy, self._filter = self.scene.needy, ""
        self._select(needy[(needy.index(self._selected) + 1) % len(needy) if self._selected in needy else 0])

    async def action_filter(self) -> None:
        from cw_tui.tui.dialogs.prompt import Prompt

        await self.app.push_screen(Prompt("Filter agents", self._filter, self._set_filter))

    async def action_find(self) -> None:
        from cw_tui.tui.dialogs.prompt import Prompt

        self._detail.show(self.scene)  # a timeline may so far be read only as far as it is in view
        await self.app.push_screen(Prompt("Find", self._sought, self._find))

    def action_match(self, direction: int) -> None:
        if not self._detail.pager.to_match(direction):
            self.say(
                words.warning(f'"{self._sought}" is not in this tab.' if self._sought else "Press f to find text.")
            )

    def action_tab(self, index: int) -> None:
        self._detail.open_tab(index)

    def action_next_tab(self, step: int) -> None:
        self._detail.open_tab(self._detail.tab + step)

    def action_round(self, step: int) -> None:
        if refusal := self._detail.step_round(step):
            self.say(words.warning(refusal))

    def action_rows(self, rows: int) -> None:
        self._detail.pager.move(rows)

    def action_pages(self, pages: int) -> None:
        self._detail.pager.turn(pages)

    def action_top(self) -> None:
        self._detail.pager.to_start()

    def action_bottom(self) -> None:
        self._detail.pager.to_end()

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self._draw()

    def action_back(self) -> None:
        if self._sought:
            self._find("")
        elif self._zoomed:
            self.action_zoom()
        else:
            self._set_filter("")

    async def action_palette(self) -> None:
        from cw_tui.tui.dialogs.palette import Palette

        await self.app.push_screen(Palette(self.scene), self._run_chosen)

    async def action_help(self) -> None:
        from cw_tui.tui.dialogs.help import help_dialog

        await self.app.push_screen(help_dialog(self.scene))

    async def action_room(self) -> None:
        from cw_tui.tui.dialogs.base import Reading

        await self.app.push_screen(Reading("Rooms", room.every_seat(self.scene.seats)))

    def action_theme(self) -> None:
        self.say(words.success(next_theme(self.app)))

    def action_leave(self) -> None:
        self.app.exit()

    async def _run_chosen(self, action: str | None) -> None:
        if action:
            await self.action_key(action)

    @property
    def _position(self) -> int:
        return next((index for index, card in enumerate(self._listed) if card["name"] == self._selected), 0)

    def _select(self, name: str) -> None:
        self._selected = name
        self._draw()

    def _set_filter(self, wanted: str) -> None:
        self._filter = wanted.strip()
        self._draw()

    def _find(self, text: str) -> None:
        if text != self._sought:
            self._sought = text
            self._detail.pager.find(text)
            self._draw_footer()

    def _draw(self) -> None:
        self._listed = listed_cards(self.feed.status, self._filter)
        card = self._listed[self._position] if self._listed else None
        self._selected = card["name"] if card else self._selected
        scene = self.scene = Scene(self.feed.project, self.feed.status, card, self.feed.seats)
        title = header.title(scene, self._selected if self._zoomed else None)
        self._header.show(title, header.gauges(scene), header.alert(scene))
        self._board.show([] if self._zoomed else [self._tile(card) for card in self._listed], self._position)
        explanation, self._remedies = ([], []) if self._zoomed else banner(scene)
        self._banner.show(explanation, self._remedies)
        listeners = [seat for seat in scene.seats if seat["mode"]] or scene.seats  # the rest only post
        seats = [] if self._zoomed else [(room.room_card(seat), room.room_row(seat)) for seat in listeners]
        self._rooms.show(seats, 0.3 if scene.is_judged else 0.45)
        self._detail.show(scene)
        self._draw_footer()

    def _draw_footer(self) -> None:
        main, modes = keys.MAIN, []
        if self._sought:
            modes = [main["match(1)"].hint(), main["match(-1)"].hint("previous"), main["back"].hint("end search")]
        elif self._zoomed:
            modes = [main["back"].hint("unzoom")]
        elif self._filter:
            shown = f"{len(self._listed)} of {len(self.scene.cards)}"
            modes = [main["back"].hint(f'clear "{words.brief(self._filter[:20]).plain}" ({shown})')]
        self._footer.show(modes + keys.footer(self.scene, self._remedies))

    def _tile(self, card: Card) -> Tile:
        facts = card, self.scene.alive, self.scene.is_judged
        if not (known := self._tiles.get(card["name"])) or known[0] != facts:
            known = self._tiles[card["name"]] = facts, cards.tile(card, alive=facts[1], is_judged=facts[2])
        return known[1]

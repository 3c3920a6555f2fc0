"""An agent's card, and its row in the table."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import cached_property

from rich.text import Text

from cw_tui.client.look import status_words
from cw_tui.core.change_size import ChangeSize
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, money
from cw_tui.store.status import SILENT_SECONDS, Card, Trend, ended_on_its_word
from cw_tui.tui.render import brief, styled
from cw_tui.tui.render.styled import BAD, QUIET, inline, spaced, state_label
from cw_tui.tui.task_rows import place_in_queue
from widgets.board import BoardItem, Column
from widgets.card import CardContent, CardRow

COLUMNS = (
    Column("agent", 20, rank=0),
    Column("state", 24, rank=0),
    Column("adapter", 24, rank=6),
    Column("round", 6, rank=3),
    Column("tasks", 26, rank=1),
    Column("verify", 20, rank=2),
    Column("change", 14, rank=4),
    Column("cost", 10, rank=5),
)
MOST_VERIFY_ROWS = 4
RESULTS_ON_CARD = 8
RESULTS_IN_LIST = 6


def turn_age(card: Card) -> str:
    began = card["turn_started_at"]
    return styled.whole_minutes(time.time() - began) if began and card["state"] == "working" else ""


def why_not_working(card: Card) -> str:
    """Why the agent waits or has stopped; empty while it simply works."""
    if card["stop_reason"]:
        return status_words.why(card) or Stop(card["stop_reason"]).meaning
    if card["state"] == "awaiting-decision":
        return f"Your decision is due. {card['detail']}"
    return card["detail"]


@dataclass(frozen=True)
class AgentDisplay:
    """All that a card shows, so an equal one need not be drawn again."""

    card: Card
    mode: str | None
    lacks_engine: bool
    age: str
    action: str
    size: ChangeSize | None

    @cached_property
    def item(self) -> BoardItem:
        return BoardItem(name=self.card["name"], card=self._content(), cells=self._cells(), note=self._list_note())

    @property
    def _is_between_tasks(self) -> bool:
        return self.mode == "backlog" and not status_words.holds_a_task(self.card)

    @property
    def _badge(self) -> Text:
        card = self.card
        if card["needs_owner"]:
            return state_label("needs you")
        if ended_on_its_word(card):
            return state_label("claimed")
        if card["stop_reason"] == Stop.DONE and card["evidence"]:
            return state_label("done", f"done, {card['evidence']}")
        if card["stop_reason"]:
            return state_label(card["state"])
        if self.lacks_engine:
            return Text("? no engine", BAD)
        return _badge_while_supervised(card, self.age)

    def _content(self) -> CardContent:
        card = self.card
        cost = "cost unknown" if card["cost_usd"] is None else money(card["cost_usd"])
        return CardContent(
            title=styled.dotted(inline(card["name"], "bold"), _adapter(card)),
            badge=self._badge,
            rows=self._rows(),
            footer=(_footer(card), Text(cost, QUIET)),
            border_style="yellow" if card["needs_owner"] else "",
        )

    def _rows(self) -> list[CardRow]:
        card = self.card
        if self._is_between_tasks:
            so_far = Text(f"{counted(card['round'], 'round')} so far", QUIET)
            return [(Text("no task", QUIET), so_far), (self._doing(), Text())]
        doing = (self._doing() or _last_verdict(card), styled.change_size(self.size))
        if self.mode == "errand":
            return [doing, _whip_row(card)]
        return [self._task_row(), doing, *_fallback_rows(card), *_verify_rows(card), _whip_row(card)]

    def _task_row(self) -> CardRow:
        card = self.card
        if card["task_id"]:
            return Text.assemble(inline(f"#{card['task_id']}", "bold"), " ", inline(card["task"])), Text()
        return inline(card["task"] or card["title"]), _progress(card)

    def _doing(self) -> Text:
        card = self.card
        place = card["landing_place"]
        if place and not self.lacks_engine:
            return Text("being verified on the branch" if place == 1 else place_in_queue(place), "magenta")
        return inline(brief.news(why_not_working(card))) or inline(self.action, styled.ACCENT)

    def _cells(self) -> list[Text]:
        """One for each of `COLUMNS`."""
        card = self.card
        adapter_and_channel = "/".join(name for name in (card["adapter"], card["channel"]) if name)
        cost = "" if card["cost_usd"] is None else money(card["cost_usd"])
        task, progress = (Text("no task", QUIET), Text()) if self._is_between_tasks else self._task_row()
        return [
            inline(card["name"], "bold"),
            self._badge,
            inline(adapter_and_channel, QUIET),
            Text(str(card["round"])),
            task if self.mode == "backlog" else progress,
            Text() if self._is_between_tasks else _verify_cell(card["verify"]),
            styled.change_size(self.size),
            Text(cost, QUIET),
        ]

    def _list_note(self) -> Text:
        whip = Text() if self._is_between_tasks else _last_whip(self.card)
        return spaced(_queued(self.card), self._doing() or whip, gap=" ")


def _badge_while_supervised(card: Card, age: str) -> Text:
    if card["paused"]:
        is_busy = card["state"] in ("working", "verifying")
        return state_label("paused", "pausing" if is_busy else "paused")
    if card["silent"]:
        return state_label("silent", f"silent {SILENT_SECONDS // 60}m+")
    if card["until"]:
        return state_label(card["state"], f"{card['state']} → {styled.clock(card['until'])}")
    if card["landing_place"]:
        return state_label("landing")
    return state_label(card["state"], f"{card['state']} {age}")


def _progress(card: Card) -> Text:
    return styled.task_progress(**card["tasks"], slim=True) if card["tasks"]["total"] else Text()


def _last_verdict(card: Card) -> Text:
    return inline(brief.news(card["verdict"]["reason"]), QUIET) if card["verdict"] else Text()


def _verify_rows(card: Card) -> list[CardRow]:
    """The round stands before the first command, and the others are indented to match."""
    round_label = Text.assemble(("round ", QUIET), f"{card['round']}  ")
    indent = Text(" " * round_label.cell_len)
    why_none = "nothing verified" if card["verdict"] and not card["task_id"] else "not verified yet"
    rows = _command_rows(card["verify"]) or [(Text(why_none, QUIET), Text())]
    return [((indent if index else round_label) + left, right) for index, (left, right) in enumerate(rows)]


def _command_rows(checks: list[Trend]) -> list[CardRow]:
    if len(checks) <= MOST_VERIFY_ROWS:
        are_told_apart = len({brief.short_command(check["command"]) for check in checks}) == len(checks)
        name_of = brief.short_command if are_told_apart else brief.command_name
        return [(inline(name_of(check["command"])), _results(check)) for check in checks]
    failing_first = sorted(checks, key=lambda check: not _failed_last(check))
    shown = failing_first[: MOST_VERIFY_ROWS - 1]
    rest = failing_first[MOST_VERIFY_ROWS - 1 :]
    rest_results = styled.result_marks(_combined_history(rest), RESULTS_ON_CARD)
    return [*_command_rows(shown), (Text(f"{len(rest)} more commands", QUIET), rest_results)]


def _results(check: Trend, most: int = RESULTS_ON_CARD) -> Text:
    return spaced(styled.result_marks(check["history"], most), styled.test_counts(check.get("tests")), gap=" ")


def _failed_last(check: Trend) -> bool:
    return bool(check["history"]) and not check["history"][-1]


def _combined_history(checks: list[Trend]) -> list[bool]:
    """For each of the latest rounds that all the commands share, whether all of them passed."""
    histories_newest_first = [check["history"][::-1] for check in checks]
    combined = [all(results) for results in zip(*histories_newest_first, strict=False)]
    return combined[::-1]


def _verify_cell(checks: list[Trend]) -> Text:
    if not checks:
        return Text()
    results_each = max(2, RESULTS_IN_LIST // len(checks))
    return Text(" ").join(_results(check, results_each) for check in checks)


def _adapter(card: Card) -> Text:
    if card["fallback"]:
        return inline(f"{card['adapter']} (fallback)", "yellow")
    return inline(card["adapter"], QUIET)


def _fallback_rows(card: Card) -> list[CardRow]:
    return [(inline(card["fallback"], "yellow"), Text())] if card["fallback"] else []


def _whip_row(card: Card) -> CardRow:
    whip = _last_whip(card)
    left = Text.assemble(("whip  ", QUIET), whip) if whip else Text("no whip yet", QUIET)
    return left, _queued(card)


def _last_whip(card: Card) -> Text:
    return inline(brief.whip(card["gist"]) or card["last_whip"] or "")


def _queued(card: Card) -> Text:
    return Text(f"{card['queued']} queued" if card["queued"] else "", "bold magenta")


def _footer(card: Card) -> Text:
    return styled.dotted(
        inline(_footer_note(card), "yellow"),
        inline(card["channel"], QUIET),
        inline(card["branch"] or "", QUIET),
    )


def _footer_note(card: Card) -> str:
    stop = card["stop_reason"]
    if not stop:
        return "a question waits" if card["weakened"] else ""
    is_in_badge = stop in (Stop.DONE, Stop.STOPPED)
    return "" if is_in_badge else stop

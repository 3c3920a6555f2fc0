"""An agent's card, and its row in the list."""

from __future__ import annotations

from rich.text import Text

from cw_tui.client.look import status_words
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, money
from cw_tui.store.status import SILENT_SECONDS, Card, Trend, ended_on_its_word
from cw_tui.tui.render import styled
from cw_tui.tui.render.styled import BAD, QUIET, inline, state_label
from widgets.board import BoardItem, Column
from widgets.card import CardContent, CardRow

COLUMNS = (
    Column("agent", 20, rank=0),
    Column("state", 24, rank=0),
    Column("adapter", 24, rank=5),
    Column("round", 6, rank=3),
    Column("tasks", 16, rank=1),
    Column("verify", 20, rank=2),
    Column("cost", 10, rank=4),
)
MOST_VERIFY_ROWS = 4
RESULTS_ON_CARD = 10
RESULTS_IN_LIST = 6


def board_item(card: Card, *, engine_alive: bool, is_judged: bool) -> BoardItem:
    badge = _badge(card, engine_alive=engine_alive)
    tasks = styled.task_progress(**card["tasks"], slim=True) if card["tasks"]["total"] else Text()
    return BoardItem(
        name=card["name"],
        card=_card_content(card, badge, is_judged=is_judged),
        cells=_list_cells(card, badge, tasks),
        note=_list_note(card),
    )


def worker_item(card: Card, *, engine_alive: bool) -> BoardItem:
    """Of a backlog. The header counts the tasks, so a card names only its own."""
    card = without_questions(card)
    has_task = status_words.holds_a_task(card)
    if card["state"] == "waiting" and not has_task and not card["needs_owner"]:
        card = card | {"state": "idle", "detail": ""}
    badge = _badge(card, engine_alive=engine_alive)
    if has_task:
        task = inline(card["title"])
        round_label = Text.assemble(("round ", QUIET), str(card["round"]))
        rows = [(Text.assemble(("task ", QUIET), task), round_label), *_verify_rows(card["verify"])]
        rows += [_verdict_row(card), _whip_row(card)]
    else:
        task = Text("no task", QUIET)
        rows = [(task, Text(f"{counted(card['round'], 'round')} so far", QUIET))]
    cells = _list_cells(card, badge, task)
    note = _list_note(card) if has_task else inline(why_not_working(card))
    return BoardItem(name=card["name"], card=_framed(card, badge, rows), cells=cells, note=note)


def without_questions(card: Card) -> Card:
    """A doubt about a task is the agent's to settle. It reaches the owner only if the task is parked."""
    return card | {"weakened": []}


def why_not_working(card: Card) -> str:
    """Why the agent waits or has stopped; empty while it simply works."""
    if card["stop_reason"]:
        return status_words.why(card) or Stop(card["stop_reason"]).meaning
    if card["state"] == "awaiting-decision":
        return f"Your decision is due. {card['detail']}"
    return card["detail"]


def _badge(card: Card, *, engine_alive: bool) -> Text:
    if card["needs_owner"]:
        return state_label("needs you")
    if ended_on_its_word(card):
        return state_label("claimed")
    if card["stop_reason"] == Stop.DONE and card["evidence"]:
        return state_label("done", f"done, {card['evidence']}")
    if card["stop_reason"]:
        return state_label(card["state"])
    if not engine_alive:
        return Text("? no engine", BAD)
    return _badge_while_supervised(card)


def _badge_while_supervised(card: Card) -> Text:
    if card["paused"]:
        is_busy = card["state"] in ("working", "verifying")
        return state_label("paused", "pausing" if is_busy else "paused")
    if card["silent"]:
        return state_label("silent", f"silent {SILENT_SECONDS // 60}m+")
    if card["until"]:
        return state_label(card["state"], f"{card['state']} → {styled.clock(card['until'])}")
    return state_label(card["state"])


def _card_content(card: Card, badge: Text, *, is_judged: bool) -> CardContent:
    rows: list[CardRow] = []
    if is_judged:
        rows += [_round_row(card), *_verify_rows(card["verify"]), _verdict_row(card)]
    rows.append(_whip_row(card))
    return _framed(card, badge, rows)


def _framed(card: Card, badge: Text, rows: list[CardRow]) -> CardContent:
    cost = "cost unknown" if card["cost_usd"] is None else money(card["cost_usd"])
    return CardContent(
        title=Text.assemble(inline(card["name"], "bold"), (" · ", QUIET), inline(card["adapter"], QUIET)),
        badge=badge,
        rows=rows,
        footer=(_footer(card), Text(cost, QUIET)),
        border_style="yellow" if card["needs_owner"] else "",
    )


def _round_row(card: Card) -> CardRow:
    row = Text.assemble(("round ", QUIET), str(card["round"]))
    if card["tasks"]["total"]:
        row = Text.assemble(row, ("   tasks ", QUIET), styled.task_progress(**card["tasks"]))
    return row, Text()


def _verify_rows(checks: list[Trend]) -> list[CardRow]:
    if not checks:
        return [(Text("nothing verified", QUIET), Text())]
    if len(checks) <= MOST_VERIFY_ROWS:
        return [(inline(check["command"]), styled.result_marks(check["history"], RESULTS_ON_CARD)) for check in checks]
    failing_first = sorted(checks, key=lambda check: not _failed_last(check))
    shown = failing_first[: MOST_VERIFY_ROWS - 1]
    rest = failing_first[MOST_VERIFY_ROWS - 1 :]
    rest_results = styled.result_marks(_combined_history(rest), RESULTS_ON_CARD)
    return [*_verify_rows(shown), (Text(f"{len(rest)} more commands", QUIET), rest_results)]


def _failed_last(check: Trend) -> bool:
    return bool(check["history"]) and not check["history"][-1]


def _combined_history(checks: list[Trend]) -> list[bool]:
    """For each of the latest rounds that all the commands share, whether all of them passed."""
    histories_newest_first = [check["history"][::-1] for check in checks]
    combined = [all(results) for results in zip(*histories_newest_first, strict=False)]
    return combined[::-1]


def _verdict_row(card: Card) -> CardRow:
    verdict = card["verdict"]
    if not verdict:
        return Text("no verdict yet", QUIET), Text()
    label = styled.verdict_label(verdict["status"], verdict["confidence"])
    return Text.assemble(label, " ", inline(_short_reason(verdict["reason"]))), Text()


def _whip_row(card: Card) -> CardRow:
    whip = _last_whip(card)
    left = Text.assemble(("whip ", QUIET), whip) if whip else Text("no whip yet", QUIET)
    return left, _queued(card)


def _footer(card: Card) -> Text:
    return styled.dotted(
        inline(_footer_note(card), "yellow"),
        inline(card["channel"], QUIET),
        inline(card["branch"] or "", QUIET),
    )


def _footer_note(card: Card) -> str:
    note = card["stop_reason"] or why_not_working(card)
    if not note and card["weakened"]:
        return "a question waits"
    is_in_badge = note in (Stop.DONE, Stop.STOPPED)
    is_in_verdict = card["verdict"] and note == card["verdict"]["status"]
    return "" if is_in_badge or is_in_verdict else note


def _list_cells(card: Card, badge: Text, tasks: Text) -> list[Text]:
    """One for each of `COLUMNS`."""
    adapter_and_channel = "/".join(name for name in (card["adapter"], card["channel"]) if name)
    cost = "" if card["cost_usd"] is None else money(card["cost_usd"])
    return [
        inline(card["name"], "bold"),
        badge,
        inline(adapter_and_channel, QUIET),
        Text(str(card["round"])),
        tasks,
        _verify_cell(card["verify"]),
        Text(cost, QUIET),
    ]


def _verify_cell(checks: list[Trend]) -> Text:
    if not checks:
        return Text()
    results_each = max(2, RESULTS_IN_LIST // len(checks))
    return Text(" ").join(styled.result_marks(check["history"], results_each) for check in checks)


def _list_note(card: Card) -> Text:
    news = inline(_short_reason(why_not_working(card))) or _last_whip(card)
    return Text(" ").join(part for part in (_queued(card), news) if part)


def _last_whip(card: Card) -> Text:
    return inline(card["gist"] or card["last_whip"] or "")


def _queued(card: Card) -> Text:
    return Text(f"{card['queued']} queued" if card["queued"] else "", "bold magenta")


def _short_reason(reason: str) -> str:
    """In one short row, what a blocked agent asks for matters more than that it is blocked."""
    blocked = Stop.BLOCKED.meaning.removesuffix(".")
    return reason.removeprefix(f"{blocked}: ")

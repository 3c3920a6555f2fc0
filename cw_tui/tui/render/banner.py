"""The banner under the cards: why the selected agent is not working, and which keys fix that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from adapters.text import one_line
from cw_tui.client.look import status_words
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.stops import Stop
from cw_tui.core.units import join_nonempty
from cw_tui.store.status import SILENT_SECONDS, Card, ended_on_its_word
from cw_tui.tui import keys
from cw_tui.tui.render import brief
from cw_tui.tui.render.cards import why_not_working
from cw_tui.tui.render.key_words import mark_keys, with_keys
from cw_tui.tui.render.styled import ALERT, GOOD, QUIET, failure, inline, prose, success
from cw_tui.tui.view_state import ViewState
from widgets.bars import KeyHint
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.tui.task_feed import TaskSnapshot

Labels = dict[str, str]
"""The keys to offer: a label for each action."""


class Banner(NamedTuple):
    lines: Sequence[Line]
    hints: Sequence[KeyHint]


NO_BANNER = Banner((), ())


def banner(view: ViewState) -> Banner:
    card = view.as_shown(view.selected) if view.selected else None
    if view.is_earlier_run:
        labels = {"review": "review", "tab(5)": "read the report", "back": "back to the latest run"}
        return Banner(prose(view.backlog.summary) if view.backlog else [], _hints(view, labels))
    if view.engine_died:
        lines = failure("The engine is not running, so no whip is sent. Nothing is lost.")
        labels = {"continue_run": "start it again", "tab(6)": "read its log", "stop": "end the run"}
        return Banner(lines, _hints(view, labels))
    if view.status["waiting_until"]:
        return _wait_for_replies(view)
    if view.backlog and view.status["stop_reason"]:
        return _end_of_backlog(view, view.backlog)
    names = view.needing_owner
    needing_owner = [other for other in view.cards if other["name"] in names]
    selected_needs_owner = card and card["needs_owner"]
    if needing_owner and not selected_needs_owner:
        return _pointer_to(view, needing_owner[0])
    if not card or (view.is_backlog and not (card["stop_reason"] or _needs_attention(card))):
        return NO_BANNER
    spent_note = _spent_budget_note(view, card)
    labels = _labels(card, is_out_of_budget=bool(spent_note))
    return Banner(_explanation(view, card, spent_note), _hints(view, labels))


def _wait_for_replies(view: ViewState) -> Banner:
    card = view.selected
    about_card = _explanation(view, card, "") if card else []
    lines = prose(view.backlog.summary) if view.backlog else about_card
    waiting = prose(status_words.wait_for_replies(view.status), prefix=Text("▲ ", ALERT))
    labels = {"inbox": "inbox", "tab(5)": "read the report", "stop": "end the wait"}
    return Banner([*waiting, *lines], _hints(view, labels))


def _end_of_backlog(view: ViewState, backlog: TaskSnapshot) -> Banner:
    stop = Stop(view.status["stop_reason"] or "")
    if stop is Stop.DONE and not view.has_tasks_after_done:
        glyph = Text(f"{status_words.DONE} ", GOOD)
    else:
        glyph = Text("▲ ", ALERT) if stop.needs_owner else Text("· ", QUIET)
    cause = brief.reason(backlog.record.cause)
    lines = [Line(inline(join_nonempty(" ", backlog.summary, cause)), glyph)]
    if cause and stop not in BUDGET_STOPS:
        lines.append(_advice_line(view, backlog.record.advice, ""))
    labels = {}
    if view.tasks_needing_owner or view.needing_owner:
        labels["inbox"] = "inbox"
    if backlog.unmerged:
        labels["review"] = "review and merge"
    if stop in BUDGET_STOPS:
        labels["budget"] = "raise the budget and continue"
    else:
        labels["continue_run"] = "continue"
    return Banner(lines, _hints(view, labels | {"tab(5)": "read the report"}))


def _pointer_to(view: ViewState, other: Card) -> Banner:
    headline = _headline(other, why_not_working(other) or other["state"])
    labels = {"select_urgent": f"go to {one_line(other['name'])}"}
    return Banner([Line(headline, Text("▲ ", ALERT))], _hints(view, labels))


def _hints(view: ViewState, labels: Labels) -> list[KeyHint]:
    return [keys.MAIN[action].hint(label) for action, label in labels.items() if keys.MAIN[action].is_available(view)]


def _spent_budget_note(view: ViewState, card: Card) -> str:
    """For an agent that stopped for another reason, and that the budget would hold back too."""
    stopped_otherwise = card["stop_reason"] not in (None, *BUDGET_STOPS)
    if stopped_otherwise and view.spent_limit:
        return view.spent_limit.message
    return ""


def _explanation(view: ViewState, card: Card, spent_note: str) -> list[Line]:
    if ended_on_its_word(card):
        glyph = Text(f"{status_words.CLAIMED} ", "yellow")
        return prose(f"{card['name']} has ended: {why_not_working(card)}", prefix=glyph)
    if card["stop_reason"] == Stop.DONE:
        return success(f"{card['name']} is done: {why_not_working(card)}")
    reason = _reason(card)
    if not reason:
        return []
    glyph = Text("▲ ", ALERT) if _needs_attention(card) else Text("· ", QUIET)
    lines = [Line(_headline(card, reason), glyph)]
    lines += [Line(inline(change), Text("  - ", ALERT)) for change in card["weakened"] if change not in reason]
    advice = _advice(card, spent_note)
    if advice:
        lines.append(_advice_line(view, advice, QUIET))
    return lines


def _advice_line(view: ViewState, advice: str, style: str) -> Line:
    return Line(mark_keys(inline(with_keys(advice, view), style)), Text("  "))


def _reason(card: Card) -> str:
    if card["silent"]:
        return f"no sign of life for {SILENT_SECONDS // 60} minutes or more."
    if _works_with_open_question(card):
        return "a question waits for you, and the work continues meanwhile."
    if card["needs_owner"]:
        return why_not_working(card) or card["state"]
    return why_not_working(card)


def _advice(card: Card, spent_note: str) -> str:
    """The card's advice names a command, so it is left out where a key does the job."""
    has_own_key = card["weakened"] or card["stop_reason"] in BUDGET_STOPS or card["state"] == "awaiting-decision"
    parts = [spent_note] if has_own_key else [spent_note, card["advice"]]
    return " ".join(part for part in parts if part)


def _needs_attention(card: Card) -> bool:
    return card["needs_owner"] or card["silent"]


def _works_with_open_question(card: Card) -> bool:
    is_held_up = card["stop_reason"] or card["needs_owner"] or why_not_working(card)
    return bool(card["weakened"]) and not is_held_up


def _headline(card: Card, reason: str) -> Text:
    return Text.assemble(inline(card["name"], "bold"), ": ", inline(brief.reason(reason)))


def _labels(card: Card, *, is_out_of_budget: bool) -> Labels:
    if card["state"] == "awaiting-decision":
        return {"decide": "decide", "tab(3)": "see the diff"}
    if card["stop_reason"]:
        return _labels_after_stop(card, is_out_of_budget=is_out_of_budget)
    if _works_with_open_question(card):
        return {"accept": "review, then accept or refuse"}
    if card["state"] == "interrupted":
        return {"resume": "resume", "go_to_pane": "go to its pane"}
    if _needs_attention(card):
        return {"go_to_pane": "go to its pane", "tab(4)": "see its output", "stop": "stop"}
    return {}


def _labels_after_stop(card: Card, *, is_out_of_budget: bool) -> Labels:
    if card["stop_reason"] == Stop.DONE:
        return {"review": "review the work", "tab(5)": "read the report", "new_run": "new run"}
    if card["stop_reason"] in BUDGET_STOPS:
        return {"budget": "raise the budget and continue", "tab(5)": "read the report"}
    if card["weakened"]:
        return {"accept": "review, then accept or refuse", "continue_run": "check again", "whip": "answer"}
    next_step = {"budget": "raise the budget"} if is_out_of_budget else {"continue_run": "continue"}
    return {"whip": "answer", **next_step, "go_to_pane": "go to its pane", "edit_plan": "edit plan"}

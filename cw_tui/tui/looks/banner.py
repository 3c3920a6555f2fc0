"""Under the cards: why the selected agent is not working, and which keys mend it."""

from __future__ import annotations

from rich.text import Text

from adapters.text import one_line
from cw_tui.client import glance
from cw_tui.core.stops import BUDGET_STOPS, Stop
from cw_tui.store.status import SILENT_SECONDS, Card, ended_on_its_word
from cw_tui.tui.keys import MAIN
from cw_tui.tui.looks.cards import why
from cw_tui.tui.looks.words import ALERT, QUIET, brief, failure, prose, success
from cw_tui.tui.scene import Scene
from widgets.bars import Hint
from widgets.pager import Line


def banner(scene: Scene) -> tuple[list[Line], list[Hint]]:
    card = scene.card
    if scene.engine_died:
        lines = failure("The engine is not running, so no whip is sent. Nothing is lost.")
        remedies = {"carry_on": "start it again", "tab(6)": "read its log", "stop": "end the run"}
    elif (needy := glance.needing_owner(scene.status)) and not (card and card["needs_owner"]):
        lines = [Line(_headline(needy[0], why(needy[0]) or needy[0]["state"]), Text("▲ ", ALERT))]
        remedies = {"select_needy": f"go to {one_line(needy[0]['name'])}"}
    elif card:
        spent = scene.spent[1] if scene.spent and card["stop_reason"] not in (None, *BUDGET_STOPS) else ""
        lines, remedies = _explanation(card, spent), _remedies(card, is_spent=bool(spent))
    else:
        return [], []
    return lines, [MAIN[action].hint(label) for action, label in remedies.items() if not MAIN[action].refusal(scene)]


def _explanation(card: Card, spent: str) -> list[Line]:
    if ended_on_its_word(card):
        return prose(f"{card['name']} has ended: {why(card)}", head=Text(f"{glance.CLAIMED} ", "yellow"))
    if card["stop_reason"] == Stop.DONE:
        return success(f"{card['name']} is done: {why(card)}")
    if card["silent"]:
        reason = f"no sign of life for {SILENT_SECONDS // 60} minutes or more."
    elif _has_a_waiting_question(card):
        reason = "a question waits for you, and the work goes on meanwhile."
    elif not (reason := why(card) or (card["state"] if card["needs_owner"] else "")):
        return []
    glyph = Text("▲ ", ALERT) if card["needs_owner"] or card["silent"] else Text("· ", QUIET)
    changes = [Line(brief(item), Text("  - ", ALERT)) for item in card["weakened"] if item not in reason]
    has_own_key = card["weakened"] or card["stop_reason"] in BUDGET_STOPS or card["state"] == "awaiting-decision"
    advice = " ".join(filter(None, (spent, "" if has_own_key else card["advice"])))
    return [Line(_headline(card, reason), glyph), *changes, *(prose(advice, QUIET, Text("  ")) if advice else [])]


def _has_a_waiting_question(card: Card) -> bool:
    return bool(card["weakened"]) and not (card["stop_reason"] or card["needs_owner"] or why(card))


def _headline(card: Card, reason: str) -> Text:
    return Text.assemble(brief(card["name"], "bold"), ": ", brief(reason))


def _remedies(card: Card, *, is_spent: bool) -> dict[str, str]:
    if card["state"] == "awaiting-decision":
        return {"decide": "decide", "tab(3)": "see the diff"}
    if card["stop_reason"] == Stop.DONE:
        return {"tab(5)": "read the report", "new_run": "new run"}
    if card["stop_reason"] in BUDGET_STOPS:
        return {"budget": "raise the budget and go on", "tab(5)": "read the report"}
    if card["stop_reason"] and card["weakened"]:
        return {"accept": "review, then accept or refuse", "carry_on": "check again", "whip": "answer"}
    if card["stop_reason"]:
        way_on = {"budget": "raise the budget"} if is_spent else {"carry_on": "continue"}
        return {"whip": "answer", **way_on, "go_to_pane": "go to its pane", "edit_plan": "edit plan"}
    if _has_a_waiting_question(card):
        return {"accept": "review, then accept or refuse"}
    if card["state"] == "interrupted":
        return {"resume": "resume", "go_to_pane": "go to its pane"}
    if card["needs_owner"] or card["silent"]:
        return {"go_to_pane": "go to its pane", "tab(4)": "see its output", "stop": "stop"}
    return {}

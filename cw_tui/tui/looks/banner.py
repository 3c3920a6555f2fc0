"""Under the cards: why the selected agent is not working, and which keys mend it."""

from __future__ import annotations

from rich.text import Text

from cw_tui.core.stops import Stop
from cw_tui.store.status import SILENT_SECONDS, Card
from cw_tui.tui.keys import MAIN
from cw_tui.tui.looks.cards import why
from cw_tui.tui.looks.words import ALERT, QUIET, brief, failure, prose, success
from cw_tui.tui.scene import BUDGET_STOPS, Scene
from widgets.bars import Hint
from widgets.pager import Line


def banner(scene: Scene) -> tuple[list[Line], list[Hint]]:
    card = scene.card
    if scene.engine_died:
        lines = failure("The engine is not running, so no whip is sent. Nothing is lost.")
        remedies = {"carry_on": "start it again", "tab(6)": "read its log", "stop": "end the run"}
    elif card:
        lines, remedies = _explanation(card), _remedies(card)
    else:
        return [], []
    return lines, [MAIN[action].hint(label) for action, label in remedies.items() if not MAIN[action].refusal(scene)]


def _explanation(card: Card) -> list[Line]:
    name = brief(card["name"], "bold")
    if card["stop_reason"] == Stop.DONE:
        return success(f"{card['name']} is done: {why(card)}")
    if card["silent"]:
        reason = f"no sign of life for {SILENT_SECONDS // 60} minutes or more."
    elif not (reason := why(card) or (card["state"] if card["needs_owner"] else "")):
        return []
    glyph = Text("▲ ", ALERT) if card["needs_owner"] or card["silent"] else Text("· ", QUIET)
    changes = [Line(brief(item), Text("  - ", ALERT)) for item in card["weakened"] if item not in reason]
    advice = prose(card["advice"], QUIET, Text("  ")) if card["advice"] else []
    return [Line(Text.assemble(name, ": ", brief(reason)), glyph), *changes, *advice]


def _remedies(card: Card) -> dict[str, str]:
    if card["state"] == "awaiting-decision":
        return {"decide": "decide", "tab(3)": "see the diff"}
    if card["stop_reason"] == Stop.DONE:
        return {"tab(5)": "read the report", "new_run": "new run"}
    if card["stop_reason"] in BUDGET_STOPS:
        return {"budget": "raise the budget and go on", "tab(5)": "read the report"}
    if card["stop_reason"]:
        stopped = {"whip": "answer", "carry_on": "continue", "go_to_pane": "go to its pane", "edit_plan": "edit plan"}
        return {"accept": "review and accept"} | stopped
    if card["state"] == "interrupted":
        return {"resume": "resume", "go_to_pane": "go to its pane"}
    if card["needs_owner"] or card["silent"]:
        return {"go_to_pane": "go to its pane", "tab(4)": "see its output", "stop": "stop"}
    return {}

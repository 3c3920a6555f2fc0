"""An agent's card, and its row in the list."""

from __future__ import annotations

from rich.text import Text

from cw_tui.client import glance
from cw_tui.core.stops import Stop
from cw_tui.core.units import money
from cw_tui.store.status import SILENT_SECONDS, Card, Trend, ended_on_its_word
from cw_tui.tui.looks.words import (
    BAD,
    QUIET,
    brief,
    clock,
    dotted,
    progress,
    state,
    trend,
    verdict_label,
)
from widgets.board import Column, Frame, Tile

COLUMNS = (
    Column("agent", 20, rank=0),
    Column("state", 24, rank=0),
    Column("adapter", 24, rank=5),
    Column("round", 6, rank=3),
    Column("tasks", 16, rank=1),
    Column("verify", 20, rank=2),
    Column("cost", 10, rank=4),
)
SHOWN_COMMANDS = 4


def badge(card: Card, *, alive: bool) -> Text:
    if card["needs_owner"]:
        return state("needs you")
    if ended_on_its_word(card):
        return state("claimed")
    if card["stop_reason"] == Stop.DONE and card["evidence"]:
        return state("done", f"done, {card['evidence']}")
    if card["stop_reason"]:
        return state(card["state"])
    if not alive:
        return Text("? no engine", BAD)
    if card["paused"]:
        return state("paused", "pausing" if card["state"] in ("working", "verifying") else "")
    if card["silent"]:
        return state("silent", f"silent {SILENT_SECONDS // 60}m+")
    return state(card["state"], f"{card['state']} → {clock(card['until'])}" if card["until"] else "")


def why(card: Card) -> str:
    """Why it waits or stopped; empty while it simply works."""
    if card["stop_reason"]:
        return glance.why(card) or Stop(card["stop_reason"]).meaning
    return f"Your decision is due. {card['detail']}" if card["state"] == "awaiting-decision" else card["detail"]


def tile(card: Card, *, alive: bool, is_judged: bool) -> Tile:
    name, sign, verdict = brief(card["name"], "bold"), badge(card, alive=alive), card["verdict"]
    way_in = brief("/".join(filter(None, (card["adapter"], card["channel"]))), QUIET)
    done, total = card["tasks"]["done"], card["tasks"]["total"]
    tasks = Text.assemble(("   tasks ", QUIET), progress(done, total)) if total else ""
    judged = Text.assemble(verdict_label(verdict), " ", brief(_pithy(verdict["reason"]))) if verdict else None
    whip = brief(card["gist"] or card["last_whip"] or "")
    queued = Text(f"{card['queued']} queued" if card["queued"] else "", "bold magenta")
    cost = Text(money(card["cost_usd"]) if card["cost_usd"] is not None else "cost unknown", QUIET)
    evidence = [
        (Text.assemble(("round ", QUIET), str(card["round"]), tasks), Text()),
        *(_verify_rows(card["verify"]) or [(Text("nothing verified", QUIET), Text())]),
        (judged or Text("no verdict yet", QUIET), Text()),
    ]
    frame = Frame(
        title=Text.assemble(name, (" · ", QUIET), brief(card["adapter"], QUIET)),
        badge=sign,
        rows=[
            *(evidence if is_judged else []),
            (Text.assemble(("whip ", QUIET), whip) if whip else Text("no whip yet", QUIET), queued),
        ],
        foot=(_foot(card), cost),
        border="yellow" if card["needs_owner"] else "",
    )
    return Tile(
        name=card["name"],
        frame=frame,
        cells=[
            name,
            sign,
            way_in,
            Text(str(card["round"])),
            progress(done, total, slim=True) if total else Text(),
            Text(" ").join(trend(check["history"], max(2, 6 // len(card["verify"]))) for check in card["verify"]),
            Text("" if card["cost_usd"] is None else money(card["cost_usd"]), QUIET),
        ],
        note=Text(" ").join(filter(None, (queued, brief(_pithy(why(card))) or whip))),
    )


def _pithy(reason: str) -> str:
    """In one short row, what the agent asks for matters more than that it asks."""
    return reason.removeprefix(f"{Stop.BLOCKED.meaning.removesuffix('.')}: ")


def _foot(card: Card) -> Text:
    said = (Stop.DONE, Stop.STOPPED, card["verdict"] and card["verdict"]["status"])
    news = card["stop_reason"] or why(card) or ("a question waits" if card["weakened"] else "")
    return dotted(
        brief("" if news in said else news, "yellow"), brief(card["channel"], QUIET), brief(card["branch"] or "", QUIET)
    )


def _verify_rows(checks: list[Trend]) -> list[tuple[Text, Text]]:
    if len(checks) <= SHOWN_COMMANDS:
        return [(brief(check["command"]), trend(check["history"], 10)) for check in checks]
    failing_first = sorted(checks, key=lambda check: check["history"][-1:] != [False])
    rest = failing_first[SHOWN_COMMANDS - 1 :]
    together = [all(results) for results in zip(*(check["history"][::-1] for check in rest), strict=False)][::-1]
    more = Text(f"{len(rest)} more commands", QUIET), trend(together, 10)
    return [*_verify_rows(failing_first[: SHOWN_COMMANDS - 1]), more]

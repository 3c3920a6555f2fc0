"""The top row and the terminal's title: the run's state, the shared budget, and who needs the owner."""

from __future__ import annotations

from rich.text import Text

from adapters.text import one_line
from cw_tui.client import glance
from cw_tui.core.stops import Stop
from cw_tui.core.units import money, span
from cw_tui.store.status import Budget, is_only_claimed
from cw_tui.tui.looks.words import ACCENT, ALERT, BAD, QUIET, clock, dotted, state
from cw_tui.tui.scene import Scene
from widgets.canvas import bar, clickable

NAME_LIMIT = 20
NEARLY_SPENT = 0.8


def title(scene: Scene, agent: str | None) -> Text:
    """It names the agent while no card does."""
    names = (Text(one_line(name, NAME_LIMIT), "bold") for name in (scene.project.name, agent or ""))
    return dotted(Text("cw", f"bold {ACCENT}"), *names, Text.assemble(_state(scene), style="bold"))


def alert(scene: Scene) -> Text:
    count = len(scene.needy)
    words = f" ▲ {count} {'needs' if count == 1 else 'need'} you "
    return clickable(Text(words, f"{ALERT} reverse"), "select_needy") if count else Text()


def terminal_title(scene: Scene) -> str:
    return one_line(f"{alert(scene).plain.strip() or _state(scene).plain} · {scene.project.name} · cw")


def gauges(scene: Scene) -> list[Text]:
    """From the longest wording to the shortest."""
    if not scene.is_judged:
        return []
    return [clickable(_gauges(scene.status["budget"], *cells), "budget") for cells in ((12, 12), (10, 0), (0, 0))]


def _state(scene: Scene) -> Text:
    status = scene.status
    if status["run"] is None:
        return Text("no run yet", QUIET)
    if scene.engine_died:
        return state("error", "engine not running")
    if status["stop_reason"] == Stop.DONE:
        return state("claimed" if is_only_claimed(status) else "done")
    if reason := status["stop_reason"]:
        return state("stopped", "" if reason == Stop.STOPPED else f"stopped: {reason}")
    if status["status"] == "paused":
        return state("paused")
    if status["status"] == "waiting":
        ends = [card["until"] for card in scene.cards if card["until"] and not card["stop_reason"]]
        return state("waiting", f"waiting until {clock(min(ends))}" if ends else "")
    return state("running", {"poke": "poking", "errand": "running, with no plan"}.get(status["mode"] or "", ""))


def _gauges(budget: Budget, round_cells: int, other_cells: int) -> Text:
    seconds, cost = budget["seconds"], budget["cost_usd"]
    # Whole minutes while the clock runs, so that an idle screen stays still.
    worked = (span(seconds // 60 * 60) if seconds >= 60 else "<1m") if budget["clock_running"] else span(seconds)
    spent = "cost unknown" if cost is None else glance.cost(budget)
    rounds, time, cap = budget["max_rounds"], budget["max_seconds"] or None, budget["max_cost_usd"]
    return Text("  ").join(
        [
            _gauge("rounds ", budget["rounds"], rounds, f"{budget['rounds']}", f"{rounds}", round_cells),
            _gauge("time " if other_cells else "", seconds, time, worked, span(time or 0), other_cells),
            _gauge(
                "cost " if other_cells and cap is not None else "",
                cost or 0,
                cap,
                spent,
                money(cap).removesuffix(".00"),
                other_cells,
            ),
        ]
    )


def _gauge(label: str, used: float, limit: float | None, used_words: str, limit_words: str, cells: int) -> Text:
    if limit is None:
        return Text.assemble((label, QUIET), used_words)
    style = BAD if used >= limit else "yellow" if used >= limit * NEARLY_SPENT else ""
    meter = bar(used, limit, cells, style or ACCENT) + " " if cells else ""
    return Text.assemble((label, QUIET), meter, (used_words, style), (f"/{limit_words}", QUIET))

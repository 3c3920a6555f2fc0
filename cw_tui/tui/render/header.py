"""The top row and the terminal's title: the run's state, the shared budget, and who needs the owner."""

from __future__ import annotations

from rich.text import Text

from adapters.text import one_line
from cw_tui.client.look import status_words
from cw_tui.core.stops import Stop
from cw_tui.core.units import money, span
from cw_tui.store.status import BudgetStatus, Status, is_only_claimed
from cw_tui.tui.render.styled import ACCENT, ALERT, BAD, QUIET, clock, dotted, state_label
from cw_tui.tui.view_state import ViewState
from widgets.canvas import clickable, progress_bar

NAME_LIMIT = 20
NEARLY_SPENT = 0.8
RUNNING_BY_MODE = {"poke": "poking", "errand": "running, with no plan"}


def title(view: ViewState, agent: str | None) -> Text:
    return dotted(
        Text("cw", f"bold {ACCENT}"),
        Text(one_line(view.project.name, NAME_LIMIT), "bold"),
        Text(one_line(agent or "", NAME_LIMIT), "bold"),
        Text.assemble(_run_state(view), style="bold"),
    )


def alert(view: ViewState) -> Text:
    count = len(view.needing_owner)
    if not count:
        return Text()
    verb = "needs" if count == 1 else "need"
    return clickable(Text(f" ▲ {count} {verb} you ", f"{ALERT} reverse"), "select_urgent")


def terminal_title(view: ViewState) -> str:
    news = alert(view).plain.strip() or _run_state(view).plain
    return one_line(f"{news} · {view.project.name} · cw")


def gauge_variants(view: ViewState) -> list[Text]:
    """The budget, from the longest wording to the shortest."""
    if not view.is_judged:
        return []
    budget = view.status["budget"]
    return [
        _gauges(budget, rounds_bar=12, other_bars=12),
        _gauges(budget, rounds_bar=10, other_bars=0),
        _gauges(budget, rounds_bar=0, other_bars=0),
    ]


def _run_state(view: ViewState) -> Text:
    status = view.status
    if not view.has_run:
        return Text("no run yet", QUIET)
    if view.engine_died:
        return state_label("error", "engine not running")
    if status["stop_reason"]:
        return _ended_state(status)
    if status["status"] == "paused":
        return state_label("paused")
    if status["status"] == "waiting":
        return _waiting_state(status)
    return state_label("running", RUNNING_BY_MODE.get(status["mode"] or "", "running"))


def _ended_state(status: Status) -> Text:
    reason = status["stop_reason"]
    if reason == Stop.DONE:
        return state_label("claimed" if is_only_claimed(status) else "done")
    if reason == Stop.STOPPED:
        return state_label("stopped")
    return state_label("stopped", f"stopped: {reason}")


def _waiting_state(status: Status) -> Text:
    ends = [card["until"] for card in status["agents"] if card["until"] and not card["stop_reason"]]
    if not ends:
        return state_label("waiting")
    return state_label("waiting", f"waiting until {clock(min(ends))}")


def _gauges(budget: BudgetStatus, *, rounds_bar: int, other_bars: int) -> Text:
    """The arguments are the widths of the bars. Time and cost have a label only if they have a bar."""
    gauges = [_rounds_gauge(budget, rounds_bar), _time_gauge(budget, other_bars), _cost_gauge(budget, other_bars)]
    return clickable(Text("  ").join(gauges), "budget")


def _rounds_gauge(budget: BudgetStatus, bar_width: int) -> Text:
    used = budget["rounds"]
    limit = budget["max_rounds"]
    return _gauge("rounds ", used, limit, str(used), str(limit), bar_width)


def _time_gauge(budget: BudgetStatus, bar_width: int) -> Text:
    label = "time " if bar_width else ""
    limit = budget["max_seconds"] or None
    return _gauge(label, budget["seconds"], limit, _time_worked(budget), span(limit or 0), bar_width)


def _time_worked(budget: BudgetStatus) -> str:
    """In whole minutes while the clock runs, so that an idle screen stays still."""
    seconds = budget["seconds"]
    if not budget["clock_running"]:
        return span(seconds)
    if seconds < 60:
        return "<1m"
    return span(seconds // 60 * 60)


def _cost_gauge(budget: BudgetStatus, bar_width: int) -> Text:
    used = budget["cost_usd"]
    limit = budget["max_cost_usd"]
    label = "cost " if bar_width and limit is not None else ""
    used_text = "cost unknown" if used is None else status_words.cost(budget)
    return _gauge(label, used or 0, limit, used_text, money(limit).removesuffix(".00"), bar_width)


def _gauge(label: str, used: float, limit: float | None, used_text: str, limit_text: str, bar_width: int) -> Text:
    if limit is None:
        return Text.assemble((label, QUIET), used_text)
    style = _warning_style(used, limit)
    bar = progress_bar(used, limit, bar_width, style or ACCENT) + " " if bar_width else Text()
    return Text.assemble((label, QUIET), bar, (used_text, style), (f"/{limit_text}", QUIET))


def _warning_style(used: float, limit: float) -> str:
    if used >= limit:
        return BAD
    if used >= limit * NEARLY_SPENT:
        return "yellow"
    return ""

"""The top row and the terminal's title: the run's state, the shared budget, and who needs the owner."""

from __future__ import annotations

import math

from rich.text import Text

from adapters.text import one_line
from cw_tui.client.look import status_words
from cw_tui.core.guards import COST, ROUNDS, TIME, TOKENS, Limit, Limits, Spent
from cw_tui.core.sandbox import confined_in_brief
from cw_tui.core.stops import Stop
from cw_tui.store.budget import BudgetStatus
from cw_tui.store.status import Status, is_only_claimed
from cw_tui.tui.render.styled import ACCENT, ALERT, BAD, GOOD, QUIET, clock, dotted, spaced, state_label, whole_minutes
from cw_tui.tui.view_state import ViewState
from widgets.canvas import clickable, progress_bar

NAME_LIMIT = 20
NARROWEST_WITH_BRANCH = 80
NEARLY_SPENT = 0.8
RUNNING_BY_MODE = {"poke": "poking", "errand": "running, with no plan"}


def title(view: ViewState, agent: str | None, width: int) -> Text:
    return dotted(
        Text("cw", f"bold {ACCENT}"),
        _project_and_branch(view) if width >= NARROWEST_WITH_BRANCH else _project(view),
        Text(f"earlier run {view.status['run']}" if view.is_earlier_run else "", "bold magenta"),
        Text(one_line(agent or "", NAME_LIMIT), "bold"),
        Text.assemble(_run_state(view), style="bold"),
    )


def alert(view: ViewState) -> Text:
    count = len(view.needing_owner) + len(view.tasks_needing_owner)
    if view.is_earlier_run or not (count or view.run_needs_owner):
        return Text()
    words = status_words.need_you(count) if count else "needs you"
    return clickable(Text(f" ▲ {words} ", f"{ALERT} reverse"), "select_urgent")


def terminal_title(view: ViewState) -> str:
    news = alert(view).plain.strip() or _run_state(view).plain
    return one_line(f"{news} · {view.project.name} · cw")


def sandbox(view: ViewState) -> Text:
    return Text(confined_in_brief(view.status["sandbox"]) if view.has_run else "", QUIET)


def gauge_variants(view: ViewState) -> list[Text]:
    """The budget, from the longest wording to the shortest."""
    if not view.is_judged:
        return []
    until = Text(status_words.until(view.status["budget"]), QUIET)
    budgets = _budget_variants(view)
    return [*(spaced(budget, until) for budget in budgets), budgets[-1]]


def _budget_variants(view: ViewState) -> list[Text]:
    budget = view.status["budget"]
    if view.backlog:
        return [_backlog_gauges(budget, view.backlog.counts, bar_width) for bar_width in (20, 10, 0)]
    return [
        _gauges(budget, rounds_bar=12, other_bars=12),
        _gauges(budget, rounds_bar=10, other_bars=0),
        _gauges(budget, rounds_bar=0, other_bars=0),
    ]


def _project(view: ViewState) -> Text:
    return Text(one_line(view.project.name, NAME_LIMIT), "bold")


def _project_and_branch(view: ViewState) -> Text:
    name = _project(view)
    if not (view.backlog and view.backlog.record.branch):
        return name
    return Text.assemble(name, (" → ", QUIET), one_line(view.backlog.record.branch, NAME_LIMIT))


def _backlog_gauges(budget: BudgetStatus, counts: dict[str, int], bar_width: int) -> Text:
    """Each task has its own rounds, so those of the run matter only as they run out."""
    bar = progress_bar(counts["done"], counts["total"], bar_width, GOOD) if bar_width else Text()
    landed = clickable(spaced(bar, Text(f"{counts['done']}/{counts['total']} landed"), gap=" "), "tasks")
    has_rounds_to_spare = not _warning_style(budget["rounds"], budget["max_rounds"] or math.inf)
    limits = [limit for limit in Limits.from_columns(budget).shown if limit is not ROUNDS or not has_rounds_to_spare]
    return spaced(landed, clickable(spaced(*(_gauge(budget, limit, 0) for limit in limits)), "budget"))


def _run_state(view: ViewState) -> Text:
    status = view.status
    if not view.has_run:
        return Text("no run yet", QUIET)
    if view.engine_died:
        return state_label("error", "engine not running")
    if view.has_tasks_after_done:
        return state_label("idle", "new tasks wait")
    if status["stop_reason"]:
        return _ended_state(status)
    if view.is_earlier_run:
        return state_label("stopped", "unfinished")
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
    """The arguments are the widths of the bars."""
    limits = Limits.from_columns(budget).shown
    gauges = [_gauge(budget, limit, rounds_bar if limit is ROUNDS else other_bars) for limit in limits]
    return clickable(Text("  ").join(gauges), "budget")


def _gauge(budget: BudgetStatus, limit: Limit, bar_width: int) -> Text:
    most = Limits.from_columns(budget).get(limit)
    is_uncapped_cost = limit is COST and most is None
    has_label = limit in (ROUNDS, TOKENS) or (bar_width > 0 and not is_uncapped_cost)
    label = (f"{limit.word} " if has_label else "", QUIET)
    if most is None:
        return Text.assemble(label, _used_text(budget, limit))
    used = Spent.from_status(budget).against(limit)
    style = _warning_style(used, most)
    bar = progress_bar(used, most, bar_width, style or ACCENT) + " " if bar_width else Text()
    most_text = limit.format(most).removesuffix(".00")
    return Text.assemble(label, bar, (_used_text(budget, limit), style), (f"/{most_text}", QUIET))


def _used_text(budget: BudgetStatus, limit: Limit) -> str:
    if limit is COST and budget["cost_usd"] is None:
        return "cost unknown"
    if limit is TIME and budget["clock_running"]:
        return whole_minutes(budget["seconds"])
    return status_words.used(budget, limit)


def _warning_style(used: float, limit: float) -> str:
    if used >= limit:
        return BAD
    if used >= limit * NEARLY_SPENT:
        return "yellow"
    return ""

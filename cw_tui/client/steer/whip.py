"""The owner's own whip. It is queued for a running engine; else an engine starts for it, and continues the last run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from adapters.errors import Problem, UsageProblem
from cw_tui.client.agent_names import agent_names, require_agent
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.steer.control import continue_agent, queue_whip, require_tasks_in_hand
from cw_tui.client.steer.limits import own_limit_reached, shared_limit_reached
from cw_tui.core.guards import ROUNDS
from cw_tui.core.states.dispatch import IN_FLIGHT
from cw_tui.core.stops import Stop
from cw_tui.engine.request import AlreadyRunning, Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import get_run
from cw_tui.store.status import project_status

RunEngine = Callable[[Project, Request], int]
"""Runs an engine to its end, and returns its exit code."""
Print = Callable[[str], None]

_UNFINISHED = ("queued", *IN_FLIGHT)
_NOT_JUDGED = "With no run, nothing has judged its turn: `cw judge` does."


class WhipSender:
    def __init__(self, project: Project, request: Request) -> None:
        self._project = project
        self._status = status = project_status(project)
        self.has_run = status["mode"] not in (None, "errand")
        self.is_run_going = is_supervising(status)
        self.has_engine = self.has_run and status["engine"]["alive"]
        intent: Literal["revive", "errand"] = "revive" if self.has_run else "errand"
        self._request = replace(request, intent=intent, mode=None, with_whips=True)
        self._agents = agent_names(status)
        self.is_dry_run = False
        if not (self.is_run_going or status["mode"] == "backlog"):
            # A dry run that the settings ask for now holds, even if the run had none.
            loaded = settings_of_request(project, replace(self._request, intent="errand", rereads_settings=True))
            self.is_dry_run = loaded.is_dry_run
            if not self.has_run:
                self._agents = [agent.name for agent in loaded.agents]

    def recipients(self, name: str | None, *, everyone: bool) -> list[str]:
        if name:
            require_agent(name, self._agents)
            return [name]
        agents = require_tasks_in_hand(self._status) if self._status["mode"] == "backlog" else self._agents
        if len(agents) > 1 and not everyone:
            raise UsageProblem(f"There are several agents: {', '.join(agents)}. Choose with --name AGENT, or --all.")
        return agents

    def default_text(self) -> str:
        """A general request to continue, in the style that the settings give cw's own whips."""
        from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
        from cw_tui.core.plan.plan import Plan
        from cw_tui.core.whip import Briefing, compose
        from cw_tui.engine.round.whips import manner_of

        settings = settings_of_request(self._project, self._request).settings
        manner = replace(manner_of(settings.whip), include_context=False)
        return compose(Verdict(VerdictStatus.CONTINUE, "", 1), Facts(Plan()), 0, manner, Briefing())

    def send(self, text: str, agents: list[str], *, run_engine: RunEngine, say: Print, confirm: Print) -> int:
        """Returns the exit code, which is the run's if it continues here. Raises `Problem` for a whip that failed."""
        if self.has_run and not self.is_run_going and self._status["mode"] != "backlog":
            self._require_same_job()
            self._require_budget(agents)
        whips = queue_whip(self._project, text, agents)
        if not self.has_engine:
            with contextlib.suppress(AlreadyRunning):  # it has started meanwhile
                return self._deliver_now(whips, run_engine, say, confirm)
        has_ended = self.has_run and not is_supervising(project_status(self._project))
        if has_ended:
            for agent in agents:
                continue_agent(self._project, agent)
        for whip in whips:
            confirm(f"Queued for {whip['agent']} as {whip['id']}. It goes first at that agent's next stop.")
        return 0

    def _require_same_job(self) -> None:
        with Store(self._project) as store:
            source = get_run(store, self._status["run"] or 0)["source"]
        if self._request.config not in (None, source):
            raise UsageProblem(
                "A whip continues the last run, which has other settings. "
                "Leave --config out, or start that job with `cw run --config`."
            )

    def _require_budget(self, agents: list[str]) -> None:
        loaded = settings_of_request(self._project, self._request)
        shared = shared_limit_reached(self._status, loaded)
        has_flag = shared and shared.limit is ROUNDS and not self.has_engine
        remedy = "Add --max-rounds N." if has_flag else "Raise the limit with b in `cw status --watch`."
        for agent in agents:
            reached = shared or own_limit_reached(self._status, loaded, agent)
            if reached:
                message = f"The whip to {agent} was not sent. {reached.message} {remedy}"
                raise Problem(message, exit_code=reached.limit.stop.exit_code)

    def _deliver_now(self, whips: Sequence[ledger.Entry], run_engine: RunEngine, say: Print, confirm: Print) -> int:
        request = replace(self._request, resumes=[whip["agent"] for whip in whips])
        with Store(self._project) as store:
            try:
                exit_code = run_engine(self._project, request)
            except AlreadyRunning:
                raise
            except BaseException:
                _withdraw_unsent(store, whips)
                raise
            _withdraw_unsent(store, whips)
            whips = [ledger.get(store, whip["id"]) or whip for whip in whips]
        if exit_code == Stop.ABORTED.exit_code:
            return exit_code
        if self.has_run:
            _require_sent(whips, exit_code)
            return exit_code
        for whip in whips:
            if whip["status"] in _UNFINISHED:
                say(f"A run has begun, and takes over the whip to {whip['agent']}.")
            else:
                _require_success(whip)
                confirm(f"Delivered to {whip['agent']} through {whip['channel']}. {_NOT_JUDGED}")
        return 0


def _require_sent(whips: Sequence[ledger.Entry], exit_code: int) -> None:
    for whip in whips:
        if whip["status"] == "blocked" and whip["accepted_at"] is None:
            message = f"The run ended before the whip to {whip['agent']} could be sent."
            raise Problem(message, exit_code=exit_code or Stop.ERROR.exit_code)


def _require_success(whip: ledger.Entry) -> None:
    was_delivered = whip["status"] == "completed"
    if was_delivered and not whip["error"]:
        return
    cause = whip["error"] or "the run was stopped"
    stop = Stop.NEEDS_HUMAN if whip["error_kind"] == "needs-human" else Stop.ERROR
    outcome = "was delivered, but its turn failed" if was_delivered else "was not delivered"
    raise Problem(f"The whip to {whip['agent']} {outcome}: {cause}", exit_code=stop.exit_code)


def _withdraw_unsent(store: Store, whips: Sequence[ledger.Entry]) -> None:
    """The owner is told that they failed, so a later run must not send them."""
    if engine_lock(store.project).is_held():
        return
    for whip in whips:
        ledger.withdraw(store, whip["id"])

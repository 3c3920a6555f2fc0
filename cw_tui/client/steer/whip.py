"""The owner's own whip: queued for a run that is going, else delivered now by an engine that judges nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from adapters.errors import Problem, UsageProblem
from cw_tui.client.agent_names import agent_names, require_agent
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.steer.control import queue_whip, require_tasks_in_hand
from cw_tui.core.states.dispatch import IN_FLIGHT
from cw_tui.core.stops import Stop
from cw_tui.engine.request import AlreadyRunning, Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import project_status

RunEngine = Callable[[Project, Request], int]
"""Runs an engine to its end, and returns its exit code."""
Print = Callable[[str], None]

_UNFINISHED = ("queued", *IN_FLIGHT)


class WhipSender:
    def __init__(self, project: Project, request: Request) -> None:
        self._project = project
        self._request = replace(request, intent="errand", mode=None, with_whips=True, rereads_settings=True)
        status = project_status(project)
        self._status = status
        self.is_run_going = is_supervising(status)
        if self.is_run_going or status["mode"] == "backlog":
            self._agents = agent_names(status)
            self.is_dry_run = False
        else:
            loaded = settings_of_request(project, self._request)
            self._agents = [agent.name for agent in loaded.agents]
            self.is_dry_run = loaded.is_dry_run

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
        """Returns the exit code. Raises `Problem` for a whip that failed."""
        whips = queue_whip(self._project, text, agents)
        if not self.is_run_going:
            try:
                return self._deliver_now(whips, run_engine, say, confirm)
            except AlreadyRunning:
                pass  # a run has started meanwhile, and will find the whips
        for whip in whips:
            confirm(f"Queued for {whip['agent']} as {whip['id']}. It goes first at that agent's next stop.")
        return 0

    def _deliver_now(self, whips: Sequence[ledger.Entry], run_engine: RunEngine, say: Print, confirm: Print) -> int:
        with Store(self._project) as store:
            try:
                exit_code = run_engine(self._project, self._request)
            except AlreadyRunning:
                raise
            except BaseException:
                _withdraw_unsent(store, whips)
                raise
            _withdraw_unsent(store, whips)
            whips = [ledger.get(store, whip["id"]) or whip for whip in whips]
        if exit_code == Stop.ABORTED.exit_code:
            return exit_code
        for whip in whips:
            if whip["status"] in _UNFINISHED:
                say(f"A run has begun, and takes over the whip to {whip['agent']}.")
            else:
                _require_success(whip)
                confirm(f"Delivered to {whip['agent']} through {whip['channel']}; its turn has completed.")
        return 0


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

"""Deciding which agent works on an assignment, and handing the work from one to the next."""

from __future__ import annotations

import time
from typing import NamedTuple

from adapters.agents.contract import Observation
from cw_tui.core import hand_over
from cw_tui.core.masking.mask import Mask
from cw_tui.core.outages import IN_WORDS, MAY_PASS_SOON
from cw_tui.core.units import as_sentence
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.missed import missed_since
from cw_tui.engine.assignment.progress import Hold
from cw_tui.engine.assignment.reserve import OWN_AGENT, Outage, ReserveState
from cw_tui.engine.worker.dispatcher import SELF_RESUME_GRACE
from cw_tui.engine.worker.fallback.lineup import Member, lineup_of
from cw_tui.engine.worker.fallback.outages import Failure, Outages
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.waits import FOREVER

# Long enough to end a fallback's turn before the own agent continues in the same files.
SECONDS_TO_MAKE_WAY = 10
_MAY_RESUME = (
    "is still open, and may continue by itself at the reset, also if the run has ended by then. "
    "Close it to prevent that."
)
_A_DAY = 24 * 3600
_REMOVED = Member("a fallback", "")


class Choice(NamedTuple):
    member: Member
    wait: Hold | None = None
    """Set if nobody can work now. The member is then the first who can."""


class Reserve:
    def __init__(self, assignment: Assignment, steps: LedgerSteps, outages: Outages, mask: Mask) -> None:
        self._assignment = assignment
        self._steps = steps
        self._outages = outages
        self._mask = mask

    @property
    def on_duty(self) -> Member:
        members = (member for member in lineup_of(self._assignment) if member.key == self._state.on_duty)
        return next(members, _REMOVED)

    @property
    def has_lost_its_fallback(self) -> bool:
        """The owner has changed the settings since it took over."""
        return self.on_duty is _REMOVED

    @property
    def last_outage(self) -> Outage | None:
        """Of the agent on duty, until it has had a good turn."""
        return self._outages.of(self.on_duty.program)

    @property
    def awaits_a_reset(self) -> bool:
        outages = map(self._outage_of, lineup_of(self._assignment))
        return any(outage.cause == "limit" for outage in outages if outage)

    def keeps_mentions_waiting(self) -> bool:
        """A mention is for the conversation that its Room is bound to, and must not hold up the work meanwhile."""
        own = lineup_of(self._assignment)[0]
        return self._assignment.is_supervised and not self._can_work(own)

    @property
    def seconds_to_make_way(self) -> float:
        resumes_at = self._state.own_agent_resumes_at
        return resumes_at - SECONDS_TO_MAKE_WAY - time.time() if resumes_at else FOREVER

    def choose(self) -> Choice | None:
        """Who gets the next attempt. None if nobody can work, and waiting will not change that."""
        members = lineup_of(self._assignment)
        is_mention = self._steps.open is not None and self._steps.open["kind"] == "mention"
        if is_mention or self._assignment.kind == "errand" or self.seconds_to_make_way <= 0:
            return Choice(members[0])
        members.sort(key=lambda member: member.key == self._state.stalled)
        able = next(filter(self._can_work, members), None)
        return Choice(able) if able else self._first_to_be_back(members)

    def note(self, failure: Failure) -> None:
        """Of the agent on duty."""
        masked = failure._replace(detail=self._mask(failure.detail))
        self._outages.note(self.on_duty.program, masked, self._assignment.settings.guard)
        if self._state.on_duty == OWN_AGENT:
            self._state.own_agent_resumes_at = None

    def note_usage_limit(self, observation: Observation, stagger: float) -> None:
        until = observation.until
        running = self._steps.running
        began_at = running["accepted_at"] if running else None
        self.note(Failure("limit", observation.detail, began_at or 0, reset=until + stagger if until else None))
        # An open agent may say only a moment later that it will continue by itself, so any open one is taken to.
        is_open = observation.pid is not None or (observation.resumes_itself and observation.output is None)
        may_yet_resume = until is not None and time.time() < until + SELF_RESUME_GRACE
        if self._state.on_duty == OWN_AGENT and self._assignment.settings.join and is_open and may_yet_resume:
            self._state.own_agent_resumes_at = until

    def note_good_turn(self, began_at: float) -> None:
        """Another worker may have met a limit since it began."""
        if self.last_outage and self.last_outage.noted_at <= began_at:
            self._outages.forget(self.on_duty.program)
        if self._state.on_duty == OWN_AGENT:
            self._state.own_agent_resumes_at = None

    def give_up(self) -> str:
        """Returns why nobody can work. Whoever continues the run has seen that, so each agent gets a new try."""
        members = lineup_of(self._assignment)
        causes = self._causes(members)
        for member in members:
            self._outages.forget(member.program)
        return causes

    def hand_to(self, successor: Member) -> None:
        """The open dispatch is pending, and the agent on duty has not had this attempt."""
        predecessor = self.on_duty
        with self._assignment.store.transaction():
            self._announce(predecessor, successor)
            self._change_seats(predecessor, successor)
            self._assignment.save()
            self._show(successor)

    @property
    def _state(self) -> ReserveState:
        return self._assignment.progress.reserve

    def _can_work(self, member: Member) -> bool:
        return self._outage_of(member) is None

    def _outage_of(self, member: Member) -> Outage | None:
        """None once it is time to try it again."""
        outage = self._outages.of(member.program)
        return outage if outage and time.time() < outage.back_at else None

    def _first_to_be_back(self, members: list[Member]) -> Choice | None:
        outages = ((member, self._outages.of(member.program)) for member in members)
        waits = [(outage.retry_at, member, outage.cause) for member, outage in outages if outage and outage.retry_at]
        if not waits:
            return None
        until, member, cause = min(waits, key=lambda wait: wait[0])
        detail = f"No agent can work now. {self._causes(members)}"
        return Choice(member, Hold(until=until, is_usage_limit=cause not in MAY_PASS_SOON, detail=detail))

    def _causes(self, members: list[Member]) -> str:
        outages = ((member, self._outages.of(member.program)) for member in members)
        causes = [f"{member.name} {_in_words(outage)}: {outage.detail}" for member, outage in outages if outage]
        return " ".join(map(as_sentence, causes))

    def _change_seats(self, predecessor: Member, successor: Member) -> None:
        progress = self._assignment.progress
        state = self._state
        left = state.seat(state.on_duty)
        left.meters = progress.meters
        is_up_to_date = not state.note
        if is_up_to_date:
            left.left_in_round = progress.round
        state.note = self._note_for(successor, predecessor)
        state.on_duty = successor.key
        if successor.key == OWN_AGENT:
            state.own_agent_resumes_at = None
        progress.meters = state.seat(successor.key).meters
        progress.hold = None
        progress.failures = 0
        progress.hand_over = False

    def _announce(self, predecessor: Member, successor: Member) -> None:
        journal = self._assignment.journal
        outage = self._outage_of(predecessor)
        summary = f"{successor.name} takes over from {predecessor.name}, {self._why(predecessor, successor)}."
        self._state.record_change(self._assignment.progress.round, summary)
        journal.note("fallback", f"{summary} {outage.detail if outage else ''}", to=successor.name)
        if outage and outage.needs_owner and not outage.is_told:
            outage.is_told = True
            journal.notify_during_run(f"goes on with {successor.name}", f"{summary}\n{outage.detail}")
        if predecessor.key == OWN_AGENT and self._state.own_agent_resumes_at:
            journal.note("warning", f"{predecessor.name} {_MAY_RESUME}")

    def _why(self, predecessor: Member, successor: Member) -> str:
        outage = self._outage_of(predecessor)
        if predecessor is _REMOVED:
            return "which is no longer in the settings"
        if outage:
            return f"which {_in_words(outage)}"
        if successor.key == OWN_AGENT and self.seconds_to_make_way <= 0:
            return "since it may continue by itself in its own window when its limit resets"
        if predecessor.key == self._state.stalled:
            return "under which the task has stalled"
        return "since its wait is over"

    def _note_for(self, successor: Member, predecessor: Member) -> str:
        if self._assignment.progress.stall_note:  # it says it all
            return ""
        left_in_round = self._state.seat(successor.key).left_in_round
        missed = missed_since(left_in_round or 0, self._assignment, self._mask)
        if left_in_round is None:
            return hand_over.to_newcomer(predecessor.name, missed)
        return hand_over.to_returning_agent(predecessor.name, missed)

    def _show(self, successor: Member) -> None:
        own = lineup_of(self._assignment)[0]
        outage = self._outages.of(own.program)
        why = f"the task has stalled under {own.name}"
        if self._state.stalled != OWN_AGENT:
            why = f"{own.name} {_in_words(outage)}" if outage else f"{own.name} cannot work"
        self._assignment.update_overview(
            adapter=successor.fallback.settings.adapter if successor.fallback else own.name,
            fallback=why if successor.fallback else "",
            session=None,
            output=None,
            transcript=None,
        )


def _in_words(outage: Outage) -> str:
    words = IN_WORDS[outage.cause]
    if outage.reset is None:
        return words
    is_near = outage.reset - time.time() < _A_DAY
    return f"{words} until {time.strftime('%H:%M' if is_near else '%b %d %H:%M', time.localtime(outage.reset))}"

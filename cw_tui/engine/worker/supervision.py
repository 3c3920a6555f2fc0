"""The loop of one assignment, driven by its state table: watch the agent, judge, check the guards, book a whip."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable

from adapters.agents.contract import Observation, State
from cw_tui.core.endings import Ended, ending_after
from cw_tui.core.judging.verdict import Verdict
from cw_tui.core.states.activity import Activity
from cw_tui.core.states.assignment import AssignmentEffect, AssignmentEvent
from cw_tui.core.stops import Stop
from cw_tui.engine.round.round import RoundInput, answer_id
from cw_tui.engine.round.streaks import reset_streaks, streaks_of
from cw_tui.engine.worker.held_assignment import HeldAssignment
from cw_tui.engine.worker.waits import FOREVER
from cw_tui.store.ledger import Entry


class Supervision:
    """Each effect returns the event that it leads to."""

    def __init__(
        self, held: HeldAssignment, on_warnings: Callable[[list[str]], None], on_connected: Callable[[], None]
    ) -> None:
        self._held = held
        self._on_warnings = on_warnings
        self._on_connected = on_connected
        self._assignment = held.assignment
        self._steps = held.steps
        self._waits = held.waits
        self._observation = Observation(State.UNKNOWN)
        self._verdict: Verdict | None = None
        self._mention: Entry | None = None
        self._cooldown_ends = time.monotonic()
        self._cooling_down = Activity("waiting")
        self._effects: dict[AssignmentEffect, Callable[[], Awaitable[AssignmentEvent | None]]] = {
            "start": self._start,
            "watch": self._watch,
            "judge": self._judge,
            "check guards": self._check_guards,
            "book": self._book,
        }

    async def run(self) -> None:
        """Ends only by raising, as `Ended` does."""
        event: AssignmentEvent = "take"
        while True:
            for effect in self._assignment.advance(event):
                event = await self._effects[effect]() or event

    async def _start(self) -> AssignmentEvent:
        rounds = await self._held.rounds()
        warnings = await rounds.start()
        self._on_warnings([*rounds.workplace.warnings, *warnings])
        dispatcher = await self._held.dispatcher()
        self._on_connected()
        await rounds.take_start()
        is_before_first_round = not self._assignment.progress.trail.tree
        if is_before_first_round and await dispatcher.is_in_a_turn():
            await rounds.join_turn()
        return "started"

    async def _watch(self) -> AssignmentEvent:
        self._observation = await self._held.until_free()
        if self._assignment.progress.unjudged:
            cooldown = self._assignment.settings.guard.cooldown
            self._cooldown_ends = time.monotonic() + cooldown
            self._cooling_down = Activity("waiting", "Cooling down.", until=time.time() + cooldown)
        return "agent is free"

    async def _judge(self) -> AssignmentEvent:
        rounds = await self._held.rounds()
        dispatcher = await self._held.dispatcher()
        given = RoundInput(
            self._assignment.progress,
            self._observation,
            self._steps.latest,
            is_asking=self._observation.state is State.AWAITING_INPUT or dispatcher.has_declined,
            was_watched=self._assignment.kind == "poke" and dispatcher.has_seen_work,
        )
        async with self._held.changing_files:
            self._verdict = await rounds.judge(given)
        # The owner's word goes first, even before a verdict that would end the assignment.
        has_owners_whip = self._steps.first_queued("owner") is not None
        if not has_owners_whip or self._assignment.spending.limit_reached():
            self._end_if_final(self._verdict)
        return "judged"

    def _end_if_final(self, verdict: Verdict) -> None:
        assignment = self._assignment
        streaks = streaks_of(assignment.progress, assignment.settings.guard, assignment.kind)
        ending = ending_after(verdict, self._observation, streaks, has_questions=bool(assignment.overview.questions))
        if ending is None:
            return
        # Whoever continues has seen this ending, so the agent gets its full number of tries again.
        reset_streaks(assignment.progress)
        if ending.stop is Stop.BLOCKED:
            assignment.progress.old_answer = answer_id(self._observation)
        raise Ended(*ending)

    async def _check_guards(self) -> AssignmentEvent:
        has_waited = False
        self._waits.woken.clear()
        while (seconds := self._seconds_to_wait()) is not None:
            await self._waits.rest(seconds)
            has_waited = True
        is_being_rewound = self._held.changing_files.locked()
        return "waited" if has_waited or is_being_rewound else "guards allow"

    def _seconds_to_wait(self) -> float | None:
        """The guards, in their order. None if a dispatch may be booked now."""
        if self._waits.pause_holds():
            return FOREVER
        self._mention = self._steps.next_mention()
        if self._mention:
            return None
        ending = self._assignment.spending.limit_reached()
        if ending:
            raise Ended(*ending)
        return self._waits.seconds_outside_window() or self._seconds_of_cooldown()

    def _seconds_of_cooldown(self) -> float | None:
        seconds = self._cooldown_ends - time.monotonic()
        if seconds <= 0:
            return None
        self._waits.display.show(self._cooling_down)
        return seconds

    async def _book(self) -> None:
        """It never suspends, so the budget is still as the guards found it."""
        assert self._verdict
        rounds = await self._held.rounds()
        dispatcher = await self._held.dispatcher()
        queued = self._mention or self._steps.first_queued("owner")
        if queued:
            self._steps.book(queued)
        else:
            self._steps.book_whip(rounds.whip_kind, rounds.whip(self._verdict), self._verdict)
        dispatcher.expect(self._observation)

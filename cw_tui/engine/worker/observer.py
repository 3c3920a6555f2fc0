"""Looking at the agent: each look is masked, metered and shown."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil

from adapters.agents.contract import Agent, Dispatch, Observation, State
from adapters.process.identity import started_at
from adapters.text import plain
from cw_tui.config.secrets import Secrets
from cw_tui.core.hand_over import after_lost_conversation
from cw_tui.core.masking.mask import Mask
from cw_tui.core.states.activity import MID_TURN
from cw_tui.core.units import join_nonempty
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.reserve import OWN_AGENT
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.metering import book_usage
from cw_tui.engine.worker.waits import FOREVER
from cw_tui.store.ledger import Entry, wire_id

LINE_SHOWN = 480


class Observer:
    def __init__(
        self,
        assignment: Assignment,
        agent: Agent,
        steps: LedgerSteps,
        secrets: Secrets,
        cwd: Path,
        brief: Callable[[], str],
    ) -> None:
        self._assignment = assignment
        self._agent = agent
        self._steps = steps
        self._secrets = secrets
        self._cwd = cwd
        self._brief = brief
        self._situation: object = None
        self._was_in_a_turn = False
        self._since = time.monotonic()

    @property
    def unchanged_for(self) -> float:
        """Seconds since the agent's state, or the dispatch, last changed."""
        return time.monotonic() - self._since

    def left_of(self, limit: float) -> float:
        """0 is no limit."""
        return limit - self.unchanged_for if limit else FOREVER

    def restart_timer(self) -> None:
        self._since = time.monotonic()

    def dispatch_of(self, entry: Entry) -> Dispatch:
        text = join_nonempty("\n", self._hand_over_for(entry), entry["text"], f"[cw:{wire_id(entry)}]")
        return Dispatch(wire_id(entry), text, is_mention=entry["kind"] == "mention")

    async def look(self) -> Observation:
        steps = self._steps
        observation = await self._agent.observe(self.dispatch_of(steps.latest) if steps.latest else None)
        if observation.state is not State.WORKING:
            self._secrets.refresh(self._cwd)
        observation = masked_observation(observation, self._secrets)
        book_usage(self._assignment, observation.usage)
        if observation.seen and steps.open and not steps.running:
            steps.mark_delivered(self._agent.channel, seen=True)
        await self._notice_new_situation(observation)
        self._show(observation)
        return observation

    def _hand_over_for(self, entry: Entry) -> str:
        progress = self._assignment.progress
        notes = [after_lost_conversation()] if progress.hand_over else []
        if entry["kind"] != "mention":
            notes += filter(None, [progress.stall_note, progress.reserve.note])
        if not notes:
            return ""
        brief = self._brief()
        return join_nonempty("\n", *notes, "" if brief in entry["text"] else brief)

    async def _notice_new_situation(self, observation: Observation) -> None:
        latest = self._steps.latest
        situation = (observation.state, wire_id(latest) if latest else None, self._steps.open is None)
        if situation == self._situation:
            return
        self._situation = situation
        self.restart_timer()
        pane = await self._agent.pane()
        self._assignment.update_overview(pane=list(pane) if pane else None)
        if self._assignment.progress.reserve.on_duty == OWN_AGENT:  # a joined agent is not the owner meanwhile either
            self._assignment.update_overview(process=_identity_of(observation.pid))

    def _show(self, observation: Observation) -> None:
        # To the minute, or every line that a live agent writes would redraw the panel.
        active_at = observation.active_at // 60 * 60 + 60 if observation.active_at else None
        output = str(observation.output) if observation.output else self._assignment.overview.output
        is_in_a_turn = observation.state in MID_TURN
        self._assignment.update_overview(
            channel=self._agent.channel,
            session=self._agent.session,
            output=output,
            transcript=str(observation.transcript) if observation.transcript and is_in_a_turn else None,
            active_at=active_at,
            **(self._start_of_turn(observation) if is_in_a_turn else {}),
        )
        self._was_in_a_turn = is_in_a_turn

    def _start_of_turn(self, observation: Observation) -> dict[str, object]:
        """A turn that cw did not start is as old as cw's first sight of it."""
        entry = self._steps.running
        if entry and entry["accepted_at"]:
            return {"turn_started_at": entry["accepted_at"], "owners_turn": None}
        is_known = observation.turn is not None and observation.turn == self._assignment.overview.owners_turn
        if is_known or self._was_in_a_turn:
            return {}
        return {"turn_started_at": time.time(), "owners_turn": observation.turn}


def masked_observation(observation: Observation, mask: Mask) -> Observation:
    def message(text: str) -> str:
        return "\n".join(map(_without_middle, mask(plain(text)).splitlines()))

    is_question = observation.state in (State.AWAITING_APPROVAL, State.AWAITING_INPUT)
    return replace(
        observation,
        answer=mask(plain(observation.answer)),
        last_user_message=mask(plain(observation.last_user_message)),
        detail=mask(plain(observation.detail)) if is_question else message(observation.detail),
        denied=message(observation.denied),
        notice=message(observation.notice),
    )


def _without_middle(line: str) -> str:
    """A message ends with its cause or its remedy."""
    if len(line) <= LINE_SHOWN:
        return line
    half = LINE_SHOWN // 2
    return f"{line[:half]}…{line[-half:]}"


def _identity_of(pid: int | None) -> list[float] | None:
    try:
        return [pid, started_at(pid)] if pid else None
    except psutil.Error:
        return None

"""The rounds of `cw poke`, which has no plan and no check: it goes by the agent's word and by the tree."""

from __future__ import annotations

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.poke import judge_poke
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.plan import Plan
from cw_tui.core.states.dispatch import DispatchKind
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.checkpoints.snapshots import Snapshots
from cw_tui.engine.round.recording import Recorder
from cw_tui.engine.round.round import Findings, RoundInput, play_round, text_hash


class TreeEvidence:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints

    async def gather(self, given: RoundInput) -> Findings:
        earlier = given.progress.trail
        trail = earlier.model_copy()
        trail.tree = await self._checkpoints.snapshot()
        trail.outcome = text_hash(given.observation.answer)
        if trail.tree != earlier.tree:
            trail.stalled_rounds = 0
        elif given.progress.unjudged:
            is_same_answer = trail.outcome == earlier.outcome
            trail.stalled_rounds = earlier.stalled_rounds + 1 if is_same_answer else 1
        files = None
        if earlier.tree and given.progress.unjudged:
            files = sorted(await self._checkpoints.changes(earlier.tree, trail.tree))
        return Findings(Facts(Plan(), grade=Grade.CLAIMED), trail, plan_text="", diff="", files=files)

    async def changed_since(self, findings: Findings) -> tuple[str, ...]:
        return ()  # a poke's done is only the agent's word, and says nothing about the files


class PokeJudge:
    reads_markers_loosely = True

    def __init__(self, nudge: str | None) -> None:
        self._nudge = nudge

    def by_rule(self, facts: Facts) -> Verdict:
        return judge_poke(facts.declared, is_asking=False, text=self._nudge)

    async def judge(self, findings: Findings, given: RoundInput) -> Verdict:
        return judge_poke(findings.facts.declared, is_asking=given.is_asking, text=self._nudge)


class PokeRounds:
    whip_kind: DispatchKind = "poke"
    human = None

    def __init__(self, assignment: Assignment, workplace: Workplace, snapshots: Snapshots, mask: Mask) -> None:
        self.workplace = workplace
        self._assignment = assignment
        self._snapshots = snapshots
        self._evidence = TreeEvidence(snapshots.checkpoints)
        self._judge = PokeJudge(assignment.settings.poke.text)
        self._recorder = Recorder(assignment, mask)

    async def start(self) -> list[str]:
        return []

    async def take_start(self) -> None:
        await self._snapshots.take_start()

    async def join_turn(self) -> None:
        """There is no baseline to take."""

    async def back_up_edits(self) -> None:
        await self._snapshots.back_up_edits()

    async def has_changed_files(self) -> bool:
        return await self._snapshots.has_changed_files()

    async def judge(self, given: RoundInput) -> Verdict:
        await self._snapshots.before_round()
        result = await play_round(self._evidence, self._judge, given)
        verdict = result.verdict
        if verdict.status is not VerdictStatus.BLOCKED:  # there are no ticks to start that count again
            self._assignment.progress.blocked_rounds = 0
        with self._assignment.store.transaction():
            self._recorder.record(result.findings, verdict, given.observation)
            state = given.observation.state
            self._assignment.journal.note("poke-decision", verdict.reason, state=state, decision=verdict.status)
        await self._snapshots.after_round()
        return verdict

    def whip(self, verdict: Verdict) -> str:
        return verdict.instruction

    def brief(self) -> str:
        return "There is no written plan. Take up what the files and the version history show to be unfinished."

    def close(self) -> None:
        """It watches nothing."""

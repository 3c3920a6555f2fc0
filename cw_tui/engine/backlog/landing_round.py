"""A round that verifies a task's work on the branch, and lands it if the verdict is done."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from adapters.git.commits import Commit, draft_commit, log
from adapters.git.worktrees import diff_of_files
from cw_tui.core.backlog.failures import forgiven_tests
from cw_tui.core.backlog.task import Attempt, Doubts, Landing, Task
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.judging.doubts import DoubtKind
from cw_tui.core.judging.task_rules import keys_of, sort_doubts
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.states.task import IN_HAND
from cw_tui.core.stops import Stop
from cw_tui.core.units import join_nonempty
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.backlog import task_whips
from cw_tui.engine.backlog.checking import CheckingWorkspace
from cw_tui.engine.backlog.lander import Lander
from cw_tui.engine.backlog.merge_queue import Candidate, Work
from cw_tui.engine.backlog.task_evidence import TaskEvidence
from cw_tui.engine.backlog.task_judge import TaskJudge
from cw_tui.engine.round.evidence import PlanFindings
from cw_tui.engine.round.round import RoundInput, play_round
from cw_tui.store import ledger

_KEPT = 20


class Played(NamedTuple):
    verdict: Verdict
    work: Work
    """As the agent should find it."""
    findings: PlanFindings | None = None
    """None if nothing was verified."""


@dataclass(frozen=True)
class LandingRound:
    task: Task
    attempt: Attempt
    assignment: Assignment
    workspace: CheckingWorkspace
    evidence: TaskEvidence
    judge: TaskJudge
    lander: Lander
    display: ActivityDisplay

    async def play(self, given: RoundInput, work: Work, *, may_land: bool) -> Played:
        """Again and again, until the tree beneath the candidate has become the branch's. Raises `Ended`."""
        queue = self.lander.queue
        while self.task.state in IN_HAND:
            self._set_state(is_landing=may_land)
            self.display.show(Activity("verifying"))
            if may_land:
                candidate = await queue.enter(work, self.assignment.show_landing_place)
            else:
                candidate = await queue.on_tip(work)
            try:
                played = await self._play_on(candidate, given, work)
            finally:
                queue.leave(candidate)
            is_done = played is not None and played.verdict.status is VerdictStatus.DONE
            if played and (not is_done or self.task.state == "landed"):
                self._set_state(is_landing=False)
                return played
            may_land |= is_done
        raise Ended(Scope.ASSIGNMENT, Stop.STOPPED, "The task was withdrawn.")

    async def _play_on(self, candidate: Candidate, given: RoundInput, work: Work) -> Played | None:
        """None if a candidate ahead has failed."""
        if candidate.conflicts:
            self.attempt.conflict_paths = candidate.conflicts
            self.attempt.conflict_round = given.progress.round
            return Played(task_whips.resolve_conflict(candidate.conflicts), Work(candidate.base, candidate.commit))
        self.evidence.candidate = candidate
        result = await candidate.unless_base_fails(play_round(self.evidence, self.judge, given))
        if result is None:
            return None
        findings = result.findings
        verdict = self._after_owners_whip(result.verdict)
        if verdict.status is not VerdictStatus.DONE:
            self.lander.queue.leave(candidate)
        base = await candidate.base_on_the_branch()
        if base is None:
            return None
        self._note_doubts(findings)
        if verdict.status is VerdictStatus.DONE:
            await self._land(candidate, findings)
        elif findings.facts.failing and base.tree != work.base.tree:
            verdict = task_whips.on_a_newer_tip(verdict, await self._subjects_between(work.base, base))
        if findings.facts.failing and self.attempt.empty_folders:
            verdict = task_whips.without_empty_folders(verdict, self.attempt.empty_folders)
        standing = replace(findings, facts=self.judge.standing(findings.facts))
        return Played(verdict, await self._moved_to(base, candidate), standing)

    async def _land(self, candidate: Candidate, findings: PlanFindings) -> None:
        facts = findings.facts
        for_review = sort_doubts(facts.proof, self.attempt.accepted_keys).for_review
        landing = Landing(
            evidence=str(facts.grade),
            proofs=list(facts.proofs[:_KEPT]),
            still_failing=sorted(forgiven_tests(facts.checks))[:_KEPT],
            notes=[*facts.proof.notes, *facts.notes][:_KEPT] + self.assignment.progress.reserve.changes,
            summary=self.attempt.summary,
            review=for_review,
            review_diff=findings.diff if for_review else "",
            size=await self.lander.keeper.size_of(self.attempt, Work(candidate.base, candidate.commit)),
        )
        await self._note_changed_settings(candidate, landing)
        self.attempt.rounds = self.assignment.progress.round
        self.attempt.cost_usd = self.assignment.known_cost
        stored = self.lander.stored
        if candidate.is_empty and self.task.state in IN_HAND:
            stored.tasks.land(self.task, landing)
            stored.save()
        elif self.lander.queue.has(candidate):
            commands = [check.command for check in facts.checks]
            await self.lander.land(self.task, candidate, landing, commands, self.display)

    async def _note_changed_settings(self, candidate: Candidate, landing: Landing) -> None:
        """Once merged, they would be the next night's checks and limits."""
        top = self.lander.branch.top
        paths = [str(file.relative_to(top)) for file in self.lander.stored.settings_files if file.is_relative_to(top)]
        diff = await diff_of_files(top, candidate.base.tree, candidate.commit.tree, paths)
        if diff:
            landing.review.append("It changes cw's own settings")
            landing.review_diff = join_nonempty("\n", landing.review_diff, self.workspace.mask(diff))

    def _after_owners_whip(self, verdict: Verdict) -> Verdict:
        """Once the task has landed, it would be too late for one."""
        assignment = self.assignment
        has_whip = any(entry["kind"] == "owner" for entry in ledger.queued(assignment.store, assignment.worker))
        if verdict.status is VerdictStatus.DONE and has_whip and not assignment.spending.limit_reached():
            return Verdict(VerdictStatus.CONTINUE, "The owner's whip goes first.", 1)
        return verdict

    def _note_doubts(self, findings: PlanFindings) -> None:
        """No proof is made while a check fails, so those of an earlier round stay."""
        if findings.facts.failing:
            return
        proof = findings.facts.proof
        keys = [key for doubt in proof.doubts for key in keys_of(doubt)]
        paths = [self.workspace.from_top(path) for path in proof.paths]
        ignored = [doubt for doubt in proof.doubts if doubt.kind is DoubtKind.IGNORED]
        ignored_files = [self.workspace.from_top(path) for doubt in ignored for path in doubt.subjects]
        self.attempt.doubts = Doubts(proof.sentences(), findings.diff, keys, paths, ignored_files)

    def _set_state(self, *, is_landing: bool) -> None:
        stored = self.lander.stored
        if is_landing and self.task.state == "working":
            stored.tasks.advance(self.task, "finish")
        elif not is_landing and self.task.state == "landing":
            stored.tasks.advance(self.task, "send back")
        stored.save()

    async def _moved_to(self, base: Commit, candidate: Candidate) -> Work:
        """Onto the commit that its base has become."""
        if base == candidate.base or self.task.state == "landed":
            return Work(base, candidate.commit)
        return Work(base, await draft_commit(self.lander.branch.top, candidate.commit.tree, base.id))

    async def _subjects_between(self, old: Commit, new: Commit) -> list[str]:
        commits = await log(self.lander.branch.top, f"--max-count={_KEPT}", new.id, "--not", old.id)
        return [self.workspace.mask(commit.message.partition("\n")[0]) for commit in commits]

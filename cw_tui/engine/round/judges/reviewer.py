"""A second agent that holds the diff against the plan before done. It can only veto."""

from __future__ import annotations

import asyncio
import hashlib
import uuid
from dataclasses import replace

from adapters.git.checkpoints import CUT_NOTE, Checkpoints
from adapters.text import one_line, plain
from cw_tui.config.settings import ReviewerSettings
from cw_tui.core.judging.review_prompt import Opinion, read_opinion, review_prompt
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.core.masking.mask import Mask
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.units import counted
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.round.evidence import PlanFindings
from cw_tui.engine.round.judges.review_copy import review_copy
from cw_tui.engine.round.judges.review_turn import ReviewFailed, ReviewTurns
from cw_tui.engine.workspace.original import Original

DIFF_LIMIT = 1_000_000
JUDGE = "reviewer"
CONFIDENCE = 0.9


class Reviewer:
    def __init__(
        self,
        assignment: Assignment,
        settings: ReviewerSettings,
        workplace: Workplace,
        checkpoints: Checkpoints,
        display: ActivityDisplay,
        mask: Mask,
    ) -> None:
        self._assignment = assignment
        self._settings = settings
        self._workplace = workplace
        self._checkpoints = checkpoints
        self._display = display
        self._mask = mask
        self._turns = ReviewTurns(assignment, settings)
        self._name = f"The reviewer ({settings.adapter})"

    async def prepare(self) -> None:
        """Raises `Problem` if no review could be had."""
        await self._turns.prepare(self._workplace.cwd)

    async def review(self, findings: PlanFindings, done: Verdict) -> Verdict:
        """`done`, or what takes its place. The same work is not shown twice, so asking again cannot turn a veto."""
        record = self._assignment.progress.review
        diff = await self._diff(findings)
        work = _fingerprint(findings, diff)
        if record.overruled == work:
            return replace(done, reason=f"{done.reason} You overruled the reviewer.")
        if record.work != work:
            limit = self._assignment.spending.usage_limit_reached()
            if limit:  # the guard that follows this verdict ends the run
                reason = f"The checks pass, but the {limit.word} cap leaves nothing for the review."
                return Verdict(VerdictStatus.CONTINUE, reason, CONFIDENCE, judge=JUDGE)
            try:
                self._remember(work, await self._opinion_on(findings.plan_text, diff))
            except ReviewFailed as failure:
                return self._without_review(str(failure))
        if record.objection is None:
            return replace(done, reason=f"{done.reason} {self._name} has no objection.")
        return self._veto(record.objection)

    async def overrule(self, findings: PlanFindings) -> list[str]:
        """For `cw accept`: lets the present work pass, if an objection was left to the owner. Returns that one."""
        record = self._assignment.progress.review
        if not record.awaits_owner:
            return []
        record.overruled = _fingerprint(findings, await self._diff(findings))
        record.awaits_owner = False
        return [f"the work, against the reviewer's objection: {record.objection}"]

    async def _diff(self, findings: PlanFindings) -> str:
        """Without the files that the checks write anew in every run."""
        start = findings.baseline.start_tree
        now = findings.run.after
        changed = await self._checkpoints.changes(start, now)
        paths = sorted(changed.keys() - findings.run.rewritten)
        return await self._checkpoints.diff(start, now, paths, limit=DIFF_LIMIT) if paths else ""

    async def _opinion_on(self, plan_text: str, diff: str) -> Opinion:
        if diff.endswith(CUT_NOTE):
            raise ReviewFailed(f"the diff is over {DIFF_LIMIT // 1_000_000} MB, too long for it")
        self._display.show(Activity("verifying", f"{self._name} is reading the work."))
        plan_text = self._mask(plan_text)
        diff = self._mask(diff)
        try:
            answer = await self._ask_in_a_copy(plan_text, diff)
        except ReviewFailed as failure:
            if not failure.is_transient or self._assignment.spending.usage_limit_reached():
                raise
            await asyncio.sleep(self._assignment.settings.guard.backoff)
            answer = await self._ask_in_a_copy(plan_text, diff)
        answer = self._mask(plain(answer))
        opinion = read_opinion(answer)
        if opinion is None:
            raise ReviewFailed(f"its answer neither approves nor objects: {one_line(answer, 200) or '(empty)'}")
        return opinion

    async def _ask_in_a_copy(self, plan_text: str, diff: str) -> str:
        original = self._to_copy()
        diff_file = f"cw-review-{uuid.uuid4().hex[:8]}.diff"
        try:
            async with review_copy(original, self._assignment.state_dir / "review") as copy:
                (copy.cwd / diff_file).write_text(diff, encoding="utf-8", errors="replace")
                prompt = review_prompt(plan_text, diff, diff_file)
                return await self._turns.ask(prompt, copy.cwd, copy.area_from(self._workplace.area), copy.env)
        except OSError as error:
            raise ReviewFailed(str(error)) from error

    def _to_copy(self) -> Original:
        """A copy follows links, and a confined turn may have left one that leads to a hidden file."""
        workplace = self._workplace
        original = Original(workplace.cwd, commands=(), env=workplace.env)
        settings = self._assignment.sandbox
        if not settings.turns:
            return original
        from cw_tui.engine.sandbox.checks import CheckSandbox

        mounts = CheckSandbox(settings, self._assignment.store.project, workplace.area).mounts(workplace.env)
        return replace(original, is_hidden=mounts.hides)

    def _remember(self, work: str, opinion: Opinion) -> None:
        record = self._assignment.progress.review
        record.work = work
        record.objection = opinion.objection
        record.round = self._assignment.progress.round
        record.awaits_owner = False
        if opinion.objection:
            record.vetoes += 1
        self._assignment.save()

    def _veto(self, objection: str) -> Verdict:
        record = self._assignment.progress.review
        if self._assignment.progress.round > record.round:
            reason = f"{self._name} objects, and the agent has changed nothing since: {objection}"
        elif record.vetoes > self._settings.max_vetoes:
            reason = f"{self._name} has objected {counted(record.vetoes, 'time')}: {objection}"
        else:
            instruction = (
                f"A reviewer held your diff against the plan, and objects: {objection}\n"
                "Fix that. If the objection is wrong, change nothing and explain why: the owner will decide."
            )
            return Verdict(
                VerdictStatus.CONTINUE, f"{self._name} objects: {objection}", CONFIDENCE, instruction, judge=JUDGE
            )
        record.awaits_owner = True
        advice = "If the work is right, `cw accept` overrules the reviewer. If not, fix it or send a `cw whip`."
        return Verdict(VerdictStatus.NEEDS_HUMAN, reason, CONFIDENCE, judge=JUDGE, advice=advice)

    def _without_review(self, cause: str) -> Verdict:
        cause = self._mask(plain(cause)).rstrip(".")
        reason = f"The checks pass, but the review by {self._settings.adapter} failed: {cause}."
        advice = "`cw run` tries the review again. To do without it, remove judge.reviewer and run `cw accept`."
        return Verdict(VerdictStatus.NEEDS_HUMAN, reason, CONFIDENCE, judge=JUDGE, advice=advice)


def reviewer_for(
    assignment: Assignment, workplace: Workplace, checkpoints: Checkpoints, display: ActivityDisplay, mask: Mask
) -> Reviewer | None:
    """The human judge's done is not reviewed."""
    judge = assignment.settings.judge
    if judge.reviewer_table is None or judge.kind == "human":
        return None
    return Reviewer(assignment, judge.reviewer_table, workplace, checkpoints, display, mask)


def _fingerprint(findings: PlanFindings, diff: str) -> str:
    return hashlib.sha256(ascii([findings.plan_text, diff]).encode()).hexdigest()[:16]

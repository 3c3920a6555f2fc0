"""Which judge speaks about a plan, and when. Whoever it is, the evidence has the last word."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.errors import UsageProblem
from adapters.git.checkpoints import CUT_NOTE, Checkpoints
from adapters.process.commands import run
from cw_tui.config.model_key import model_wanted
from cw_tui.config.settings import AgentEntry
from cw_tui.core.judging.model_prompt import JUDGE_BRIEF, REVIEW_BRIEF, Background, evidence_json
from cw_tui.core.judging.rules import RulePolicy, judge_by_rule, with_stall_warning
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus, within_evidence
from cw_tui.core.masking.mask import Mask
from cw_tui.engine.round.evidence import PlanFindings
from cw_tui.engine.round.judges.model import ModelJudge, Spend
from cw_tui.engine.round.judges.reviewer import Reviewer
from cw_tui.engine.round.round import RoundInput
from cw_tui.store import history
from cw_tui.store.database import Store

SURE = 0.55
REVIEW_LIMIT = 300_000
GIT_SECONDS = 10
CHANGES_SHOWN = 50
VERDICTS_SHOWN = 6

AskHuman = Callable[[Facts, Verdict, str], Awaitable[Verdict]]


class JudgeChain:
    reads_markers_loosely = False

    def __init__(
        self,
        settings: AgentEntry,
        root: Path,
        checkpoints: Checkpoints,
        mask: Mask,
        spend: Spend,
        ask_human: AskHuman | None = None,
        reviewer: Reviewer | None = None,
    ) -> None:
        """Raises `Problem` if the judges' settings cannot work."""
        self._settings = settings.judge
        self._evidence_settings = settings.evidence
        self._checkpoints = checkpoints
        self._mask = mask
        self._ask_human = ask_human
        self._reviewer = reviewer
        rule = settings.judge.rule
        self._policy = RulePolicy(
            rule.trust_agent_done, rule.accept_verify_green_after_asks, settings.guard.max_stall_rounds
        )
        self.model: ModelJudge | None = None
        self.warnings: list[str] = []
        self._set_up_model(root, spend)

    def by_rule(self, facts: Facts) -> Verdict:
        return judge_by_rule(facts, self._policy)

    async def judge(self, findings: PlanFindings, given: RoundInput) -> Verdict:
        verdict = await self._first_verdict(findings, given)
        if verdict.status is VerdictStatus.DONE and verdict.judge != "human":
            verdict = await self._after_models_review(verdict, findings, given)
        if verdict.status is VerdictStatus.DONE and self._settings.kind != "human":
            verdict = await self._after_agents_review(verdict, findings)
        return with_stall_warning(verdict, findings.facts, self._policy)

    def _set_up_model(self, root: Path, spend: Spend) -> None:
        remedy = "Add a [judge.llm] table"
        wanted = model_wanted(self._settings)
        if wanted:
            model = ModelJudge(wanted, root, spend)
            if model.usable:
                self.model = model
                return
            self.warnings.append(self._mask(f"{wanted.api_key_env} is not set, so the rules judge without the model."))
            remedy = self._mask(f"Set {wanted.api_key_env}")
        if self._settings.review:
            raise UsageProblem(f"judge.review needs a model. {remedy}, or turn the review off.")

    async def _first_verdict(self, findings: PlanFindings, given: RoundInput) -> Verdict:
        facts = findings.facts
        kind = self._settings.kind
        rule = self.by_rule(facts)
        if kind == "human" and self._ask_human:
            decision = await self._ask_human(facts, rule, given.observation.answer)
            return within_evidence(decision, rule, facts, needs_no_command=True)
        wants_model = kind == "llm" or (kind == "chain" and rule.confidence < SURE)
        if self.model is None or not wants_model or facts.questions:
            return rule
        opinion = await self._ask_model(self.model, JUDGE_BRIEF, findings, given)
        is_less_sure = opinion.status is VerdictStatus.NEEDS_HUMAN and opinion.confidence < rule.confidence
        if kind == "llm" or not is_less_sure:
            return within_evidence(opinion, rule, facts, needs_no_command=self._policy.trust_agent_done)
        has_failed = not opinion.confidence
        return replace(rule, reason=f"{rule.reason} {opinion.reason}") if has_failed else rule

    async def _after_models_review(self, done: Verdict, findings: PlanFindings, given: RoundInput) -> Verdict:
        if not (self.model and self._settings.review):
            return done
        diff = await self._checkpoints.diff(findings.baseline.start_tree, findings.run.after, limit=REVIEW_LIMIT)
        if diff.endswith(CUT_NOTE):
            reason = f"The checks pass, but the diff is over {REVIEW_LIMIT // 1000} KB, too long for the review."
            return Verdict(VerdictStatus.NEEDS_HUMAN, reason, 0.9, judge="review")
        review = await self._ask_model(self.model, REVIEW_BRIEF, findings, given, diff)
        if review.status is VerdictStatus.DONE:
            return done
        return replace(review, judge="review", reason=f"The review withholds done. {review.reason}")

    async def _after_agents_review(self, done: Verdict, findings: PlanFindings) -> Verdict:
        if not self._settings.reviewer:
            return done
        if self._reviewer is None:
            return replace(done, reason=f"{done.reason} The reviewer was not asked: only a run asks it.")
        return await self._reviewer.review(findings, done)

    async def _ask_model(
        self, model: ModelJudge, brief: str, findings: PlanFindings, given: RoundInput, diff: str | None = None
    ) -> Verdict:
        background = Background(
            given.progress.round,
            given.observation.answer,
            given.observation.last_user_message,
            given.earlier_verdicts,
            await self._git_facts(findings) if self._evidence_settings.git else None,
            self._evidence_settings.include_verify_output,
        )
        verdict = await model.ask(brief, evidence_json(findings.facts, background, self._mask, diff))
        return replace(
            verdict,
            reason=self._mask(verdict.reason),
            instruction=self._mask(verdict.instruction),
            advice=self._mask(verdict.advice),
        )

    async def _git_facts(self, findings: PlanFindings) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        command = ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"]
        head = await run(command, cwd=self._checkpoints.root, timeout=GIT_SECONDS)
        if head.ok:
            facts |= zip(("head", "branch"), head.stdout.split(), strict=False)
        changes = await self._checkpoints.changes(findings.baseline.start_tree, findings.run.after)
        facts["changed_since_start"] = [f"{change} {path}" for path, change in changes.items()][:CHANGES_SHOWN]
        return facts


def earlier_verdicts(store: Store, run: int, key: str) -> list[str]:
    """For the model judge."""
    verdicts = [record["verdict"] for record in history.rounds(store, run, key, VERDICTS_SHOWN)]
    return [f"{verdict['status']}: {verdict['reason']}" for verdict in verdicts]

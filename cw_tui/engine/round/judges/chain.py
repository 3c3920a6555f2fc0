"""Which judge speaks, and when. Whoever it is, the evidence has the last word."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.agents.contract import Observation
from adapters.errors import UsageProblem
from adapters.git.checkpoints import CUT_NOTE, Checkpoints
from adapters.process.commands import run
from cw_tui.config.keys import model_wanted
from cw_tui.config.settings import AgentEntry
from cw_tui.core.judging.model_prompt import JUDGE_BRIEF, REVIEW_BRIEF, Background, case_file
from cw_tui.core.judging.rules import Policy, judge_by_rule, pressed
from cw_tui.core.judging.verdict import Facts, Status, Verdict, within_evidence
from cw_tui.core.masking.mask import Mask
from cw_tui.engine.round.evidence import Findings
from cw_tui.engine.round.judges.model import ModelJudge, Spend
from cw_tui.engine.round.judges.reviewer import Reviewer

SURE = 0.55
REVIEW_LIMIT = 300_000
GIT_SECONDS = 10

AskHuman = Callable[[Facts, Verdict, str], Awaitable[Verdict]]


class Bench:
    def __init__(
        self,
        settings: AgentEntry,
        root: Path,
        checkpoints: Checkpoints,
        redact: Mask,
        spend: Spend,
        ask_human: AskHuman | None,
        reviewer: Reviewer | None = None,
    ) -> None:
        self._reviewer = reviewer
        self._settings, self._checkpoints, self._redact, self._ask_human = settings, checkpoints, redact, ask_human
        judge = settings.judge
        self._policy = Policy(
            judge.rule.trust_agent_done, judge.rule.accept_verify_green_after_asks, settings.guard.max_stall_rounds
        )
        wanted = model_wanted(judge)
        model = ModelJudge(wanted, root, spend) if wanted else None
        self.model = model if model and model.usable else None
        self.warning = ""
        if model and not self.model:
            self.warning = redact(f"{model.settings.api_key_env} is not set, so the rules judge without the model.")
        if judge.review and not self.model:
            remedy = redact(f"Set {model.settings.api_key_env}") if model else "Add a [judge.llm] table"
            raise UsageProblem(f"judge.review needs a model. {remedy}, or turn the review off.")

    def by_rule(self, facts: Facts) -> Verdict:
        return judge_by_rule(facts, self._policy)

    async def judge(self, findings: Findings, observation: Observation, number: int, earlier: Sequence[str]) -> Verdict:
        facts, kind = findings.facts, self._settings.judge.kind
        verdict = rule = self.by_rule(facts)

        async def ask_model(model: ModelJudge, brief: str, diff: str | None = None) -> Verdict:
            git = await self._git_facts(findings) if self._settings.evidence.git else None
            show_output = self._settings.evidence.include_verify_output
            background = Background(
                number, observation.answer, observation.last_user_message, earlier, git, show_output
            )
            mask = self._redact
            said = await model.ask(brief, case_file(facts, background, mask, diff))
            return replace(said, reason=mask(said.reason), instruction=mask(said.instruction), advice=mask(said.advice))

        if kind == "human" and self._ask_human:
            said = await self._ask_human(facts, rule, observation.answer)
            verdict = within_evidence(said, rule, facts, needs_no_command=True)
        elif self.model and not facts.questions and (kind == "llm" or (kind == "chain" and rule.confidence < SURE)):
            said = await ask_model(self.model, JUDGE_BRIEF)
            if kind == "llm" or said.status is not Status.NEEDS_HUMAN or said.confidence >= rule.confidence:
                verdict = within_evidence(said, rule, facts, needs_no_command=self._policy.trust_agent_done)
            elif not said.confidence:
                verdict = replace(rule, reason=f"{rule.reason} {said.reason}")
        if verdict.status is Status.DONE and self.model and self._settings.judge.review and verdict.judge != "human":
            diff = await self._checkpoints.diff(
                findings.baseline.start_tree, findings.trail.tree or "", limit=REVIEW_LIMIT
            )
            if diff.endswith(CUT_NOTE):
                reason = f"The checks pass, but the diff is over {REVIEW_LIMIT // 1000} KB, too long for the review."
                return Verdict(Status.NEEDS_HUMAN, reason, 0.9, judge="review")
            review = await ask_model(self.model, REVIEW_BRIEF, diff)
            if review.status is not Status.DONE:
                verdict = replace(review, judge="review", reason=f"The review withholds done. {review.reason}")
        if verdict.status is Status.DONE and self._settings.judge.reviewer and kind != "human":
            verdict = await self._reviewed(findings, verdict)
        return pressed(verdict, facts, self._policy)

    async def _reviewed(self, findings: Findings, done: Verdict) -> Verdict:
        if self._reviewer is None:
            return replace(done, reason=f"{done.reason} The reviewer was not asked: only a run asks it.")
        return await self._reviewer.review(findings, done)

    async def _git_facts(self, findings: Findings) -> dict[str, Any]:
        changes = await self._checkpoints.changes(findings.baseline.start_tree, findings.trail.tree or "")
        head = await run(
            ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"], cwd=self._checkpoints.root, timeout=GIT_SECONDS
        )
        facts = dict(zip(("head", "branch"), head.stdout.split(), strict=False)) if head.ok else {}
        return facts | {"changed_since_start": [f"{how} {path}" for path, how in list(changes.items())[:50]]}

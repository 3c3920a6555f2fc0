"""The judges of a plan, with the rules that are particular to a task."""

from __future__ import annotations

from dataclasses import replace

from cw_tui.core.backlog.task import Attempt
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.markers import Declaration
from cw_tui.core.judging.task_rules import asking_only_once, sort_doubts
from cw_tui.core.judging.verdict import Facts, Verdict
from cw_tui.engine.round.evidence import PlanFindings
from cw_tui.engine.round.judges.chain import JudgeChain
from cw_tui.engine.round.round import RoundInput


class TaskJudge:
    reads_markers_loosely = False

    def __init__(self, chain: JudgeChain, attempt: Attempt) -> None:
        self._chain = chain
        self._attempt = attempt

    def standing(self, facts: Facts) -> Facts:
        """Without the doubts that do not hold up a landing."""
        return replace(facts, proof=sort_doubts(facts.proof, self._attempt.accepted_keys).standing)

    def by_rule(self, facts: Facts) -> Verdict:
        return self._chain.by_rule(self.standing(facts))

    async def judge(self, findings: PlanFindings, given: RoundInput) -> Verdict:
        facts = self.standing(findings.facts)
        if self._attempt.is_sent_to_landing(given.progress.round):  # the owner has the last word, but not over a check
            return self._chain.by_rule(replace(facts, declared=Declaration("done"), least_grade=Grade.CLAIMED))
        verdict = await self._chain.judge(replace(findings, facts=facts), given)
        return asking_only_once(verdict, facts)

"""The owner's accept. It covers no more than the owner saw, or is shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from cw_tui.core.judging.doubts import DoubtKind
from cw_tui.core.judging.verdict import ONLY_CLAIMED
from cw_tui.core.plan.contract import Contract, as_agreed, lost_terms
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.units import shortened
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.round.changed_checks import changed_checks
from cw_tui.engine.round.evidence import PlanEvidence, PlanFindings
from cw_tui.engine.round.judges.reviewer import Reviewer
from cw_tui.engine.round.recording import Recorder

_VERBS = {"A": "added", "M": "changed", "D": "deleted"}


@dataclass(frozen=True)
class Changes:
    """In sentences, and as a diff."""

    items: Sequence[str]
    diff: str

    def receipt(self, worker: str) -> str:
        if not self.items:
            return f"{worker} had changed nothing that needed your word."
        lines = [f"Accepted for {worker}:", *(f"- {item}" for item in self.items)]
        if self.diff:
            lines += ["", self.diff.rstrip("\n"), ""]
        return "\n".join(lines)


@dataclass(frozen=True)
class Acceptance:
    assignment: Assignment
    evidence: PlanEvidence
    checkpoints: Checkpoints
    recorder: Recorder
    reviewer: Reviewer | None

    async def accept_all(self, findings: PlanFindings) -> Changes:
        items = [*findings.facts.questions, *await self._unasked_changes(findings), *_tasks_set_aside(findings)]
        if self.reviewer:
            items += await self.reviewer.overrule(findings)
        baseline = await self.evidence.measurer.with_checks_of(findings.baseline, findings.run)
        contract = findings.trail.owners_terms(parse_plan(findings.plan_text))
        return self._record(items, findings, baseline.with_contract(contract))

    async def accept_as_shown(self, findings: PlanFindings, shown: Changes) -> Changes:
        if not _is_as_shown(findings, shown):
            self.recorder.update_questions(findings)
            raise Problem("The changes are no longer those that were shown, so nothing is accepted. Look again.")
        baseline = findings.baseline
        if findings.facts.proof.doubts:
            baseline = await self.evidence.measurer.with_checks_of(baseline, findings.run)
        return self._record(findings.facts.questions, findings, baseline.with_contract(_contract_as_shown(findings)))

    async def _unasked_changes(self, findings: PlanFindings) -> list[str]:
        """No proof is made while a command fails, so the owner has not heard of these."""
        changed = await changed_checks(self.checkpoints, findings.baseline, findings.run.after)
        unasked = sorted(changed.keys() - set(findings.facts.proof.paths))
        return [f"{path} was {_VERBS[changed[path]]}" for path in unasked]

    def _record(self, items: Sequence[str], findings: PlanFindings, baseline: Baseline) -> Changes:
        update: dict[str, object] = {"standards": self.evidence.standards}
        if ONLY_CLAIMED in findings.facts.questions:
            plan = as_agreed(baseline.contract, parse_plan(findings.plan_text))
            update["finished_plan"] = Contract.of(plan).fingerprint
        assignment = self.assignment
        with assignment.store.transaction():
            assignment.set_baseline(baseline.model_copy(update=update), "The owner accepted the present state")
            assignment.progress.trail.doubts = []
            assignment.progress.has_told_owner = False
            self.recorder.record_accepted(items)
            assignment.update_overview(questions=[])
        return Changes(list(items), findings.diff)


def _is_as_shown(findings: PlanFindings, shown: Changes) -> bool:
    """An error of the proof's copy may quote a time, so there the diff decides."""
    facts = findings.facts
    sentences = {*facts.weakened_settings, *facts.proof.sentences()} - {*facts.proof.sentences(DoubtKind.NO_PROOF)}
    return bool(facts.questions) and findings.diff == shown.diff and sentences <= set(shown.items)


def _tasks_set_aside(findings: PlanFindings) -> list[str]:
    tasks = (task for task in findings.facts.plan.tasks if task.set_aside)
    return [f'The task "{shortened(task.text, 160)}" counts as finished' for task in tasks]


def _contract_as_shown(findings: PlanFindings) -> Contract:
    """The owner has seen only the questions, and not the tasks that the agent has set aside."""
    contract = findings.baseline.contract
    if not findings.facts.weakened_plan:
        return contract
    plan = parse_plan(findings.plan_text)
    if _tasks_set_aside(findings):
        return contract - lost_terms(contract, plan)
    return findings.trail.owners_terms(plan)

"""What an accept covers: no more than the owner saw, or is shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cw_tui.core.judging.doubts import Kind
from cw_tui.core.judging.verdict import ONLY_CLAIMED
from cw_tui.core.plan.contract import Contract, as_agreed, lost_terms
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.units import shortened
from cw_tui.engine.round.evidence import Findings

_VERBS = {"A": "added", "M": "changed", "D": "deleted"}


@dataclass(frozen=True)
class Changes:
    """In sentences, and as a diff."""

    items: Sequence[str]
    diff: str


def is_as_shown(findings: Findings, shown: Changes) -> bool:
    """A fault of the proof's copy may quote a time, so there the diff decides."""
    facts = findings.facts
    sentences = {*facts.weakened_settings, *facts.proof.sentences()} - {*facts.proof.sentences(Kind.NO_PROOF)}
    return bool(facts.questions) and findings.diff == shown.diff and sentences <= set(shown.items)


def unasked_changes(changed_checks: Mapping[str, str], findings: Findings) -> list[str]:
    """No proof is made while a command fails, so the owner has not heard of these."""
    asked = findings.facts.proof.paths
    return [f"{path} was {_VERBS[how]}" for path, how in sorted(changed_checks.items()) if path not in asked]


def tasks_set_aside(findings: Findings) -> list[str]:
    tasks = (task for task in findings.facts.plan.tasks if task.set_aside)
    return [f'The task "{shortened(task.text, 160)}" counts as finished' for task in tasks]


def accepted_terms(findings: Findings, *, is_all: bool) -> dict[str, object]:
    """The baseline's fields about the plan. Without `is_all`, the owner has seen only the questions."""
    facts, contract = findings.facts, findings.baseline.contract
    plan = parse_plan(findings.plan_text)
    if is_all or (facts.weakened_plan and not tasks_set_aside(findings)):
        contract = findings.trail.owners_terms(plan)
    elif facts.weakened_plan:
        contract -= lost_terms(contract, plan)
    if ONLY_CLAIMED not in facts.questions:
        return {"contract": contract}
    return {"contract": contract, "finished_plan": Contract.of(as_agreed(contract, plan)).fingerprint}


def receipt(agent: str, taken: Changes) -> str:
    if not taken.items:
        return f"{agent} had changed nothing that needed your word."
    lines = [f"Accepted for {agent}:", *(f"- {item}" for item in taken.items)]
    return "\n".join([*lines, "", taken.diff.rstrip("\n"), ""] if taken.diff else lines)

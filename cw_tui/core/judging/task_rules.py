"""Where the verdict on a task of a backlog differs from that on a plan."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from cw_tui.core.judging.doubts import Doubt, DoubtKind, Proof
from cw_tui.core.judging.verdict import SELF_CHECK, Facts, Verdict, VerdictStatus

NEVER_DECLARED = "The agent has stopped twice without declaring the task done, and no check shows that it is."


class SortedDoubts(NamedTuple):
    standing: Proof
    for_review: list[str]
    """New behaviour in an old test. It holds up the merge, and not the landing."""


def keys_of(doubt: Doubt) -> list[str]:
    """What an accept covers."""
    return doubt.asks or [f"{doubt.kind}: {subject}" for subject in doubt.subjects or doubt.paths or [""]]


def sort_doubts(proof: Proof, accepted_keys: Collection[str]) -> SortedDoubts:
    doubts = [doubt for doubt in proof.doubts if not _is_accepted(doubt, accepted_keys)]
    standing = tuple(doubt for doubt in doubts if doubt.kind is not DoubtKind.NEW_BEHAVIOUR)
    for_review = [doubt.sentence for doubt in doubts if doubt not in standing]
    return SortedDoubts(replace(proof, doubts=standing), for_review)


def _is_accepted(doubt: Doubt, accepted_keys: Collection[str]) -> bool:
    """A commit that needs an ignored file is red, whoever approves it."""
    return doubt.kind is not DoubtKind.IGNORED and set(keys_of(doubt)).issubset(accepted_keys)


def asking_only_once(verdict: Verdict, facts: Facts) -> Verdict:
    """An agent that leaves all green and declares nothing is asked once. After that the owner decides."""
    is_silent = facts.declared is None and not facts.has_work_left and not facts.proof.doubts
    if not (is_silent and verdict.status is VerdictStatus.CONTINUE and verdict.judge == "rule"):
        return verdict
    if facts.self_checks:
        return Verdict(VerdictStatus.NEEDS_HUMAN, NEVER_DECLARED, 0.9)
    return replace(verdict, asks=(*verdict.asks, SELF_CHECK))

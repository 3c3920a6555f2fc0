"""The one round: gather the evidence, read the agent's answer, and judge.

A run, a poke and a dry run all play it. It stores and sends nothing, so that is all that a dry run has to leave out.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

from adapters.agents.contract import Observation
from cw_tui.core.checks.results.changes import ChangedTests
from cw_tui.core.judging.markers import Declaration, declaration
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.assignment.progress import Progress, Trail
from cw_tui.engine.round.inheritance import Predecessor
from cw_tui.store.ledger import Entry

# How often a round is judged anew because files changed meanwhile.
MOST_JUDGEMENTS = 3


@dataclass(frozen=True)
class RoundInput:
    """All that a round is given. It changes none of it."""

    progress: Progress
    observation: Observation
    latest: Entry | None = None
    """The last dispatch to this conversation."""
    baseline: Baseline | None = None
    """Without one, the present state becomes the baseline."""
    predecessor: Predecessor | None = None
    earlier_verdicts: Sequence[str] = ()
    is_asking: bool = False
    """The agent waits for its owner."""
    was_watched: bool = False
    """cw has seen the agent work on this answer, which is enough for a poke to take it as its own."""


@dataclass(frozen=True)
class Findings:
    facts: Facts
    trail: Trail
    plan_text: str
    diff: str
    """The changes behind `facts.questions`."""
    files: Sequence[str] | None = field(default=None, kw_only=True)
    """Those that the turn has changed. None without a turn, or where that is not known."""
    tests: ChangedTests | None = field(default=None, kw_only=True)


FindingsT = TypeVar("FindingsT", bound=Findings)


class Evidence(Protocol[FindingsT]):
    async def gather(self, given: RoundInput) -> FindingsT: ...

    async def changed_since(self, findings: FindingsT) -> tuple[str, ...]:
        """The files that are no longer as they were found."""


JudgedT = TypeVar("JudgedT", bound=Findings, contravariant=True)


class Judge(Protocol[JudgedT]):
    reads_markers_loosely: bool

    def by_rule(self, facts: Facts) -> Verdict: ...

    async def judge(self, findings: JudgedT, given: RoundInput) -> Verdict: ...


@dataclass(frozen=True)
class RoundResult(Generic[FindingsT]):
    findings: FindingsT
    verdict: Verdict


async def play_round(
    evidence: Evidence[FindingsT],
    judge: Judge[FindingsT],
    given: RoundInput,
    before_verdict: Callable[[FindingsT], None] | None = None,
) -> RoundResult[FindingsT]:
    """A judge or a proof may take long, so done stands only if the files are still as they were found."""
    for _ in range(MOST_JUDGEMENTS):
        findings = await evidence.gather(given)
        has_tasks = bool(findings.facts.plan.tasks)
        declared = declared_in(given, findings.plan_text, has_tasks=has_tasks, loose=judge.reads_markers_loosely)
        findings = replace(findings, facts=replace(findings.facts, declared=declared))
        if before_verdict:
            before_verdict(findings)
        verdict = await judge.judge(findings, given)
        changed = await evidence.changed_since(findings) if verdict.status is VerdictStatus.DONE else ()
        if not changed:
            return RoundResult(findings, verdict)
    return RoundResult(findings, judge.by_rule(replace(findings.facts, moving=changed)))


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def answer_id(observation: Observation) -> str:
    return text_hash(f"{observation.turn}\n{observation.answer}")


def declared_in(
    given: RoundInput, plan_text: str, *, has_tasks: bool = False, loose: bool = False
) -> Declaration | None:
    """A Room's text decides nothing. Nor does an answer to an earlier job, unless the plan's tasks can bear it out."""
    latest = given.latest
    observation = given.observation
    answers_a_mention = latest is not None and latest["kind"] == "mention"
    was_used_before = not given.progress.unjudged and given.progress.old_answer == answer_id(observation)
    if answers_a_mention or was_used_before:
        return None
    prompt = latest["text"] if latest else ""
    declared = declaration(observation.answer, [prompt, plan_text], loose=loose)
    is_about_this_job = latest is not None or observation.reported or given.was_watched
    can_be_checked = declared is not None and declared.kind == "done" and has_tasks
    return declared if is_about_this_job or can_be_checked else None

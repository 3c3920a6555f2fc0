"""Keeping each round: its verdict, its evidence and its checkpoint."""

from __future__ import annotations

import time
from collections.abc import Sequence

from adapters.agents.contract import Observation
from adapters.text import one_line
from cw_tui.core.checks.results.counts import passed_and_total
from cw_tui.core.judging.doubts import DoubtKind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.core.masking.mask import Mask
from cw_tui.core.units import cut_middle, shortened
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.progress import Accepted
from cw_tui.engine.round.round import Findings, text_hash
from cw_tui.engine.round.streaks import count_round
from cw_tui.store import history
from cw_tui.store.history import CheckRecord, Round, Tasks, TestCounts, VerdictRecord
from cw_tui.store.status import Trend

OUTPUT_KEPT = 4000
OUTPUT_IN_JOURNAL = 1000
ANSWER_EXCERPT = 600
WHOLE_ANSWER = 200_000
LIST_KEPT = 20
NAME_LIMIT = 300


class Recorder:
    def __init__(self, assignment: Assignment, mask: Mask) -> None:
        self._assignment = assignment
        self._store = assignment.store
        self._mask = mask

    def record(self, findings: Findings, verdict: Verdict, observation: Observation) -> None:
        assignment = self._assignment
        count_round(assignment.progress, findings, verdict, observation)
        with self._store.transaction():
            record = self._save_round(findings, verdict, observation)
            assignment.save()
            self._show(findings, record, verdict=record["verdict"])
            if findings.facts.checks:
                self._note_evidence(findings, record)
            details = {"round": record["number"], "tasks": record["tasks"], "evidence": record["evidence"]}
            assignment.journal.note(
                "verdict", verdict.reason, assignment=assignment.key, **details, **record["verdict"]
            )

    def preview(self, findings: Findings, verdict: Verdict, observation: Observation) -> None:
        """Stores the round for the owner to see, without counting it as judged."""
        with self._store.transaction():
            record = self._save_round(findings, verdict, observation)
            self._show(findings, record)

    def update_questions(self, findings: Findings) -> None:
        """Of the latest round, without judging it again."""
        assignment = self._assignment
        questions = _questions(findings.facts)
        with self._store.transaction():
            record = history.last_round(self._store, assignment.run, assignment.key)
            if record:
                record["weakened"] = questions
                record["diff"] = findings.diff
                history.save_round(self._store, assignment.run, assignment.key, record)
            assignment.update_overview(questions=questions)

    def record_accepted(self, items: Sequence[str]) -> None:
        assignment = self._assignment
        with self._store.transaction():
            for item in map(self._mask, items):
                accepted = Accepted(at=time.time(), round=assignment.progress.round, what=item)
                assignment.progress.accepted.append(accepted)
                assignment.journal.note("guard", f"The owner accepted: {item}")
            assignment.save()

    def _save_round(self, findings: Findings, verdict: Verdict, observation: Observation) -> Round:
        assignment = self._assignment
        facts = findings.facts
        earlier = history.get_round(self._store, assignment.run, assignment.key, assignment.progress.round)
        base, tree = self._trees_of(findings, earlier)
        record: Round = {
            "number": assignment.progress.round,
            "at": time.time(),
            "verdict": self._verdict_record(verdict),
            "tasks": tasks_record(facts),
            "open_tasks": [shortened(task, 200) for task in facts.plan.open_tasks[:LIST_KEPT]],
            "verify": [check_record(check) for check in facts.checks],
            "base": base,
            "tree": tree,
            "answer": self._kept_part_of(observation.answer, verdict),
            "answer_hash": text_hash(observation.answer),
            "whip": None,
            "gist": "",
            "weakened": _questions(facts),
            "review": facts.proof.sentences(DoubtKind.NEW_BEHAVIOUR),
            "evidence": str(facts.grade) if facts.grade else None,
            "proofs": list(facts.proofs[:LIST_KEPT]),
            "diff": findings.diff,
            "notes": [*facts.proof.notes, *facts.notes][:LIST_KEPT],
        }
        self._add_changes(record, findings, earlier)
        history.save_round(self._store, assignment.run, assignment.key, record)
        return record

    def _add_changes(self, record: Round, findings: Findings, earlier: Round | None) -> None:
        if earlier and "files" in earlier:
            record["files"] = earlier["files"]
            record["file_count"] = earlier["file_count"]
        elif findings.files is not None:
            record["files"] = self._first_of(findings.files)
            record["file_count"] = len(findings.files)
        if findings.tests and record["number"] > 0:
            record["fixed"] = self._first_of(findings.tests.fixed)
            record["broken"] = self._first_of(findings.tests.broken)

    def _first_of(self, names: Sequence[str]) -> list[str]:
        return [one_line(self._mask(name), NAME_LIMIT) for name in names[:LIST_KEPT]]

    def _show(self, findings: Findings, record: Round, **more: object) -> None:
        trends = _trends(findings, record)
        self._assignment.update_overview(
            verify=trends, questions=record["weakened"], evidence=record["evidence"], **more
        )

    def _trees_of(self, findings: Findings, earlier: Round | None) -> tuple[str | None, str | None]:
        """A round that is judged again keeps its first checkpoint."""
        progress = self._assignment.progress
        if earlier:
            return earlier["base"], earlier["tree"]
        if progress.round == 0 and progress.start:
            return progress.base, progress.start
        return progress.base, findings.trail.tree

    def _verdict_record(self, verdict: Verdict) -> VerdictRecord:
        return {
            "status": str(verdict.status),
            "reason": self._mask(verdict.reason),
            "confidence": verdict.confidence,
            "judge": verdict.judge,
        }

    def _kept_part_of(self, answer: str, verdict: Verdict) -> str:
        is_question = verdict.status is VerdictStatus.BLOCKED
        if is_question or self._assignment.settings.journal.store_answers:
            return cut_middle(answer, WHOLE_ANSWER)
        if len(answer) > ANSWER_EXCERPT:
            return f"…{answer[-ANSWER_EXCERPT:]}"
        return answer

    def _note_evidence(self, findings: Findings, record: Round) -> None:
        summary = "; ".join(map(_outcome_in_words, findings.facts.checks))
        results = [{**check, "output": check["output"][-OUTPUT_IN_JOURNAL:]} for check in record["verify"]]
        self._assignment.journal.note(
            "evidence", summary, round=record["number"], verify=results, tree=findings.trail.tree
        )


def check_record(check: CheckResult) -> CheckRecord:
    record: CheckRecord = {
        "command": check.command,
        "passed": check.passed,
        "exit_code": check.exit_code,
        "timed_out": check.exit_code is None,
        "seconds": round(check.seconds, 3),
        "cached": check.cached,
        "outcome": check.outcome,
        "output": check.output[-OUTPUT_KEPT:],
    }
    counts = passed_and_total(check)
    if counts:
        passed, total = counts
        record["tests"] = TestCounts(passed=passed, total=total)
    return record


def _trends(findings: Findings, record: Round) -> list[Trend]:
    trends = {command: Trend(command=command, history=passes) for command, passes in findings.trail.history.items()}
    for check in record["verify"]:
        if "tests" in check and check["command"] in trends:
            trends[check["command"]]["tests"] = check["tests"]
    return list(trends.values())


def tasks_record(facts: Facts) -> Tasks:
    return {"done": facts.plan.ticked, "total": len(facts.plan.tasks)}


def _questions(facts: Facts) -> list[str]:
    return list(facts.questions[:LIST_KEPT])


def _outcome_in_words(check: CheckResult) -> str:
    suffix = " (cached)" if check.cached else ""
    return f"`{check.command}` {check.outcome}{suffix}"

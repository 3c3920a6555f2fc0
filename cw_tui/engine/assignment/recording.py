"""Keeping each round: its verdict, its evidence and its checkpoint."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Sequence

from adapters.agents.contract import Observation
from cw_tui.core.judging.doubts import Kind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.verdict import Facts, Status, Verdict
from cw_tui.core.units import shortened
from cw_tui.core.whip import cut_middle
from cw_tui.engine.assignment.progress import Accepted, Trail
from cw_tui.engine.checkpoints.retention import KEPT_CHECKPOINTS, Retention, owners_checkout
from cw_tui.engine.worker.post import Post
from cw_tui.engine.workspace.workplace import checkpoints_for
from cw_tui.store import history
from cw_tui.store.history import CheckRecord, Round, Tasks, VerdictRecord

OUTPUT_KEPT = 4000
EXCERPT, WHOLE_ANSWER = 600, 200_000
LIST_KEPT = 20


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def check_record(check: CheckResult) -> CheckRecord:
    return {
        "command": check.command,
        "passed": check.passed,
        "exit_code": check.exit_code,
        "timed_out": check.exit_code is None,
        "seconds": round(check.seconds, 3),
        "cached": check.cached,
        "outcome": check.outcome,
        "output": check.output[-OUTPUT_KEPT:],
    }


class Recorder:
    def __init__(self, post: Post) -> None:
        self._post, self._store, self._run = post, post.shared.store, post.shared.run
        post.progress.logs = logs = sorted(
            {*post.progress.logs, *(log for log in post.shared.log_paths if log.startswith(str(post.cwd)))}
        )
        self.checkpoints = checkpoints_for(post.shared.project, post.name, post.cwd, post.shared.own_paths + logs)
        self._retention = Retention(self._store, post.name, self.checkpoints)

    def is_old(self, observation: Observation) -> bool:
        progress = self._post.progress
        return not progress.unjudged and progress.old_answer == self.identity(observation)

    @staticmethod
    def identity(observation: Observation) -> str:
        return text_hash(f"{observation.turn}\n{observation.answer}")

    def record(self, verdict: Verdict, observation: Observation, trail: Trail, facts: Facts, diff: str = "") -> None:
        post, progress = self._post, self._post.progress
        self._count_blocked_rounds(verdict, facts)
        if progress.unjudged:
            progress.denied_rounds = progress.denied_rounds + 1 if observation.denied else 0
        progress.trail, progress.unjudged = trail, False
        with self._store.transaction():
            record = self.show(verdict, observation, trail, facts, diff)
            post.save()
            if facts.checks:
                told = [f"`{c.command}` {c.outcome}{' (cached)' if c.cached else ''}" for c in facts.checks]
                results = [{**check, "output": check["output"][-1000:]} for check in record["verify"]]
                post.note("evidence", "; ".join(told), round=progress.round, verify=results, tree=trail.tree)
            post.note(
                "verdict",
                verdict.reason,
                round=progress.round,
                tasks=record["tasks"],
                evidence=record["evidence"],
                **record["verdict"],
            )
            post.show(verdict=record["verdict"])

    def _count_blocked_rounds(self, verdict: Verdict, facts: Facts) -> None:
        """A new tick starts the count again. A poke has no ticks, so there any other verdict does."""
        progress, is_blocked = self._post.progress, verdict.status is Status.BLOCKED
        has_new_tick = facts.plan.ticked > progress.most_ticked and progress.unjudged
        progress.most_ticked = max(progress.most_ticked, facts.plan.ticked)
        if has_new_tick or (self._post.shared.mode == "poke" and not is_blocked):
            progress.blocked_rounds = 0
        others_can_move = has_new_tick and len(facts.plan.open_tasks) > 1
        if is_blocked and not others_can_move and (progress.unjudged or not progress.blocked_rounds):
            progress.blocked_rounds += 1

    def show(self, verdict: Verdict, observation: Observation, trail: Trail, facts: Facts, diff: str) -> Round:
        """Stores the round and puts its evidence on the card, without counting it as judged."""
        post, progress, redact = self._post, self._post.progress, self._post.shared.redact
        said: VerdictRecord = {
            "status": str(verdict.status),
            "reason": redact(verdict.reason),
            "confidence": verdict.confidence,
            "judge": verdict.judge,
        }
        tasks: Tasks = {"done": facts.plan.ticked, "total": len(facts.plan.tasks)}
        weakened = list(facts.questions[:LIST_KEPT])
        earlier = history.get_round(self._store, self._run, post.name, progress.round)
        checkpoint = (progress.round == 0 and progress.start) or trail.tree
        whole = post.settings.journal.store_answers
        record: Round = {
            "number": progress.round,
            "at": time.time(),
            "verdict": said,
            "tasks": tasks,
            "open_tasks": [shortened(task, 200) for task in facts.plan.open_tasks[:LIST_KEPT]],
            "verify": [check_record(check) for check in facts.checks],
            "base": earlier["base"] if earlier else progress.base,
            "tree": earlier["tree"] if earlier else checkpoint,
            "answer": cut_middle(observation.answer, WHOLE_ANSWER) if whole else _end_of(observation.answer),
            "answer_hash": text_hash(observation.answer),
            "whip": None,
            "gist": "",
            "weakened": weakened,
            "review": facts.proof.sentences(Kind.NEW_BEHAVIOUR),
            "evidence": facts.grade and str(facts.grade),
            "proofs": list(facts.proofs[:LIST_KEPT]),
            "diff": diff,
            "notes": [*facts.proof.notes, *facts.notes][:LIST_KEPT],
        }
        trends = [{"command": command, "history": past} for command, past in trail.history.items()]
        with self._store.transaction():
            history.save_round(self._store, self._run, post.name, record)
            post.show(verify=trends, weakened=weakened, evidence=record["evidence"])
        return record

    def show_questions(self, facts: Facts, diff: str) -> None:
        """Brings the latest round's open questions up to date, without judging it again."""
        post, questions = self._post, list(facts.questions[:LIST_KEPT])
        with self._store.transaction():
            if record := history.last_round(self._store, self._run, post.name):
                record.update({"weakened": questions, "diff": diff})
                history.save_round(self._store, self._run, post.name, record)
            post.show(weakened=questions)

    def record_accepted(self, items: Sequence[str]) -> None:
        post = self._post
        with self._store.transaction():
            for item in map(post.shared.redact, items):
                post.progress.accepted.append(Accepted(at=time.time(), round=post.progress.round, what=item))
                post.note("guard", f"The owner accepted: {item}")
            post.save()

    async def take_start(self) -> None:
        """Before the first verify command, which may rewrite files too."""
        post, progress = self._post, self._post.progress
        if progress.has_begun:
            return
        if post.settings.worktree:
            not_work = post.shared.own_paths + post.shared.log_paths
            progress.owners_start = await owners_checkout(post.shared.project, post.settings, not_work).snapshot()
        progress.start = await self._retention.take_start()
        post.save()

    async def back_up_edits(self) -> None:
        """What the owner wrote since the last checkpoint, before a turn or a check can overwrite it."""
        progress = self._post.progress
        await self._retention.back_up_edits(self._run, f"your files before round {progress.round + 1}")

    @property
    def has_checkpoint(self) -> bool:
        """Whether the present round has one. Judging it again takes no other."""
        return history.get_round(self._store, self._run, self._post.name, self._post.progress.round) is not None

    async def tidy(self) -> None:
        """At a run's start, and every so often."""
        if self._post.progress.round % KEPT_CHECKPOINTS == 0:
            await self._retention.prune()


def _end_of(answer: str) -> str:
    return answer if len(answer) <= EXCERPT else f"…{answer[-EXCERPT:]}"

"""Keeping each round: its verdict, its evidence and its checkpoint."""

from __future__ import annotations

import hashlib
import time

from adapters.agents.contract import Observation
from adapters.errors import Problem
from cw_tui.core.evidence import CheckResult
from cw_tui.core.units import shortened
from cw_tui.core.verdict import Facts, Status, Verdict
from cw_tui.core.whip import cut_middle
from cw_tui.engine.post import Post
from cw_tui.engine.progress import Progress, Trail
from cw_tui.engine.workplace import checkpoints_for
from cw_tui.store import history, runs
from cw_tui.store.history import CheckRecord, Round, Tasks, VerdictRecord

OUTPUT_KEPT = 4000
EXCERPT, WHOLE_ANSWER = 600, 200_000
LIST_KEPT = 20
KEPT_CHECKPOINTS = 200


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
        "output": check.output[-OUTPUT_KEPT:],
    }


class Recorder:
    def __init__(self, post: Post) -> None:
        self._post, self._store, self._run = post, post.shared.store, post.shared.run
        post.progress.logs = logs = sorted(
            {*post.progress.logs, *(log for log in post.shared.log_paths if log.startswith(str(post.cwd)))}
        )
        self.checkpoints = checkpoints_for(post.shared.project, post.name, post.cwd, post.shared.own_paths + logs)

    def is_old(self, observation: Observation) -> bool:
        progress = self._post.progress
        return not progress.unjudged and progress.old_answer == self.identity(observation)

    @staticmethod
    def identity(observation: Observation) -> str:
        return text_hash(f"{observation.turn}\n{observation.answer}")

    def record(self, verdict: Verdict, observation: Observation, trail: Trail, facts: Facts, diff: str = "") -> None:
        post, progress = self._post, self._post.progress
        if verdict.status is not Status.BLOCKED:
            progress.blocked_rounds = 0
        elif progress.unjudged or not progress.blocked_rounds:
            progress.blocked_rounds += 1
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
            post.note("verdict", verdict.reason, round=progress.round, tasks=record["tasks"], **record["verdict"])
            post.show(verdict=record["verdict"])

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
        weakened = list(map(redact, [*facts.weakened, *filter(None, [facts.proof.fault])][:LIST_KEPT]))
        earlier = history.get_round(self._store, self._run, post.name, progress.round)
        whole = post.settings.journal.store_answers
        record: Round = {
            "number": progress.round,
            "at": time.time(),
            "verdict": said,
            "tasks": tasks,
            "open_tasks": [shortened(task, 200) for task in facts.plan.open_tasks[:LIST_KEPT]],
            "verify": [check_record(check) for check in facts.checks],
            "base": earlier["base"] if earlier else progress.base,
            "tree": earlier["tree"] if earlier else trail.tree,
            "answer": cut_middle(observation.answer, WHOLE_ANSWER) if whole else _end_of(observation.answer),
            "answer_hash": text_hash(observation.answer),
            "whip": None,
            "gist": "",
            "weakened": weakened,
            "diff": diff,
            "notes": [*facts.proof.notes, *facts.notes][:LIST_KEPT],
        }
        trends = [{"command": command, "history": past} for command, past in trail.history.items()]
        with self._store.transaction():
            history.save_round(self._store, self._run, post.name, record)
            post.show(verify=trends, weakened=weakened)
        return record

    async def tidy(self) -> None:
        """At a run's start and every so often, frees the checkpoints that no command can reach any more."""
        store, name = self._store, self._post.name
        if self._post.progress.round % KEPT_CHECKPOINTS:
            return
        trees: list[str | None] = []
        # A run that was put aside may be taken up again.
        for run in {self._run, *(run["id"] for run in runs.unfinished_runs(store))}:
            progress = Progress.model_validate(runs.load_agent(store, run, name, "progress") or {})
            trees += [progress.trail.tree, progress.base, progress.before_rewind]
            for record in history.rounds(store, run, name, KEPT_CHECKPOINTS):
                trees += [record["base"], record["tree"]]
            if baseline := runs.load_agent(store, run, name, "baseline"):
                trees += [baseline["tree"], baseline["start_tree"]]
        await self.checkpoints.prune(filter(None, trees))

    async def rewind(self, target: int | str) -> str:
        post, progress = self._post, self._post.progress
        if target == "undo":
            tree, told = progress.before_rewind, "as they were before the last rewind"
            if tree is None:
                raise Problem(f"{post.name} has not been rewound in this run, so there is nothing to undo.")
        else:
            record = history.get_round(self._store, self._run, post.name, int(target))
            tree = record["tree"] if record else None
            told = f"as they were after round {target}" if target else "as they were at the start"
            last_tidied = progress.round - progress.round % KEPT_CHECKPOINTS
            if tree is None or (last_tidied > KEPT_CHECKPOINTS and int(target) <= last_tidied - KEPT_CHECKPOINTS):
                raise Problem(f"{post.name} has no checkpoint of round {target}. Its latest round is {progress.round}.")
        progress.before_rewind = await self.checkpoints.snapshot()
        post.save()
        await self.checkpoints.restore(tree)
        post.note("guard", f"The owner rewound the files: they are {told}.")
        return f"The files of {post.name} are {told}. `cw rewind --undo` takes that back."


def _end_of(answer: str) -> str:
    return answer if len(answer) <= EXCERPT else f"…{answer[-EXCERPT:]}"

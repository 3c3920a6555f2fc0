"""The human judge: at the engine's terminal, in the panel, or through a file."""

from __future__ import annotations

import asyncio
from pathlib import Path

from adapters.errors import Problem
from adapters.waiting import until_set
from cw_tui.config.files import SETTINGS_LIMIT_MB, read_text
from cw_tui.core.judging.human_decision import decision_form, typed_decision, written_decision
from cw_tui.core.judging.verdict import Facts, Status, Verdict
from cw_tui.core.units import span
from cw_tui.engine.worker.post import Post

EXCERPT = 1500
# The owner's editor may still be writing.
SAVE_SECONDS = 0.1


class HumanJudge:
    def __init__(self, post: Post) -> None:
        self._post, self._settings = post, post.settings.judge.human
        self._decision: asyncio.Future[Verdict] | None = None

    def decide(self, verdict: Verdict) -> bool:
        """False if nothing is being asked: a decision is used once."""
        if self._decision is None or self._decision.done():
            return False
        self._decision.set_result(verdict)
        return True

    async def ask(self, facts: Facts, rule: Verdict, answer: str) -> Verdict:
        post, by_file = self._post, self._settings.mode == "file"
        question = (
            f"{post.name}, round {post.progress.round}: {facts.plan.ticked}/{len(facts.plan.tasks)} tasks. "
            f"The rules say {rule.status}: {rule.reason}\nThe agent's answer:\n{answer[-EXCERPT:] or '(none)'}"
        )
        path, timeout = (
            post.state_dir / "HUMAN-DECISION.md",
            self._settings.timeout if by_file else self._settings.ask_timeout,
        )
        decision: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._decision = decision
        listener = asyncio.create_task(self._from_file(path) if by_file else self._from_terminal(question))
        try:
            if by_file:
                path.write_text(decision_form(question), encoding="utf-8")
            where = f"Decide in {path}" if by_file else "Decide in the panel, or at the engine's terminal"
            detail = f"The rules say {rule.status}: {rule.reason}"
            post.alert("awaiting-decision", detail, f"{where}.", counts=False)
            async with asyncio.timeout(timeout or None):
                return await decision
        except TimeoutError:
            return Verdict(
                Status.NEEDS_HUMAN, f"No decision came within {span(timeout)}. {rule.reason}", 0.5, judge="human"
            )
        finally:
            listener.cancel()
            post.enter("verifying")
            path.unlink(missing_ok=True)

    async def _from_terminal(self, question: str) -> None:
        if read_line := self._post.shared.read_line:
            line = await read_line(f"{question}\ndone, blocked, an instruction, or Enter to continue: ")
            self.decide(typed_decision(line))

    async def _from_file(self, path: Path) -> None:
        saved = asyncio.Event()
        unwatch = self._post.shared.watcher.watch([path], saved.set)
        try:
            while True:
                await until_set(saved, self._settings.poll or None)
                await asyncio.sleep(SAVE_SECONDS)
                saved.clear()
                try:
                    if verdict := written_decision(read_text(path, "decision", SETTINGS_LIMIT_MB)):
                        self.decide(verdict)
                except Problem as problem:
                    if path.exists():
                        self._post.note("warning", str(problem))
        finally:
            unwatch()

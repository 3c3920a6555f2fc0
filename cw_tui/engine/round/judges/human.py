"""The human judge: at the engine's terminal, in the panel, or through a file."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from adapters.agents.contract import Watcher
from adapters.errors import Problem
from adapters.waiting import until_set
from cw_tui.config.files import SETTINGS_LIMIT_MB, read_text
from cw_tui.core.judging.human_decision import decision_form, typed_decision, written_decision
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.units import span
from cw_tui.engine.assignment.assignment import Assignment

EXCERPT = 1500
# The owner's editor may still be writing.
SAVE_SECONDS = 0.1

ReadLine = Callable[[str], Awaitable[str]]
"""Asks at the engine's terminal."""


class HumanJudge:
    def __init__(
        self, assignment: Assignment, display: ActivityDisplay, watcher: Watcher, read_line: ReadLine | None
    ) -> None:
        self._assignment = assignment
        self._display = display
        self._watcher = watcher
        self._read_line = read_line
        self._settings = assignment.settings.judge.human
        self._file = assignment.state_dir / "HUMAN-DECISION.md"
        self._decision: asyncio.Future[Verdict] | None = None

    def decide(self, verdict: Verdict) -> bool:
        """False if nothing is being asked: a decision is used once."""
        if self._decision is None or self._decision.done():
            return False
        self._decision.set_result(verdict)
        return True

    async def ask(self, facts: Facts, rule: Verdict, answer: str) -> Verdict:
        question = self._question(facts, rule, answer)
        if self._settings.mode == "file":
            self._file.write_text(decision_form(question), encoding="utf-8")
            listener = asyncio.create_task(self._listen_to_file())
            advice = f"Decide in {self._file}."
            timeout = self._settings.timeout
        else:
            listener = asyncio.create_task(self._listen_to_terminal(question))
            advice = "Decide in the panel, or at the engine's terminal."
            timeout = self._settings.ask_timeout
        self._decision = asyncio.get_running_loop().create_future()
        try:
            self._display.alert(Activity("awaiting-decision", _rules_say(rule), advice, uses_time=False))
            async with asyncio.timeout(timeout or None):
                return await self._decision
        except TimeoutError:
            reason = f"No decision came within {span(timeout)}. {rule.reason}"
            return Verdict(VerdictStatus.NEEDS_HUMAN, reason, 0.5, judge="human")
        finally:
            listener.cancel()
            self._display.show(Activity("verifying"))
            self._file.unlink(missing_ok=True)

    def _question(self, facts: Facts, rule: Verdict, answer: str) -> str:
        where = f"{self._assignment.worker}, round {self._assignment.progress.round}"
        tasks = f"{facts.plan.ticked}/{len(facts.plan.tasks)} tasks"
        return f"{where}: {tasks}. {_rules_say(rule)}\nThe agent's answer:\n{answer[-EXCERPT:] or '(none)'}"

    async def _listen_to_terminal(self, question: str) -> None:
        if self._read_line:
            line = await self._read_line(f"{question}\ndone, blocked, an instruction, or Enter to continue: ")
            self.decide(typed_decision(line))

    async def _listen_to_file(self) -> None:
        saved = asyncio.Event()
        unwatch = self._watcher.watch([self._file], saved.set)
        try:
            while True:
                await until_set(saved, self._settings.poll or None)
                await asyncio.sleep(SAVE_SECONDS)
                saved.clear()
                self._read_file()
        finally:
            unwatch()

    def _read_file(self) -> None:
        try:
            verdict = written_decision(read_text(self._file, "decision", SETTINGS_LIMIT_MB))
        except Problem as problem:
            if self._file.exists():
                self._assignment.journal.note("warning", str(problem))
            return
        if verdict:
            self.decide(verdict)


def _rules_say(rule: Verdict) -> str:
    return f"The rules say {rule.status}: {rule.reason}"

"""Doing what a reply says, as the panel would. Each method returns a receipt, or raises `Problem` to refuse."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.errors import Problem
from cw_tui.core.judging.human_decision import typed_decision
from cw_tui.core.replies import Reply
from cw_tui.core.units import listed
from cw_tui.engine.run.commands import Commands
from cw_tui.engine.run.replies.questions import OpenQuestion
from cw_tui.engine.run.team import Team
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.project import create_pause_file


@dataclass(frozen=True)
class Settler:
    store: Store
    team: Team
    commands: Commands

    def pass_on(self, question: OpenQuestion, text: str) -> str:
        """It does not wait, so that the caller can note in the same transaction that it is done."""
        item = question.item
        if item.tasks:
            return self.commands.decisions.answer(item.id, text)
        ledger.queue(self.store, item.id, "owner", text)
        return f"Your answer is queued for {item.id}, and goes before any other whip."

    async def close(self, question: OpenQuestion, reply: Reply) -> str:
        item = question.item
        perform = self.commands.perform
        if question.is_for_judge:
            verdict = typed_decision(reply.text.removesuffix(".") or reply.verb)  # a phone adds the full stop
            return await perform("decide", item.id, status=verdict.status, prompt=verdict.instruction)
        if reply.verb == "continue":
            return await perform("continue", item.id)
        if reply.verb == "drop":
            return await perform("drop-task", None, id=item.id)
        if item.tasks:
            receipt = await perform("accept-task", None, id=item.id)
            return receipt.partition("\n")[0]  # the rest is the diff again
        await perform("accept", item.id, shown={"items": item.changes, "diff": item.diff})
        return f"Accepted for {item.id}: {listed(item.changes, 3, '. ')}."

    def pause(self) -> str:
        create_pause_file(self.team.files.pause)
        self.team.record_pauses()
        return 'Paused: a turn in progress ends, and no whip follows until "resume".'

    async def resume(self) -> str:
        try:
            for file in (self.team.files.pause, *(worker.pause.own_file for worker in self.team.workers)):
                file.unlink(missing_ok=True)
        except OSError as error:
            raise Problem(f"Cannot remove {error.filename}: {error.strerror}.") from error
        self.team.record_pauses()
        return await self.commands.perform("resume", None)

    async def stop(self) -> str:
        return await self.commands.perform("stop", None)

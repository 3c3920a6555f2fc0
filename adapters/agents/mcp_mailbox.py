"""Any agent that can call MCP tools: it fetches its whips and hands in its reports itself, through `cw mcp --serve`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from adapters.agents.contract import Agent, Availability, Call, Delivery, Dispatch, Observation, Outcome, State
from adapters.agents.support import lenient_json
from adapters.agents.support.texts import whole_line
from adapters.tables import Table
from adapters.text import plain

CHECK, REPORT = "mcp-check", "mcp-report"

RULES = """\
## Supervision

cw supervises this project through two MCP tools. In every turn:

1. Call `overseer_check` first, and do what it says.
2. When you have done that, or cannot go on, call `overseer_report` with a true summary. Set `done` only if every
   task of the plan is finished, and `blocked` if a person must decide.
3. Call `overseer_check` again. End your turn only when it says that you may: cw cannot wake you afterwards.
"""

UNREAD = "Earlier messages, which you had not fetched; parts of them may be out of date:"


class MailboxOptions(Table):
    pass


class Mailbox(Agent):
    Options = MailboxOptions
    channels = ("mailbox",)
    channel = "mailbox"

    async def probe(self) -> Availability:
        return Availability(True, channels=self.channels)

    async def connect(self) -> None:
        """There is nothing to connect to: the agent comes to cw."""

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        before = self._whip()
        if before.get("id") != dispatch.id:
            # A report can overtake a whip. That may have been the owner's own, so it goes along with the next.
            unread = [] if before.get("fetched", True) else [*before["unread"], before["text"]]
            after = max((report.id for report in self._calls(REPORT)), default=0)
            whip = {"id": dispatch.id, "text": dispatch.text, "unread": unread, "after": after, "fetched": False}
            self.context.memory["whip"] = whip
        await self.observe(dispatch)
        return Delivery(Outcome.ACCEPTED)

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        whip, reports, checks = self._whip(), self._calls(REPORT), self._calls(CHECK)
        seen = dispatch is not None and whip.get("id") == dispatch.id
        active_at = max((call.at for call in [*reports, *checks]), default=None)
        if whip and not (reports and reports[-1].id > whip["after"]):
            self._hand_out([check for check in checks if check.waiting])
            detail = "" if self._whip()["fetched"] else "the whip waits for the agent to call overseer_check"
            return Observation(State.WORKING, seen, detail=detail, active_at=active_at)
        if not reports:
            return Observation(State.IDLE, active_at=active_at)
        turn, answer = str(reports[-1].id), as_answer(reports[-1].payload)
        return Observation(State.IDLE, seen, turn=turn, answer=answer, reported=True, active_at=active_at)

    def _whip(self) -> dict[str, Any]:
        return dict(self.context.memory.get("whip", {}))

    def _calls(self, source: str) -> list[Call]:
        """A call's session is the agent's name, if the server was given one."""
        mine = [call for call in self.context.calls.recent(source) if call.session in (None, self.context.name)]
        for call in mine:
            self.context.calls.claim(call)
        return mine

    def _hand_out(self, checks: list[Call]) -> None:
        whip = self._whip()
        text = "\n\n".join([whip["text"], UNREAD, *whip["unread"]]) if whip["unread"] else whip["text"]
        heard = [check for check in checks if self.context.calls.reply(check, text)]
        if heard and not whip["fetched"]:
            self.context.memory["whip"] = whip | {"fetched": True}


def as_answer(report: Mapping[str, Any]) -> str:
    """The markers come first, where a code fence that the summary leaves open cannot make a quotation of them."""
    parts = []
    if report.get("blocked"):
        reason = whole_line(lenient_json.text(report, "blockedReason") or lenient_json.text(report, "summary"))
        parts.append(f"<!-- CW:BLOCKED {reason.replace('-->', '->')} -->")
    elif report.get("done"):
        parts.append("<!-- CW:DONE -->")
    parts.append(lenient_json.text(report, "summary"))
    if evidence := lenient_json.text(report, "evidence"):
        parts.append(f"Evidence: {evidence}")
    if files := report.get("files"):
        parts.append(f"Files: {', '.join(files)}")
    return plain("\n\n".join(parts))

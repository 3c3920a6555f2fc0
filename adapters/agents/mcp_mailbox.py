"""Any agent that can call MCP tools: it fetches its whips and hands in its reports itself, through `cw mcp --serve`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from adapters.agents.contract import Agent, Availability, Call, Delivery, Dispatch, Observation, Outcome, State
from adapters.agents.support import lenient_json
from adapters.agents.support.texts import whole_line
from adapters.tables import Table
from adapters.text import plain

# The `source` of each tool's calls.
CHECK = "mcp-check"
REPORT = "mcp-report"

RULES = """\
## Supervision

cw supervises this project through two MCP tools. In every turn:

1. Call `overseer_check` first, and do what it says.
2. When you have done that, or cannot continue, call `overseer_report` with a true summary. Set `done` only if every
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
        """There is nothing to connect to: the agent calls cw."""

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        if self._whip().get("id") != dispatch.id:
            self._store_whip(dispatch)
        await self.observe(dispatch)  # gives the whip to a check that is already waiting
        return Delivery(Outcome.ACCEPTED)

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        whip = self._whip()
        reports = self._claim_calls(REPORT)
        checks = self._claim_calls(CHECK)
        seen = dispatch is not None and whip.get("id") == dispatch.id
        active_at = max((call.at for call in [*reports, *checks]), default=None)
        if whip and not _has_report_since(whip, reports):
            self._send_whip_to(checks)
            detail = "" if self._whip()["fetched"] else "the whip waits for the agent to call overseer_check"
            return Observation(State.WORKING, seen, detail=detail, active_at=active_at)
        if not reports:
            return Observation(State.IDLE, active_at=active_at)
        report = reports[-1]
        answer = as_answer(report.payload)
        return Observation(State.IDLE, seen, turn=str(report.id), answer=answer, reported=True, active_at=active_at)

    def _store_whip(self, dispatch: Dispatch) -> None:
        previous = self._whip()
        unread = []
        # A report can overtake a whip. That may have been the owner's own, so it is sent along with the next.
        if previous and not previous["fetched"]:
            unread = [*previous["unread"], previous["text"]]
        self.context.memory["whip"] = {
            "id": dispatch.id,
            "text": dispatch.text,
            "unread": unread,
            "after": max((report.id for report in self._claim_calls(REPORT)), default=0),
            "fetched": False,
        }

    def _whip(self) -> dict[str, Any]:
        return dict(self.context.memory.get("whip", {}))

    def _claim_calls(self, source: str) -> list[Call]:
        """This agent's calls. A call's `session` is the agent's name, if the MCP server was given one."""
        mine = [call for call in self.context.calls.recent(source) if call.session in (None, self.context.name)]
        for call in mine:
            self.context.calls.claim(call)
        return mine

    def _send_whip_to(self, checks: list[Call]) -> None:
        whip = self._whip()
        text = whip["text"]
        if whip["unread"]:
            text = "\n\n".join([text, UNREAD, *whip["unread"]])
        was_received = False
        for check in checks:
            if check.waiting and self.context.calls.reply(check, text):
                was_received = True
        if was_received and not whip["fetched"]:
            self.context.memory["whip"] = whip | {"fetched": True}


def _has_report_since(whip: Mapping[str, Any], reports: list[Call]) -> bool:
    return bool(reports and reports[-1].id > whip["after"])


def as_answer(report: Mapping[str, Any]) -> str:
    """The markers come first, so that a code fence which the summary leaves open cannot hide them."""
    parts = []
    if report.get("blocked"):
        reason = whole_line(lenient_json.text(report, "blockedReason") or lenient_json.text(report, "summary"))
        parts.append(f"<!-- CW:BLOCKED {reason.replace('-->', '->')} -->")
    elif report.get("done"):
        parts.append("<!-- CW:DONE -->")
    parts.append(lenient_json.text(report, "summary"))
    evidence = lenient_json.text(report, "evidence")
    if evidence:
        parts.append(f"Evidence: {evidence}")
    files = report.get("files")
    if files:
        parts.append(f"Files: {', '.join(files)}")
    return plain("\n\n".join(parts))

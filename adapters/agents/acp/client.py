"""cw's side of the protocol: it listens to a turn, and answers requests for permission."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from acp.schema import AllowedOutcome, DeniedOutcome, PermissionOption, RequestPermissionResponse, ToolCallUpdate

from adapters.agents.support.texts import whole_line, with_line
from adapters.agents.support.transcript import TEXT_LIMIT

_KEPT_TITLES = 50
_FOR_A_MENTION = "For a mention, allow it in the agent's own settings or with agent.options.permission_mode."


class Listener:
    def __init__(self, heard: Callable[[str], None]) -> None:
        self._heard = heard
        self._approve = False
        self._remedy = ""
        self.session: str | None = None
        """Set during a turn. Other updates are a replay of history, or news that no whip asked for."""
        self.answer = self.denied = ""
        self.cost: float | None = None
        """The session's total."""
        self._message: str | None = None
        self._after_tool = False
        self._titles: dict[str, str] = {}

    def begin(self, session: str, *, auto_approve: bool, is_mention: bool) -> None:
        self.session, self.answer, self.denied = session, "", ""
        self._approve = auto_approve and not is_mention
        self._remedy = _FOR_A_MENTION if is_mention else "Set guard.auto_approve = true to allow it."

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if session_id != self.session:
            return
        match update.session_update:
            case "agent_message_chunk" if update.content.type == "text":
                # The answer is the last message. Where messages have no ids, a tool call separates them.
                if self._after_tool or update.message_id != self._message:
                    self.answer, self._message, self._after_tool = "", update.message_id, False
                    self._heard("\n")
                self.answer = (self.answer + update.content.text)[-TEXT_LIMIT:]
                self._heard(update.content.text)
            case "tool_call":
                self._after_tool = True
                self._titles = dict(list(self._titles.items())[-_KEPT_TITLES:])
                self._titles[update.tool_call_id] = title = _describe(update)
                self._heard(f"\n> {title}")
            case "usage_update" if update.cost and update.cost.currency == "USD":
                self.cost = update.cost.amount
            case "agent_thought_chunk" | "tool_call_update" | "plan":
                self._heard("")

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        # Never an `always` option, which would change the agent's settings.
        kind = "allow_once" if self._approve else "reject_once"
        chosen = next((option for option in options if option.kind == kind), None)
        title = _describe(tool_call) or self._titles.get(tool_call.tool_call_id, "a tool")
        granted = self._approve and chosen is not None
        if not granted:
            remedy = "It offers no one-time approval." if self._approve else self._remedy
            self.denied = with_line(self.denied, f"The agent was refused {title}. {remedy}")
        self._heard(f"\n{'approved' if granted else 'refused'}: {title}")
        if chosen is None:
            return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=chosen.option_id))


def _describe(call: Any) -> str:
    command = call.raw_input.get("command") if isinstance(call.raw_input, dict) else None
    return whole_line(command if isinstance(command, str) else call.title or "")

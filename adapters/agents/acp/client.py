"""cw's side of the protocol: it listens to a turn, and answers requests for permission."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from acp.schema import AllowedOutcome, DeniedOutcome, PermissionOption, RequestPermissionResponse, ToolCallUpdate

from adapters.agents.base.long_running import TOOL_MARK
from adapters.agents.support.actions import tool_action
from adapters.agents.support.texts import whole_line, with_line
from adapters.agents.support.transcript import TEXT_LIMIT

_REMEMBERED_TOOL_CALLS = 50
_TOOL_NAMES = {"read": "Read", "edit": "Edit", "execute": "Bash", "search": "Search", "fetch": "Fetch"}
_HOW_TO_ALLOW = "Set guard.auto_approve = true to allow it."
_HOW_TO_ALLOW_FOR_MENTION = "For a mention, allow it in the agent's own settings or with agent.options.permission_mode."


class AcpClient:
    def __init__(self, show_output: Callable[[str], None]) -> None:
        """`show_output` is called at every sign of work, with the text for the panel, which may be empty."""
        self.answer = ""
        self.denied = ""
        self.total_cost: float | None = None
        """Of the whole conversation."""
        self._show_output = show_output
        self._session: str | None = None
        """Set during a turn. Updates outside a turn replay history, or belong to no whip."""
        self._may_approve = False
        self._remedy = ""
        self._message_id: str | None = None
        self._follows_tool_call = False
        self._tool_titles: dict[str, str] = {}
        self._unshown_call = ("", "")
        """The id and the tool of the latest call, until its arguments have been shown."""

    def start_turn(self, session: str, *, auto_approve: bool, is_mention: bool) -> None:
        self.answer = ""
        self.denied = ""
        self._session = session
        self._may_approve = auto_approve and not is_mention
        self._remedy = _HOW_TO_ALLOW_FOR_MENTION if is_mention else _HOW_TO_ALLOW

    def finish_turn(self) -> None:
        self._session = None

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if session_id != self._session:
            return
        match update.session_update:
            case "agent_message_chunk" if update.content.type == "text":
                self._add_text(update.message_id, update.content.text)
            case "tool_call":
                self._add_tool_call(update)
            case "usage_update" if update.cost and update.cost.currency == "USD":
                self.total_cost = update.cost.amount
            case "tool_call_update":
                self._show_tool_call(update)
            case "agent_thought_chunk" | "plan":
                self._show_output("")

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        # Never an `always` option, which would change the agent's settings.
        kind = "allow_once" if self._may_approve else "reject_once"
        chosen = next((option for option in options if option.kind == kind), None)
        title = _describe_tool_call(tool_call) or self._tool_titles.get(tool_call.tool_call_id, "a tool")
        if not self._may_approve:
            self._add_refusal(title, self._remedy)
        elif chosen is None:
            self._add_refusal(title, "It offers no one-time approval.")
        else:
            self._show_output(f"\napproved: {title}")

        if chosen is None:
            return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=chosen.option_id))

    def _add_text(self, message_id: str | None, chunk: str) -> None:
        # The answer is the last message. Where messages have no ids, a tool call separates them.
        is_new_message = self._follows_tool_call or message_id != self._message_id
        if is_new_message:
            self.answer = ""
            self._message_id = message_id
            self._follows_tool_call = False
            self._show_output("\n")
        self.answer = (self.answer + chunk)[-TEXT_LIMIT:]
        self._show_output(chunk)

    def _add_tool_call(self, call: Any) -> None:
        title = _describe_tool_call(call)
        recent_titles = list(self._tool_titles.items())[-_REMEMBERED_TOOL_CALLS:]
        self._tool_titles = dict(recent_titles)
        self._tool_titles[call.tool_call_id] = title
        self._follows_tool_call = True
        self._unshown_call = (call.tool_call_id, _TOOL_NAMES.get(call.kind) or call.title or "")
        self._show_tool_call(call, or_else=title)

    def _show_tool_call(self, call: Any, or_else: str = "") -> None:
        """Some agents announce a call first, and send its arguments with an update."""
        id, tool = self._unshown_call
        action = tool_action(tool, call.raw_input)
        if call.tool_call_id == id and action != tool_action(tool, None):
            self._unshown_call = ("", "")
        else:
            action = or_else
        self._show_output(f"\n{TOOL_MARK}{action}\n" if action else "")

    def _add_refusal(self, title: str, remedy: str) -> None:
        self.denied = with_line(self.denied, f"The agent was refused {title}. {remedy}")
        self._show_output(f"\nrefused: {title}")


def _describe_tool_call(call: Any) -> str:
    command = call.raw_input.get("command") if isinstance(call.raw_input, dict) else None
    if isinstance(command, str):
        return whole_line(command)
    return whole_line(call.title or "")

"""The Stop hook, which Claude Code and Codex define alike: while it waits, its reply is the agent's next prompt."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.agents.contract import Call, Calls, Delivery, Dispatch, Outcome
from adapters.agents.support.lenient_json import Json
from adapters.hooks import Hook, HookSet


def stop_hook_set(agent: str, file: str, after_install: str) -> HookSet:
    hook = Hook(
        name=f"{agent}-stop",
        event="Stop",
        session_key="session_id",
        reply=_hook_output,
        # Cursor runs Claude Code's hooks too.
        concerns=lambda payload: "cursor_version" not in payload,
    )
    return HookSet(agent, file, (hook,), _settings_entry, after_install=after_install)


def _hook_output(whip: str | None) -> Json:
    if whip is None:
        return {}
    return {"decision": "block", "reason": whip}


def _settings_entry(hook: Hook, command: str, timeout: int, loop_limit: int) -> Json:
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


class StopHook:
    """The engine's side of the hook."""

    def __init__(self, hooks: HookSet, calls: Calls) -> None:
        self._source = hooks.hooks[0].name
        self._calls = calls
        self._claimed: int | None = None

    def callers(self) -> Sequence[Call]:
        """The calls that are waiting, from any conversation."""
        return [call for call in self._calls.recent(self._source) if call.waiting]

    def waiting(self, session: str | None) -> Call | None:
        """The newest waiting call from that conversation, which this claims for the agent."""
        if not session:
            return None
        calls = [call for call in self.callers() if call.session == session]
        if not calls:
            return None
        newest = calls[-1]
        if newest.id != self._claimed:
            self._calls.claim(newest)
            self._claimed = newest.id
        return newest

    async def reply(self, call: Call, dispatch: Dispatch) -> Delivery:
        if self._calls.reply(call, dispatch.text):
            return Delivery(Outcome.ACCEPTED)
        return Delivery(Outcome.RETRYABLE, "the Stop hook is no longer waiting")

    def release(self, call: Call) -> None:
        self._calls.reply(call, None)

"""The Stop hook, which Claude Code and Codex define alike: while it waits, its reply is the agent's next prompt."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.agents.contract import Call, Calls, Delivery, Dispatch, Outcome
from adapters.hooks import Hook, HookSet


def stop_hook_set(agent: str, file: str, after_install: str) -> HookSet:
    hook = Hook(
        name=f"{agent}-stop",
        event="Stop",
        session_key="session_id",
        reply=lambda text: {} if text is None else {"decision": "block", "reason": text},
        # Cursor runs Claude Code's hooks too.
        concerns=lambda payload: "cursor_version" not in payload,
    )
    return HookSet(
        agent,
        file,
        (hook,),
        lambda hook, command, timeout, _: {"hooks": [{"type": "command", "command": command, "timeout": timeout}]},
        after_install=after_install,
    )


class StopHook:
    """The engine's side of the hook."""

    def __init__(self, hooks: HookSet, calls: Calls) -> None:
        self._source, self._calls = hooks.hooks[0].name, calls
        self._claimed: int | None = None

    def callers(self) -> Sequence[Call]:
        """The calls that are waiting, from any conversation."""
        return [call for call in self._calls.recent(self._source) if call.waiting]

    def waiting(self, session: str | None) -> Call | None:
        call = next((call for call in reversed(self.callers()) if session and call.session == session), None)
        if call and call.id != self._claimed:
            self._calls.claim(call)
            self._claimed = call.id
        return call

    async def reply(self, call: Call, dispatch: Dispatch) -> Delivery:
        if self._calls.reply(call, dispatch.text):
            return Delivery(Outcome.ACCEPTED)
        return Delivery(Outcome.RETRYABLE, "the Stop hook is no longer waiting")

    def release(self, call: Call) -> None:
        self._calls.reply(call, None)

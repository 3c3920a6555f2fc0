"""The model judge."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adapters.model_api import Completion, ModelError, complete
from adapters.web import is_loopback
from cw_tui.config.model_key import find_key
from cw_tui.config.settings import LlmJudgeSettings
from cw_tui.core.cost import Tariff, tokens_of
from cw_tui.core.judging.model_prompt import read_reply
from cw_tui.core.judging.verdict import Verdict, VerdictStatus

LONGEST_RETRY_WAIT = 120
# A reasoning model's thoughts count against the limit. The second try gets this many times the default.
ROOM_FOR_THOUGHTS = 16

Spend = Callable[[float | None, int | None], None]
"""Books a cost and tokens, each None if unknown."""


class ModelJudge:
    def __init__(self, settings: LlmJudgeSettings, root: Path, spend: Spend) -> None:
        self.settings = settings
        self.tariff = Tariff(**settings.prices.model_dump())
        self._spend = spend
        self._key = find_key(root, settings.api_key_env)

    @property
    def usable(self) -> bool:
        return bool(self._key) or is_loopback(self.settings.base_url)

    async def ask(self, brief: str, case: str) -> Verdict:
        """Tries twice, and then needs a human."""
        settings = self.settings
        request: dict[str, Any] = {
            "model": settings.model,
            "temperature": settings.temperature,
            "max_tokens": settings.max_tokens,
            "messages": [{"role": "system", "content": brief}, {"role": "user", "content": case}],
        }
        try:
            reply = await self._complete(request)
        except ModelError as error:
            wait = self._wait_before_retry(error)
            if wait is None:
                return self._verdict_on_error(error)
            await asyncio.sleep(wait)
            return await self._ask_again(request)
        if reply.cut_off and "max_tokens" not in settings.model_fields_set:
            request["max_tokens"] *= ROOM_FOR_THOUGHTS
        return read_reply(reply.text) or await self._ask_again(request)

    async def _ask_again(self, request: dict[str, Any]) -> Verdict:
        model = self.settings.fallback_model or self.settings.model
        try:
            reply = await self._complete(request | {"model": model, "temperature": 0})
        except ModelError as error:
            return self._verdict_on_error(error)
        return read_reply(reply.text) or _verdict_on_useless(reply)

    async def _complete(self, request: dict[str, Any]) -> Completion:
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        reply = await complete(self.settings.base_url, headers | self.settings.headers, request, self.settings.timeout)
        if reply.usage:
            self._spend(self.tariff.cost_of(reply.usage), tokens_of(reply.usage))
        else:
            self._spend(self.tariff.turn, None)
        return reply

    def _verdict_on_error(self, error: ModelError) -> Verdict:
        advice = f"Check [judge.llm] and the key in {self.settings.api_key_env}."
        return Verdict(VerdictStatus.NEEDS_HUMAN, f"The model judge failed: {error}.", 0, judge="llm", advice=advice)

    def _wait_before_retry(self, error: ModelError) -> float | None:
        """None if a second try cannot help. The fallback may serve where a model is retired, denied or used up."""
        if error.retry_after is not None and error.retry_after <= LONGEST_RETRY_WAIT:
            return error.retry_after
        is_key_refused = error.status == 401
        return 0 if self.settings.fallback_model and not is_key_refused else None


def _verdict_on_useless(reply: Completion) -> Verdict:
    if reply.cut_off:
        flaw = "cut off; raise judge.llm.max_tokens"
    elif reply.text.strip():
        flaw = "no verdict"
    else:
        flaw = "empty"
    return Verdict(VerdictStatus.NEEDS_HUMAN, f"The model judge's reply was {flaw}.", 0.2, judge="llm")

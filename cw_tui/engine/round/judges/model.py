"""The model judge."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from adapters.model_api import ModelError, complete
from adapters.web import is_loopback
from cw_tui.config.keys import find_key
from cw_tui.config.settings import LlmJudgeSettings
from cw_tui.core.cost import Tariff, tokens_of
from cw_tui.core.judging.model_prompt import read_reply
from cw_tui.core.judging.verdict import Status, Verdict

LONGEST_RETRY_WAIT = 120
# A reasoning model's thoughts count against the limit. The second try gets this many times the default.
ROOM_FOR_THOUGHTS = 16

Spend = Callable[[float | None, int], None]
"""Books a cost (None if unknown) and tokens."""


class ModelJudge:
    def __init__(self, settings: LlmJudgeSettings, root: Path, spend: Spend) -> None:
        self.settings, self._spend = settings, spend
        self.tariff = Tariff(**settings.prices.model_dump())
        self._key = find_key(root, settings.api_key_env)

    @property
    def usable(self) -> bool:
        return bool(self._key) or is_loopback(self.settings.base_url)

    async def ask(self, brief: str, case: str) -> Verdict:
        """Tries twice, and then needs a human."""
        settings, fault = self.settings, ""
        headers = ({"authorization": f"Bearer {self._key}"} if self._key else {}) | settings.headers
        attempts = [(settings.model, settings.temperature), (settings.fallback_model or settings.model, 0)]
        max_tokens = settings.max_tokens
        for attempt, (model, temperature) in enumerate(attempts, 1):
            request = {
                "model": model,
                "temperature": temperature,
                "max_tokens": max_tokens,
                "messages": [{"role": "system", "content": brief}, {"role": "user", "content": case}],
            }
            try:
                reply = await complete(settings.base_url, headers, request, settings.timeout)
            except ModelError as error:
                wait = self._wait_before_retry(error)
                if attempt == len(attempts) or wait is None:
                    advice = f"Check [judge.llm] and the key in {settings.api_key_env}."
                    return Verdict(
                        Status.NEEDS_HUMAN, f"The model judge failed: {error}.", 0, judge="llm", advice=advice
                    )
                await asyncio.sleep(wait)
                continue
            if reply.usage:
                self._spend(self.tariff.cost_of(reply.usage), tokens_of(reply.usage))
            else:
                self._spend(self.tariff.turn, 0)
            if verdict := read_reply(reply.text):
                return verdict
            fault = "no verdict" if reply.text.strip() else "empty"
            if reply.cut_off:
                fault = "cut off; raise judge.llm.max_tokens"
                if "max_tokens" not in settings.model_fields_set:
                    max_tokens *= ROOM_FOR_THOUGHTS
        return Verdict(Status.NEEDS_HUMAN, f"The model judge's reply was {fault}.", 0.2, judge="llm")

    def _wait_before_retry(self, error: ModelError) -> float | None:
        """None if a second try cannot help. The fallback may serve where a model is retired, denied or used up."""
        if error.retry_after is not None and error.retry_after <= LONGEST_RETRY_WAIT:
            return error.retry_after
        is_key_refused = error.status == 401
        return 0 if self.settings.fallback_model and not is_key_refused else None

"""The engine's account of a run: each event is stored, printed, and copied into the project."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable

from adapters.text import one_line
from cw_tui.config.notify import NotifySettings
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.engine.output.notices import send_notice
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.history import Event

log = logging.getLogger(__name__)

SUMMARY_LIMIT = 500
NOTICE_SECONDS = 20


class Journal:
    def __init__(self, store: Store, run: int, redact: Mask) -> None:
        self._store, self._run, self._redact = store, run, redact
        self.listeners: list[Callable[[Event], None]] = []
        self._notices: set[asyncio.Task[None]] = set()
        for handler in logging.getLogger().handlers:
            handler.addFilter(self._mask_log_record)

    def record(self, agent: str | None, kind: str, summary: str, **data: object) -> None:
        clean = masked(data, self._redact)
        with self._store.transaction(durable=False):
            line = one_line(self._redact(summary), SUMMARY_LIMIT)
            event = history.add_event(self._store, self._run, agent, kind, line, **clean)
        for listener in self.listeners:
            listener(event)

    def notify(self, settings: NotifySettings, title: str, text: str) -> None:
        """In the background: a slow service must hold up no agent."""
        task = asyncio.create_task(self._send(settings, self._redact(title), self._redact(text)))
        self._notices.add(task)
        task.add_done_callback(self._notices.discard)

    async def finish_notices(self) -> None:
        if self._notices:
            await asyncio.wait(self._notices, timeout=NOTICE_SECONDS)

    def _mask_log_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._redact(record.getMessage()), None
        if record.exc_info:
            record.exc_text = self._redact(logging.Formatter().formatException(record.exc_info))
        return True

    async def _send(self, settings: NotifySettings, title: str, text: str) -> None:
        for warning in await send_notice(settings, title, text):
            self.record(None, "warning", warning)

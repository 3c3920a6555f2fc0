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

SUMMARY_LIMIT = 500
NOTICE_SECONDS = 20


class Journal:
    def __init__(self, store: Store, run: int, mask: Mask) -> None:
        self._store = store
        self._run = run
        self._mask = mask
        self.listeners: list[Callable[[Event], None]] = []
        self._notices: set[asyncio.Task[None]] = set()
        for handler in logging.getLogger().handlers:
            handler.addFilter(self._mask_log_record)

    def record(self, worker: str | None, kind: str, summary: str, **data: object) -> None:
        """With no worker, the event is about the whole run."""
        line = one_line(self._mask(summary), SUMMARY_LIMIT)
        fields = masked(data, self._mask)
        with self._store.transaction(durable=False):
            event = history.add_event(self._store, self._run, worker, kind, line, **fields)
        for listener in self.listeners:
            listener(event)

    def notify(self, settings: NotifySettings, worker: str | None, news: str, text: str) -> None:
        """In the background: a slow service must hold up no agent."""
        project = self._store.project.name
        subject = f"{worker} in {project}" if worker else project
        task = asyncio.create_task(self._send(settings, self._mask(f"cw: {subject} {news}"), self._mask(text)))
        self._notices.add(task)
        task.add_done_callback(self._notices.discard)

    async def finish_notices(self) -> None:
        if self._notices:
            await asyncio.wait(self._notices, timeout=NOTICE_SECONDS)

    def _mask_log_record(self, record: logging.LogRecord) -> bool:
        record.msg = self._mask(record.getMessage())
        record.args = None
        if record.exc_info:
            record.exc_text = self._mask(logging.Formatter().formatException(record.exc_info))
        return True

    async def _send(self, settings: NotifySettings, title: str, text: str) -> None:
        for warning in await send_notice(settings, title, text):
            self.record(None, "warning", warning)


class WorkerJournal:
    """The journal, for one worker's events."""

    def __init__(self, journal: Journal, worker: str, settings: NotifySettings) -> None:
        self._journal = journal
        self._worker = worker
        self._settings = settings

    def note(self, kind: str, summary: str, **data: object) -> None:
        self._journal.record(self._worker, kind, summary, **data)

    def notify_during_run(self, news: str, text: str) -> None:
        if not self._settings.only_on_end:
            self._journal.notify(self._settings, self._worker, news, text)

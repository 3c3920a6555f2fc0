"""The notice with which `cw toast` tries the notifications."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from adapters.errors import Problem
from adapters.notify import toast
from adapters.text import one_line, plain
from cw_tui.config.notify import NotifySettings
from cw_tui.core.units import as_sentence
from cw_tui.engine.output.notices import addresses, send_notice, toast_for

DEFAULT_TITLE = "Cyber Overseer"


class SentNotice(NamedTuple):
    addresses: list[str]
    """The labels of the webhook, the services and the reply topic in the settings."""
    reached: list[str]
    warnings: list[str]


class SampleNotice:
    def __init__(self, settings: NotifySettings, title: str | None, text: str, app_id: str | None) -> None:
        self._settings = _with_flags(settings, title, app_id)
        self._title = one_line(title or "") or DEFAULT_TITLE
        self._text = plain(text)

    def show_toast(self) -> None:
        asyncio.run(toast.show(toast_for(self._settings, self._title, self._text)))

    def toast_command(self) -> tuple[list[str], dict[str, str]]:
        """Its arguments and its variables."""
        command = toast.command_for(toast_for(self._settings, self._title, self._text))
        return command.argv, command.env

    def send_everywhere(self) -> SentNotice:
        warnings = asyncio.run(send_notice(self._settings, self._title, self._text))
        labels = [address.label for address in addresses(self._settings)]
        if self._settings.replies:
            labels.append("notify.replies")
            warnings += asyncio.run(_try_reply_topic(self._settings.replies, self._title, self._text))
        all_warnings = "\n".join(warnings)
        reached = [label for label in labels if label not in all_warnings]
        return SentNotice(labels, reached, warnings)


async def _try_reply_topic(setting: str, title: str, text: str) -> list[str]:
    """It also reads the topic, since a token may allow only writing."""
    from adapters.notify import ntfy
    from adapters.notify.parts import in_parts
    from cw_tui.config.replies import reply_topic

    try:
        topic = reply_topic(setting)
        for part in in_parts(title, text):
            sent = await ntfy.publish(topic, *part)
    except Problem as problem:
        return [f"The notice did not reach notify.replies: {as_sentence(str(problem))}"]
    try:
        await ntfy.kept_messages(topic, sent.time)
    except Problem as problem:
        return [f"Cannot read the topic of notify.replies: {problem}."]
    return []


def _with_flags(settings: NotifySettings, title: str | None, app_id: str | None) -> NotifySettings:
    """A [notify.toast] table would win over the flags, so its keys for them are cleared."""
    changes: dict[str, object] = {}
    cleared: dict[str, None] = {}
    if title:
        cleared["title"] = None
    if app_id:
        changes["toast_app_id"] = app_id
    if not isinstance(settings.toast, bool | str):
        changes["toast"] = settings.toast.model_copy(update=cleared)
    return settings.model_copy(update=changes)

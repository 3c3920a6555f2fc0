"""One notice through each channel."""

from __future__ import annotations

from collections.abc import Iterator

from adapters.notify.toast import has_desktop
from cw_tui.client.setup.diagnostics import Assessment, Level
from cw_tui.client.setup.sample_notice import SampleNotice
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.notify import NotifySettings

_TEXT = "This is `cw doctor --live`. The night's notices will reach you here."


def try_notices(project_name: str, loaded: LoadedSettings) -> Iterator[Assessment]:
    """An agent may have channels of its own."""
    tables = [loaded.settings.notify, *(agent.notify for agent in loaded.agents)]
    for settings in {table.model_dump_json(): table for table in tables}.values():
        yield from _send(settings, f"cw: {project_name} is being checked")


def _send(settings: NotifySettings, title: str) -> Iterator[Assessment]:
    sent = SampleNotice(settings, title, _TEXT, None).send_everywhere()
    for warning in sent.warnings:
        is_about_an_address = any(label in warning for label in sent.addresses)
        yield Level.FAIL if is_about_an_address else Level.WARN, warning
    if sent.reached:
        yield Level.OK, f"sent to {', '.join(sent.reached)}; see that it has arrived"
    if not sent.addresses:
        here = "A notice was shown here. " if settings.toast and has_desktop() and not sent.warnings else ""
        yield Level.OFF, f"{here}None leaves this machine. To get them on a phone, set notify.urls or notify.replies."

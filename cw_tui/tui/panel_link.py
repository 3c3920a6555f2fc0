"""What a screen that opens over the panel may ask of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cw_tui.store.project import Project
from cw_tui.tui.feed import StatusFeed
from cw_tui.tui.view_state import ViewState
from widgets.pager import Line


@dataclass
class PanelLink:
    feed: StatusFeed
    current_view: Callable[[], ViewState]
    select_agent: Callable[[str], None]
    show_message: Callable[[Sequence[Line]], None]
    drafts: dict[str, str] = field(default_factory=dict)
    """What was typed into a prompt and not sent, by what it was for."""
    job: str = ""
    """What a screen has started, such as a merge, for as long as that runs."""

    @property
    def project(self) -> Project:
        return self.feed.project

    @property
    def view(self) -> ViewState:
        return self.current_view()

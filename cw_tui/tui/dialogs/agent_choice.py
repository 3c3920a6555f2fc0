"""The start form's agent: which one, whether it can be driven here, and its own options."""

from __future__ import annotations

import asyncio

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalGroup

from adapters.agents import registry
from adapters.agents.contract import Availability, Unavailable
from cw_tui.client.availability import probe_adapters, probe_agent
from cw_tui.config.loading import Raw
from cw_tui.config.settings import AgentSettings
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.settings import ChoiceSetting, Setting
from cw_tui.tui.faults import FAULTS
from cw_tui.tui.looks import words
from cw_tui.tui.looks.words import QUIET, prose
from cw_tui.tui.options import leaves, value_at, with_value
from widgets.bars import Note
from widgets.entries import Choice
from widgets.pager import Line

# Without one of these an adapter that drives just any program has nothing to drive, so they stand beside its name.
ESSENTIAL = ("command", "preset", "pane")
LABEL_WIDTH = 16
TYPING_PAUSE = 0.4


class AgentChoice(VerticalGroup):
    DEFAULT_CSS = "AgentChoice > Note { margin-left: 17; }"

    def __init__(self, project: Project, raw: Raw) -> None:
        super().__init__()
        self._project, self._raw = project, raw
        info, names = AgentSettings.model_fields["adapter"], ["auto", *registry.names()]
        about = "← → choose. Its other options are at the end of the form."
        self._adapter = ChoiceSetting("Agent", "agent.adapter", info, raw, names, about)
        self._status, self._essential = Note(share=0.15), VerticalGroup()
        self._heading = Note()
        self.other_options = VerticalGroup(self._heading)
        """The form places these."""
        self._options: dict[str, list[Setting]] = {}
        self._found: dict[str, Availability] = {}

    def compose(self) -> ComposeResult:
        yield from (self._adapter, self._status, self._essential)

    def on_mount(self) -> None:
        self.run_worker(self._probe_all())
        self.call_after_refresh(self._show_options)

    async def on_choice_changed(self, change: Choice.Changed) -> None:
        change.stop()
        await self._show_options()

    def applied_to(self, raw: Raw) -> Raw:
        raw = self._adapter.applied_to(self._without_foreign(raw))
        for option in self._options.get(self._chosen, []):
            raw = option.applied_to(raw)
        return raw

    def probe_again(self) -> None:
        """Call it when an option has changed."""
        self.run_worker(self._probe_chosen(), group="chosen", exclusive=True)

    @property
    def _chosen(self) -> str:
        return self._adapter.entry.value

    def _without_foreign(self, raw: Raw) -> Raw:
        """One adapter's options and channel mean nothing to another."""
        if self._chosen == (value_at(self._raw, "agent.adapter") or "auto"):
            return raw
        return with_value(with_value(raw, "agent.options", None), "agent.channel", None)

    async def _show_options(self) -> None:
        if (name := self._chosen) not in self._options:
            fields = self._option_fields(name)
            self._options[name] = list(fields.values())
            first = [path for path in fields if path in ESSENTIAL and name not in registry.AUTOMATIC]
            await self._essential.mount_all(fields[path] for path in first)
            others = {path: field for path, field in fields.items() if path not in first}
            for field in others.values():
                field.label.styles.width = max(LABEL_WIDTH, *(len(path) + 2 for path in others))
            await self.other_options.mount_all(others.values())
        for owner, options in self._options.items():
            for option in options:
                option.display = owner == self._chosen
        heading = [words.BLANK, words.heading(f"Options of {self._chosen}")]
        self._heading.show(heading if self._options.get(self._chosen) else [])
        self._show_status()

    def _option_fields(self, name: str) -> dict[str, Setting]:
        try:
            table = None if name == "auto" else registry.load(name).Options
        except Unavailable:
            return {}  # its probe says why
        raw = self._without_foreign(self._raw)
        return {
            path: Setting(path, f"agent.options.{path}", info, raw) for path, info in (leaves(table) if table else ())
        }

    async def _probe_all(self) -> None:
        configured = AgentSettings.model_validate(self._raw.get("agent", {}))
        self._found = await probe_adapters(self._project, [configured]) | self._found
        self._show_status()

    async def _probe_chosen(self) -> None:
        await asyncio.sleep(TYPING_PAUSE)
        if (name := self._chosen) != "auto":
            try:
                agent = AgentSettings.model_validate(self.applied_to(self._raw)["agent"])
            except FAULTS:
                return
            self._found[name] = await probe_agent(self._project, agent)
            self._show_status()

    def _show_status(self) -> None:
        self._status.show(self._status_lines())
        assert isinstance(self._adapter.entry, Choice)
        self._adapter.entry.mark({name: words.tick(found.usable) for name, found in self._found.items()})

    def _status_lines(self) -> list[Line]:
        if self._chosen == "auto" and self._found.keys() >= registry.AUTOMATIC.keys():
            if ready := [name for name in registry.AUTOMATIC if self._found[name].usable]:
                return words.success(f"The one last used in this folder, else {ready[0]}")
            return words.failure("No known agent is installed. generic-cli drives any program.")
        if not (found := self._found.get(self._chosen)):
            return prose("Looking at what is installed…", QUIET)
        if not found.usable:
            return words.failure(found.detail)
        facts = (found.version or "ready", ", ".join(found.channels), found.detail)
        return [Line(words.dotted(*map(words.brief, facts)), Text("✔ ", words.GOOD))]

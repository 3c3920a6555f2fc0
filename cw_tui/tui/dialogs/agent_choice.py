"""The start form's agent: which adapter, whether it can be used here, and its options."""

from __future__ import annotations

import asyncio
import contextlib

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widget import Widget

from adapters.agents import registry
from adapters.agents.contract import Availability, Unavailable
from cw_tui.client.setup.availability import probe_adapters, probe_agent
from cw_tui.config.raw import Raw
from cw_tui.config.settings import AgentSettings
from cw_tui.engine.worker.choosing import Choice, choose_adapter
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.setting_fields import ChoiceField, SettingField
from cw_tui.tui.dialogs.setting_values import fields_by_path, value_at, with_value
from cw_tui.tui.errors import EXPECTED_ERRORS
from cw_tui.tui.render import styled
from widgets.bars import Note
from widgets.pager import Line

# An adapter that can drive any program is useless without one of these, so they stand right under its name.
ESSENTIAL_OPTIONS = ("command", "preset", "pane")
LABEL_WIDTH = 16
TYPING_PAUSE_SECONDS = 0.4


class AgentChoice(VerticalGroup):
    DEFAULT_CSS = "AgentChoice > Note { margin-left: 17; }"

    def __init__(self, project: Project, initial: Raw) -> None:
        super().__init__()
        self._project = project
        self._initial = initial
        self._adapter_field = ChoiceField(
            "Agent",
            "agent.adapter",
            AgentSettings.model_fields["adapter"],
            initial,
            options=["auto", *registry.names()],
            help_text="← → choose. Its other options are at the end of the form.",
        )
        self._availability_note = Note(height_share=0.15)
        self._essential_options = VerticalGroup()
        self._other_options_heading = Note()
        self.other_options = VerticalGroup(self._other_options_heading)
        """The form puts these at its end."""
        self._fields_by_adapter: dict[str, list[SettingField]] = {}
        self._availability: dict[str, Availability] = {}
        self._automatic: Choice | None = None

    def compose(self) -> ComposeResult:
        yield self._adapter_field
        yield self._availability_note
        yield self._essential_options

    def on_mount(self) -> None:
        self.run_worker(self._probe_all())
        self.call_after_refresh(self._show_options)

    async def on_choice_input_changed(self) -> None:
        await self._show_options()

    @property
    def fields(self) -> list[SettingField]:
        return [self._adapter_field, *self._fields_by_adapter.get(self._adapter, [])]

    def applied_to(self, raw: Raw) -> Raw:
        raw = self._without_other_adapters_options(raw)
        for field in self.fields:
            raw = field.applied_to(raw)
        return raw

    def has_option(self, widget: Widget) -> bool:
        return self in widget.ancestors or self.other_options in widget.ancestors

    def probe_again(self) -> None:
        """Call it when an option has changed."""
        self.run_worker(self._probe_chosen(), group="chosen", exclusive=True)

    @property
    def _adapter(self) -> str:
        return self._adapter_field.input.value

    def _without_other_adapters_options(self, raw: Raw) -> Raw:
        """One adapter's options and channel mean nothing to another."""
        initial_adapter = value_at(self._initial, "agent.adapter") or "auto"
        if self._adapter == initial_adapter:
            return raw
        raw = with_value(raw, "agent.options", None)
        return with_value(raw, "agent.channel", None)

    async def _show_options(self) -> None:
        if self._adapter not in self._fields_by_adapter:
            await self._mount_options(self._adapter)
        for adapter, fields in self._fields_by_adapter.items():
            for field in fields:
                field.display = adapter == self._adapter
        heading = [styled.BLANK, styled.heading(f"Options of {self._adapter}")]
        self._other_options_heading.show(heading if self._fields_by_adapter.get(self._adapter) else [])
        self._show_availability()

    async def _mount_options(self, adapter: str) -> None:
        fields = self._create_option_fields(adapter)
        self._fields_by_adapter[adapter] = list(fields.values())
        essential = () if adapter in registry.AUTOMATIC else ESSENTIAL_OPTIONS
        await self._essential_options.mount_all(field for path, field in fields.items() if path in essential)
        others = {path: field for path, field in fields.items() if path not in essential}
        longest_label = max(map(len, others), default=0)
        for field in others.values():
            field.label.styles.width = max(LABEL_WIDTH, longest_label + 2)
        await self.other_options.mount_all(others.values())

    def _create_option_fields(self, adapter: str) -> dict[str, SettingField]:
        if adapter == "auto":
            return {}
        try:
            options = registry.load(adapter).Options
        except Unavailable:
            return {}  # its probe says why
        raw = self._without_other_adapters_options(self._initial)
        return {
            path: SettingField(path, f"agent.options.{path}", info, raw)
            for path, info in fields_by_path(options).items()
        }

    async def _probe_all(self) -> None:
        configured = AgentSettings.model_validate(self._initial.get("agent", {}))
        probed = await probe_adapters(self._project, [configured])
        with contextlib.suppress(Unavailable):
            self._automatic = await choose_adapter(
                self._project, self._project.root / configured.cwd, configured.session
            )
        self._availability = probed | self._availability  # a probe with the typed options is the better one
        self._show_availability()

    async def _probe_chosen(self) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        adapter = self._adapter
        if adapter == "auto":
            return
        try:
            agent = AgentSettings.model_validate(self.applied_to(self._initial)["agent"])
        except EXPECTED_ERRORS:
            return
        self._availability[adapter] = await probe_agent(self._project, agent)
        self._show_availability()

    def _show_availability(self) -> None:
        self._availability_note.show(self._availability_lines())
        marks = {adapter: styled.result_mark(found.usable) for adapter, found in self._availability.items()}
        self._adapter_field.input.set_marks(marks)

    def _availability_lines(self) -> list[Line]:
        has_probed_all = all(adapter in self._availability for adapter in registry.AUTOMATIC)
        if self._adapter == "auto" and has_probed_all:
            return self._automatic_choice_lines()
        found = self._availability.get(self._adapter)
        if not found:
            return styled.prose("Looking at what is installed…", styled.QUIET)
        if not found.usable:
            return styled.failure(found.detail)
        facts = (found.version or "ready", ", ".join(found.channels), found.detail)
        return [Line(styled.dotted(*map(styled.inline, facts)), Text("✔ ", styled.GOOD))]

    def _automatic_choice_lines(self) -> list[Line]:
        if self._automatic is None:
            return styled.failure("No known agent is installed. generic-cli drives any program.")
        adapter, reason = self._automatic
        found = self._availability[adapter]
        return styled.success(f"{adapter}: {reason}") if found.usable else styled.failure(found.detail)

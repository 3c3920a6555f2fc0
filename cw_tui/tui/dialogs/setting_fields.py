"""Form fields that each stand for one setting. An empty field leaves its setting at the default."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pydantic.fields import FieldInfo

from adapters.errors import UsageProblem
from adapters.text import plain
from cw_tui.config.raw import Raw
from cw_tui.tui.dialogs.form import FormField
from cw_tui.tui.dialogs.setting_values import (
    default_of,
    format_default,
    format_value,
    parse_value,
    value_at,
    with_value,
)
from widgets.inputs import ChoiceInput, LineInput, TextEditor

NO_COMMANDS = "none: only you can then confirm done"


class SettingField(FormField):
    def __init__(self, label: str, path: str, info: FieldInfo, raw: Raw, help_text: str = "") -> None:
        self.path = path
        self._info = info
        self.input = self._create_input(value_at(raw, path))
        self._initial_text = self.input.value
        super().__init__(label, self.input, help_text or info.description or "")

    @property
    def is_changed(self) -> bool:
        return self.input.value != self._initial_text

    @property
    def default(self) -> object:
        return default_of(self._info)

    def applied_to(self, raw: Raw) -> Raw:
        """A setting that was not touched stays exactly as it was."""
        if not self.is_changed:
            return raw
        text = self.input.value.strip()
        return with_value(raw, self.path, self._parse(text) if text else None)

    def _create_input(self, value: object) -> LineInput | TextEditor | ChoiceInput:
        return LineInput(format_value(value), format_default(self._info) or "not set")

    def _parse(self, text: str) -> object:
        return parse_value(self._info, text)


class ChoiceField(SettingField):
    input: ChoiceInput

    def __init__(
        self, label: str, path: str, info: FieldInfo, raw: Raw, options: Sequence[str], help_text: str
    ) -> None:
        self._options = options
        super().__init__(label, path, info, raw, help_text)

    def _create_input(self, value: object) -> ChoiceInput:
        return ChoiceInput(self._options, format_value(value) or self._options[0])


class CommandsField(SettingField):
    def _create_input(self, value: object) -> TextEditor:
        commands = value if isinstance(value, list) else []
        return TextEditor(plain("\n".join(commands)), NO_COMMANDS)

    def _parse(self, text: str) -> object:
        return [line.strip() for line in text.split("\n") if line.strip()]


class TimeWindowField(SettingField):
    def _create_input(self, value: object) -> LineInput:
        text = f"{value['from']}-{value['to']}" if isinstance(value, dict) else ""
        return LineInput(text, "always")

    def _parse(self, text: str) -> object:
        times = re.split(r"\s*[-–]\s*", text)
        if len(times) != 2:
            raise UsageProblem(f'"{text}" is not a time window. Write it as 23:00-08:00.')
        return {"from": times[0], "to": times[1]}

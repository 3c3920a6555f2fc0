"""Form fields that each stand for one setting. An empty field leaves its setting at the default."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pydantic.fields import FieldInfo

from adapters.errors import UsageProblem
from adapters.text import plain
from cw_tui.config.loading import Raw
from cw_tui.tui.dialogs.fields import Field
from cw_tui.tui.options import as_text, default_text, typed_value, value_at, with_value
from widgets.entries import Choice, Editor, Entry


class Setting(Field):
    def __init__(self, label: str, path: str, info: FieldInfo, raw: Raw, about: str = "") -> None:
        self._path, self._info = path, info
        self.entry = self._new_entry(value_at(raw, path))
        self._at_first = self.entry.value
        super().__init__(label, self.entry, about or info.description or "")

    @property
    def is_changed(self) -> bool:
        return self.entry.value != self._at_first

    def applied_to(self, raw: Raw) -> Raw:
        """What was not touched stays exactly as it was."""
        if not self.is_changed:
            return raw
        text = self.entry.value.strip()
        return with_value(raw, self._path, self._parsed(text) if text else None)

    def _new_entry(self, value: object) -> Entry | Editor | Choice:
        return Entry(as_text(value), default_text(self._info) or "not set")

    def _parsed(self, text: str) -> object:
        return typed_value(self._info, text)


class ChoiceSetting(Setting):
    def __init__(self, label: str, path: str, info: FieldInfo, raw: Raw, options: Sequence[str], about: str) -> None:
        self._options = options
        super().__init__(label, path, info, raw, about)

    def _new_entry(self, value: object) -> Choice:
        return Choice(self._options, as_text(value) or self._options[0])


class CommandsSetting(Setting):
    def _new_entry(self, value: object) -> Editor:
        commands = value if isinstance(value, list) else []
        return Editor(plain("\n".join(commands)), "none: only you can then confirm done")

    def _parsed(self, text: str) -> object:
        return [line.strip() for line in text.split("\n") if line.strip()]


class WindowSetting(Setting):
    def _new_entry(self, value: object) -> Entry:
        return Entry(f"{value['from']}-{value['to']}" if isinstance(value, dict) else "", "always")

    def _parsed(self, text: str) -> object:
        times = re.split(r"\s*[-–]\s*", text)
        if len(times) != 2:
            raise UsageProblem(f'"{text}" is not a time window. Write it as 23:00-08:00.')
        return {"from": times[0], "to": times[1]}

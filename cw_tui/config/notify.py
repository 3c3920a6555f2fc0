"""The `[notify]` table."""

from __future__ import annotations

from pydantic import StrictBool

from adapters.tables import Table


class NotifySettings(Table):
    beep: StrictBool = True
    only_on_end: StrictBool = False

"""Which limits the owner may give a run that has begun: only those that leave something to spend."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from adapters.errors import UsageProblem
from adapters.tables import explain
from cw_tui.config.settings import GuardSettings
from cw_tui.core.guards import LIMITS, ROUNDS, TIME, Limit, Limits, Spent

_BY_SETTING = {limit.setting: limit for limit in LIMITS}


def checked_limits(changes: Mapping[str, Any], spent: Mapping[str, Any], agent: str | None) -> dict[str, Any]:
    """Returns them as the settings spell them. None lifts a limit. `spent` has the fields of `Spent`."""
    checked = {}
    for setting, value in changes.items():
        limit = _BY_SETTING[setting]
        fault = _fault_of(limit, value, Spent.from_status(spent))
        if fault:
            by_whom = f" by {agent}" if agent else ""
            raise UsageProblem(
                f"{fault} Spent so far{by_whom}: {limit.format(spent[limit.measure])}. "
                "To stop the run, press s on the main screen."
            )
        checked[setting] = 0 if limit is TIME and value is None else value
    return checked


def _fault_of(limit: Limit, value: object, spent: Spent) -> str | None:
    if value is None:
        return "Rounds always have a limit. Write a number." if limit is ROUNDS else None
    try:
        guard = GuardSettings.model_validate({limit.setting: value})
    except ValidationError as error:
        return f"{explain(error, 'guard').removesuffix('.')}."
    if Limits({limit: getattr(guard, limit.setting)}).is_reached(limit, spent):
        return f"{limit.label}: the limit must be above what is spent."
    return None

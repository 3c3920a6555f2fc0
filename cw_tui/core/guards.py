"""The limits of a budget. The engine, the settings, `cw status` and the budget form all follow the table `LIMITS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cw_tui.core.stops import Stop
from cw_tui.core.units import money, span


class Spent(NamedTuple):
    rounds: int = 0
    seconds: float = 0
    cost_usd: float = 0

    @classmethod
    def from_status(cls, budget: Mapping[str, Any]) -> Spent:
        return cls._make(budget.get(measure) or 0 for measure in cls._fields)

    def plus(self, more: Spent) -> Spent:
        return Spent._make(map(sum, zip(self, more, strict=True)))


class Limit(NamedTuple):
    setting: str
    stop: Stop
    measure: str  # a field of Spent
    word: str  # beside its figure
    label: str  # in a form
    format: Callable[[float], str]
    message: str

    @property
    def column(self) -> str:
        """Its name in the store and in the status."""
        return f"max_{self.measure}"


_NO_ROUNDS = "The limit of {most} round{s} is reached."
_NO_TIME = "The time limit of {most} is reached."
_NO_MONEY = "{used} is spent, and the cap is {most}."

ROUNDS = Limit("max_rounds", Stop.MAX_ROUNDS, "rounds", "rounds", "Rounds", str, _NO_ROUNDS)
TIME = Limit("max_wall_clock", Stop.MAX_WALL_CLOCK, "seconds", "time", "Working time", span, _NO_TIME)
COST = Limit("max_cost_usd", Stop.MAX_COST, "cost_usd", "cost", "Cost in USD", money, _NO_MONEY)
LIMITS = (ROUNDS, TIME, COST)

LIMIT_SETTINGS = tuple(limit.setting for limit in LIMITS)
BUDGET_STOPS = tuple(limit.stop for limit in LIMITS)


class Reached(NamedTuple):
    limit: Limit
    message: str


class Limits(dict[Limit, float]):
    """Those that are in force, each with the most that may be spent."""

    @classmethod
    def from_settings(cls, guard: Mapping[str, Any]) -> Limits:
        limits = cls({limit: guard[limit.setting] for limit in LIMITS if guard.get(limit.setting) is not None})
        if limits.get(TIME) == 0:  # the setting's way to say "no limit"
            del limits[TIME]
        return limits

    @classmethod
    def from_columns(cls, budget: Mapping[str, Any]) -> Limits:
        return cls.from_settings({limit.setting: budget.get(limit.column) for limit in LIMITS})

    def is_reached(self, limit: Limit, spent: Spent) -> bool:
        return limit in self and round(getattr(spent, limit.measure), 9) >= self[limit]

    def reached(self, spent: Spent) -> Reached | None:
        for limit in (TIME, *LIMITS):  # time goes first, since it also ends a turn that is running
            if self.is_reached(limit, spent):
                used = limit.format(getattr(spent, limit.measure))
                most = limit.format(self[limit])
                return Reached(limit, limit.message.format(used=used, most=most, s="" if most == "1" else "s"))
        return None

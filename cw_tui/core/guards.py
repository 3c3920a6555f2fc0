"""The limits of a budget. The engine, the settings, `cw status` and the budget form all follow the table `LIMITS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cw_tui.core.stops import Stop
from cw_tui.core.units import amount, counted, money, span


class Spent(NamedTuple):
    rounds: int = 0
    seconds: float = 0
    cost_usd: float = 0
    tokens: int = 0

    @classmethod
    def from_status(cls, budget: Mapping[str, Any]) -> Spent:
        return cls._make(budget.get(measure) or 0 for measure in cls._fields)

    def against(self, limit: Limit) -> float:
        used: float = getattr(self, limit.measure)
        return used

    def plus(self, more: Spent) -> Spent:
        return Spent._make(map(sum, zip(self, more, strict=True)))

    def minus(self, less: Spent) -> Spent:
        return self.plus(Spent._make(-used for used in less))


class Limit(NamedTuple):
    setting: str
    stop: Stop
    measure: str  # a field of Spent
    word: str  # beside its figure
    label: str  # in a form
    format: Callable[[float], str]
    message: Callable[[float, float], str]  # from what is used, and the most allowed
    is_usage: bool = False  # the agents report it, and a review or a mention uses it up too

    @property
    def column(self) -> str:
        """Its name in the store and in the status."""
        return f"max_{self.measure}"


def _out_of_rounds(used: float, most: float) -> str:
    return f"The limit of {counted(int(most), 'round')} is reached."


def _out_of_time(used: float, most: float) -> str:
    return f"The time limit of {span(most)} is reached."


def _out_of_money(used: float, most: float) -> str:
    return f"{money(used)} is spent, and the cap is {money(most)}."


def _out_of_tokens(used: float, most: float) -> str:
    return f"{used:,.0f} tokens are used, and the limit is {most:,.0f}."


ROUNDS = Limit("max_rounds", Stop.MAX_ROUNDS, "rounds", "rounds", "Rounds", str, _out_of_rounds)
TIME = Limit("max_wall_clock", Stop.MAX_WALL_CLOCK, "seconds", "time", "Working time", span, _out_of_time)
COST = Limit("max_cost_usd", Stop.MAX_COST, "cost_usd", "cost", "Cost in USD", money, _out_of_money, is_usage=True)
TOKENS = Limit("max_tokens", Stop.MAX_TOKENS, "tokens", "tokens", "Tokens", amount, _out_of_tokens, is_usage=True)
LIMITS = (ROUNDS, TIME, COST, TOKENS)

LIMIT_SETTINGS = tuple(limit.setting for limit in LIMITS)
USAGE_LIMITS = tuple(limit for limit in LIMITS if limit.is_usage)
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

    @property
    def shown(self) -> list[Limit]:
        """Tokens are worth the room only where they are limited."""
        return [limit for limit in LIMITS if limit in self or limit is not TOKENS]

    def is_reached(self, limit: Limit, spent: Spent) -> bool:
        return limit in self and round(spent.against(limit), 9) >= self[limit]

    def reached(self, spent: Spent) -> Reached | None:
        for limit in (TIME, *LIMITS):  # time goes first, since it also ends a turn that is running
            if self.is_reached(limit, spent):
                return Reached(limit, limit.message(spent.against(limit), self[limit]))
        return None

"""The limits that end a run, and the times at which it waits."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, money, span

MINUTES_IN_A_DAY = 24 * 60
LONGEST_BACKOFF = 300.0
MOST_DOUBLINGS = 20
STAGGER_SECONDS = 2.0
STAGGER_SLOTS = 30


@dataclass(frozen=True)
class Limits:
    max_rounds: int | None = None
    max_wall_clock: float | None = None
    """0 is no limit either."""
    max_cost_usd: float | None = None

    def out_of_time(self, seconds: float) -> bool:
        return bool(self.max_wall_clock and seconds >= self.max_wall_clock)

    def out_of_money(self, cost_usd: float) -> bool:
        return self.max_cost_usd is not None and round(cost_usd, 9) >= self.max_cost_usd

    def reached(self, rounds: int, seconds: float, cost_usd: float) -> tuple[Stop, str] | None:
        if self.out_of_time(seconds):
            return Stop.MAX_WALL_CLOCK, f"The time limit of {span(self.max_wall_clock or 0)} is reached."
        if self.max_rounds is not None and rounds >= self.max_rounds:
            return Stop.MAX_ROUNDS, f"The limit of {counted(self.max_rounds, 'round')} is reached."
        if self.out_of_money(cost_usd):
            return Stop.MAX_COST, f"{money(cost_usd)} is spent, and the cap is {money(self.max_cost_usd)}."
        return None


def next_opening(now: datetime, start: str, end: str) -> datetime | None:
    """None inside the window, which may cross midnight. Times are naive and local, so daylight saving moves them."""
    opens = _minute_of_day(start)
    closes = _minute_of_day(end)
    minute = now.hour * 60 + now.minute
    is_always_open = opens == closes
    since_opening = (minute - opens) % MINUTES_IN_A_DAY
    length = (closes - opens) % MINUTES_IN_A_DAY
    if is_always_open or since_opening < length:
        return None
    until_opening = timedelta(minutes=(opens - minute) % MINUTES_IN_A_DAY)
    return now.replace(second=0, microsecond=0) + until_opening


def backoff(first: float, failures: int, *, longest: float = LONGEST_BACKOFF) -> float:
    """The wait after so many failures in a row. It doubles each time, and is never shorter than `first`."""
    doublings = min(failures - 1, MOST_DOUBLINGS)
    return float(min(first * 2**doublings, max(first, longest)))


def stagger(position: int) -> float:
    """Agents on one account should not all retry in the second in which its limit resets."""
    return STAGGER_SECONDS * (position % STAGGER_SLOTS) + 1


def _minute_of_day(time_of_day: str) -> int:
    hours, minutes = time_of_day.split(":")
    return (int(hours) * 60 + int(minutes)) % MINUTES_IN_A_DAY

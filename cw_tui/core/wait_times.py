"""How long to wait: for a time window, after a failure, and after a usage limit."""

from datetime import datetime, timedelta

MINUTES_IN_A_DAY = 24 * 60
LONGEST_BACKOFF = 300.0
MOST_DOUBLINGS = 20
STAGGER_SECONDS = 2.0
STAGGER_SLOTS = 30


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
    return next_time(now, start)


def next_time(now: datetime, time_of_day: str) -> datetime:
    """When the clock next shows that time. In that very minute, it is tomorrow."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    today = midnight + timedelta(minutes=_minute_of_day(time_of_day))
    return today if today > now else today + timedelta(days=1)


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

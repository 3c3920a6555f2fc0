"""Parsing `--on`. No I/O and no clock."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from adapters.errors import UsageProblem
from adapters.room.wire import timestamp
from adapters.tables import parse_duration, suggestion

CUES = ("message", "mention", "said")
"""One message is enough for these."""
SETTLING = (*CUES, "count")
"""`--settle` holds these back."""
FILTERED = (*SETTLING, "idle")
"""`--grep` and the like choose which messages count for these."""
CLOCKS = ("every", "after", "at", "cron")
TIMERS = (*CLOCKS, "check")
KINDS = (*FILTERED, *TIMERS, "closed")
WITHOUT_ARGUMENT = ("message", "mention", "closed")
WITH_DURATION = ("idle", "every", "after")
TRIGGERS_BYTES = 4000
LONGEST_PATTERN = 256
LONGEST_DURATION = 10 * 366 * 86400
# g, u and y change nothing about whether a JavaScript pattern is found, and scripts may carry them.
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "g": 0, "u": 0, "y": 0}
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d")


@dataclass(frozen=True)
class Trigger:
    kind: str
    argument: str
    zone: ZoneInfo
    amount: float = 0
    """The N of `count`, or a duration in seconds."""
    pattern: re.Pattern[str] | None = None

    @property
    def label(self) -> str:
        return f"{self.kind} {self.argument}".strip()

    @property
    def uses_zone(self) -> bool:
        if self.kind == "at" and not _TIME_OF_DAY.fullmatch(self.argument):
            return datetime.fromisoformat(self.argument).tzinfo is None
        return self.kind in ("at", "cron")

    @property
    def key(self) -> str:
        """What a stored deadline belongs to."""
        return f"{self.label} ({self.zone})" if self.uses_zone else self.label

    def deadline(self, now: float) -> float:
        """When a clock that is set at `now` fires."""
        local = datetime.fromtimestamp(now, self.zone)
        if self.kind == "cron":
            return next(CronSim(self.argument, local)).timestamp()
        if self.kind != "at":
            return now + self.amount
        if _TIME_OF_DAY.fullmatch(self.argument):
            moment = datetime.combine(local.date(), time.fromisoformat(self.argument.zfill(5)), self.zone)
            if moment.timestamp() <= now:
                moment += timedelta(days=1)
            return moment.timestamp()
        moment = datetime.fromisoformat(self.argument)
        return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()


def seconds(text: str) -> float:
    """As a duration in the settings, but a bare number means seconds, as it does for the reference client."""
    amount = parse_duration(f"{text}s" if text.isdigit() else text)
    if amount > LONGEST_DURATION:
        raise ValueError(f"{text!r} is over ten years")
    return amount


def parse_triggers(texts: list[str], zone_name: str) -> list[Trigger]:
    if len("".join(texts).encode(errors="replace")) > TRIGGERS_BYTES:
        raise UsageProblem(f"--on: the triggers are over {TRIGGERS_BYTES:,} bytes. Put a long check into a script.")
    zone = ZoneInfo(zone_name)
    triggers = [_parse_trigger(text, zone) for text in texts]
    by_label = {trigger.label: trigger for trigger in triggers}
    return list(by_label.values())


def _parse_trigger(text: str, zone: ZoneInfo) -> Trigger:
    kind, *rest = re.split(r"\s*:\s*|\s+", text.strip(), maxsplit=1)
    if kind.lower() not in KINDS:
        raise UsageProblem(f'--on "{text[:80]}": there is no such trigger. {suggestion(kind, KINDS)}')
    argument = _unquoted(rest[0]) if rest else ""
    try:
        return _trigger(kind.lower(), argument, zone)
    except (ValueError, OverflowError, re.error) as error:
        raise UsageProblem(f'--on "{text[:80]}": {error}. See `cw room watch --help`.') from None


def _unquoted(text: str) -> str:
    is_quoted = re.fullmatch(r"\"[^\"]*\"|'[^']*'", text)
    return text[1:-1] if is_quoted else text


def _trigger(kind: str, argument: str, zone: ZoneInfo) -> Trigger:
    if kind in WITHOUT_ARGUMENT:
        if argument:
            raise ValueError(f"{kind} takes no argument")
    elif not argument:
        raise ValueError(f"{kind} needs an argument")

    if kind == "said":
        return Trigger(kind, argument, zone, pattern=_pattern(argument))
    if kind == "count":
        return Trigger(kind, argument, zone, _count(argument))
    if kind in WITH_DURATION:
        return Trigger(kind, argument, zone, _duration(argument))
    trigger = Trigger(kind, argument, zone)
    if kind in ("at", "cron"):
        _validate_schedule(trigger)
    return trigger


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise ValueError("the count is a whole number from 1")
    return int(text)


def _duration(text: str) -> float:
    amount = seconds(text)
    if not amount:
        raise ValueError("the duration must be over 0")
    return amount


def _validate_schedule(trigger: Trigger) -> None:
    if trigger.kind == "cron" and len(trigger.argument.split()) != 5:
        raise ValueError('cron has five fields, such as "0 9 * * 1-5"')
    try:
        timestamp(trigger.deadline(0))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"that schedule never fires ({str(error).lower() or 'no such date'})") from None
    except ValueError:
        raise ValueError("write the time as 09:30 or 2031-01-31T09:30") from None


def _pattern(text: str) -> re.Pattern[str]:
    """`/pattern/flags` is a regular expression, and anything else is literal text."""
    if len(text) > LONGEST_PATTERN:
        raise ValueError(f"the text is over {LONGEST_PATTERN} characters")
    match = re.fullmatch(rf"/(.+)/([{''.join(_FLAGS)}]*)", text, re.DOTALL)
    if not match:
        return re.compile(re.escape(text))
    expression, letters = match.groups()
    flags = 0
    for letter in letters:
        flags |= _FLAGS[letter]
    return re.compile(expression, flags)

"""Reading `--on`. No I/O and no clock."""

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
FILTERED = (*SETTLING, "idle")
CLOCKS = ("every", "after", "at", "cron")
TIMERS = (*CLOCKS, "check")
KINDS = (*FILTERED, *TIMERS, "closed")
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
            today = datetime.combine(local.date(), time.fromisoformat(self.argument.zfill(5)), self.zone)
            return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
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
    zone, triggers = ZoneInfo(zone_name), []
    for text in texts:
        kind, argument = [*re.split(r"\s*:\s*|\s+", text.strip(), maxsplit=1), ""][:2]
        if kind.lower() not in KINDS:
            raise UsageProblem(f'--on "{text[:80]}": there is no such trigger. {suggestion(kind, KINDS)}')
        try:
            triggers.append(_trigger(kind.lower(), argument, zone))
        except (ValueError, OverflowError, re.error) as error:
            raise UsageProblem(f'--on "{text[:80]}": {error}. See `cw room watch --help`.') from None
    return list({trigger.label: trigger for trigger in triggers}.values())


def _trigger(kind: str, argument: str, zone: ZoneInfo) -> Trigger:
    if quoted := re.fullmatch(r"\"([^\"]*)\"|'([^']*)'", argument):
        argument = quoted[1] or quoted[2] or ""
    if bool(argument) == (kind in ("message", "mention", "closed")):
        raise ValueError(f"{kind} takes no argument" if argument else f"{kind} needs an argument")
    if kind == "said":
        return Trigger(kind, argument, zone, pattern=_pattern(argument))
    if kind == "count":
        if not re.fullmatch(r"[1-9][0-9]{0,8}", argument):
            raise ValueError("the count is a whole number from 1")
        return Trigger(kind, argument, zone, int(argument))
    if kind in ("idle", "every", "after"):
        if not (amount := seconds(argument)):
            raise ValueError("the duration must be over 0")
        return Trigger(kind, argument, zone, amount)
    trigger = Trigger(kind, argument, zone)
    if kind == "cron" and len(argument.split()) != 5:
        raise ValueError('cron has five fields, such as "0 9 * * 1-5"')
    try:
        timestamp(trigger.deadline(0))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"that schedule never fires ({str(error).lower() or 'no such date'})") from None
    except ValueError:
        raise ValueError("write the time as 09:30 or 2031-01-31T09:30") from None
    return trigger


def _pattern(text: str) -> re.Pattern[str]:
    if len(text) > LONGEST_PATTERN:
        raise ValueError(f"the text is over {LONGEST_PATTERN} characters")
    if expression := re.fullmatch(rf"/(.+)/([{''.join(_FLAGS)}]*)", text, re.DOTALL):
        return re.compile(expression[1], sum(_FLAGS[flag] for flag in set(expression[2])))
    return re.compile(re.escape(text))

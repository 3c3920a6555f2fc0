"""Command-line agents that reach usage limits."""

import time

from tests.lab.waiting import until

QUICK = {"backoff": "10ms"}
SHORT = 4
"""Seconds of a limit that a test waits out, and that a busy machine still notices in time."""


def limit(wait="2h"):
    return f"echo 'Usage limit reached. Try again in {wait}.' >&2; exit 1"


def knowing_limits(actor):
    return actor.table | {"options": actor.table["options"] | {"limit_pattern": "usage limit"}}


def changes_of_agent(box):
    return [event["summary"] for event in box.journal("fallback")]


def until_reset(box, seconds=SHORT):
    """Of the limit that has moved the work. A reset is rounded up, and the worker adds a second."""
    first_change = box.journal("fallback")[0]
    until(lambda: time.time() > first_change["at"] / 1000 + seconds + 2)

"""Why an agent cannot work, and for how long it is left alone while another can."""

from typing import Literal

from cw_tui.core.wait_times import backoff

Cause = Literal["limit", "account", "service", "crash", "program"]

IN_WORDS: dict[Cause, str] = {
    "limit": "has reached a usage limit",
    "account": "has a problem with its login or account",
    "service": "gets no answer from its model",
    "crash": "keeps failing",
    "program": "cannot be started",
}
MAY_PASS_SOON: tuple[Cause, ...] = ("service", "crash")

FIRST_REST = 300.0
LONGEST_REST = 3600.0
BACKOFFS_IN_A_SHORT_REST = 30


def rest_after(cause: Cause, tries: int, first_backoff: float) -> float:
    """Where no reset time is known. Each try costs a failed turn and two hand-overs, so they get rarer."""
    short_rest = max(1.0, BACKOFFS_IN_A_SHORT_REST * first_backoff)
    return backoff(short_rest if cause in MAY_PASS_SOON else FIRST_REST, tries, longest=LONGEST_REST)

"""Command-line agents that reach usage limits."""

QUICK = {"backoff": "10ms"}


def limit(wait="2h"):
    return f"echo 'Usage limit reached. Try again in {wait}.' >&2; exit 1"


def knowing_limits(actor):
    return actor.table | {"options": actor.table["options"] | {"limit_pattern": "usage limit"}}


def changes_of_agent(box):
    return [event["summary"] for event in box.journal("fallback")]

"""What a run's sandbox confines, in words."""

from typing import TypedDict


class Confined(TypedDict):
    checks: bool
    turns: bool
    network: bool
    """Whether what is confined may use it."""


NOTHING_CONFINED: Confined = {"checks": False, "turns": False, "network": True}


def confined_in_words(confined: Confined) -> str:
    parts = _parts(confined)
    if not parts:
        return "nothing is confined"
    return f"{' and '.join(parts)} are confined, {'with an open' if confined['network'] else 'with no'} network"


def confined_in_brief(confined: Confined) -> str:
    parts = _parts(confined)
    if not parts:
        return "no sandbox"
    return f"sandbox: {'+'.join(parts)}"


def _parts(confined: Confined) -> list[str]:
    switches = {"checks": confined["checks"], "turns": confined["turns"]}
    return [name for name, is_on in switches.items() if is_on]

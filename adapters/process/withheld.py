"""Variables that are for cw alone. They leave its environment, so that no child inherits them, however it starts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

ACCOUNT_KEY = "SHAREDNET_API_KEY"

_withheld: dict[str, str] = {}


def withhold(names: Iterable[str]) -> None:
    for name in names:
        if name in os.environ:
            _withheld[name] = os.environ.pop(name)


def restore_withheld(variables: Mapping[str, str]) -> None:
    """Takes over the variables that an earlier process of cw withheld."""
    _withheld.update(variables)


def own_environment() -> dict[str, str]:
    """The environment with the withheld variables: for cw's own use, and for a child that is cw."""
    return {**_withheld, **os.environ}

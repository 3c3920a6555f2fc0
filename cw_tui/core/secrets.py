"""Keeping keys and tokens out of what cw stores, prints and sends."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTHORIZATION|WEBHOOK|(?:^|_)(?:PASS|PAT|DSN)$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Anything shorter would also blank out ordinary words.
SHORTEST = 8

T = TypeVar("T")
Mask = Callable[[str], str]
"""Gives a text with its secrets replaced by their names."""


class Redactor:
    def __init__(self, variables: Iterable[tuple[str, str]]) -> None:
        self._names: dict[str, str] = {}
        for name, value in variables:
            names_a_file = name.upper().endswith(("_FILE", "_PATH", "_DIR"))
            whole = [value, *value.splitlines()] if _SECRET_NAME.search(name) and not names_a_file else []
            for secret in (*whole, *_URL_PASSWORD.findall(value)):
                if len(secret.strip()) >= SHORTEST:
                    self._names[secret.strip()] = name
        self._longest_first = sorted(self._names, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, f"[{self._names[secret]}]")
        return text


def masked(value: T, mask: Mask) -> T:
    """A copy of some JSON, with each of its texts masked."""
    if isinstance(value, str):
        return cast("T", mask(value))
    if isinstance(value, dict):
        return cast("T", {key: masked(each, mask) for key, each in value.items()})
    if isinstance(value, list | tuple):
        return cast("T", type(value)(masked(each, mask) for each in value))
    return value

"""Keeping keys and tokens out of what cw stores, prints and sends."""

from __future__ import annotations

import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTHORIZATION|WEBHOOK|(?:^|_)(?:PASS|PAT|DSN)$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Anything shorter would also blank out ordinary words.
SHORTEST = 8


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

"""Which variable names suggest a secret."""

from __future__ import annotations

import re

_PASSWORD_NAME = re.compile(r"PASS(?:W(?:OR)?D|PHRASE)|SECRET|(?<![A-Z])PASS(?![A-Z])|_PWD?(?![A-Z])", re.IGNORECASE)
_KEY_NAME = re.compile(
    r"(?:KEY|TOKEN|CREDENTIAL|AUTHORIZATION|WEBHOOK|COOKIE)S?(?![A-Z])|(?<![A-Z])(?:PAT|DSN|AUTH|AUTH_HEADER|SALT)$",
    re.IGNORECASE,
)


def is_password_name(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(name))


def is_secret_name(name: str) -> bool:
    return is_password_name(name) or bool(_KEY_NAME.search(name))

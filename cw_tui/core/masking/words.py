"""Telling what a person would type from what a generator would make."""

from __future__ import annotations

import re

_LETTERS = r"[a-z]{1,15}|[A-Z]{1,15}|(?:[a-z]{2,15})?(?:[A-Z][a-z]{2,15})+"
WORD = rf"(?:(?:{_LETTERS})[0-9]{{0,4}}|[0-9]{{1,5}})(?![A-Za-z0-9])"
"""Such as `shop`, `HTTP`, `readReply`, `sha256` or `8080`."""

_ORDINARY = re.compile(rf"""(?<![A-Za-z0-9]){WORD}|[-\s_./:,"{{}}=@]""")
_DEFAULTS = """
    a add admin anon api app auth change changeit changeme changethis client db debug default demo dev development
    django empty enter example fake false fill guest here id in insecure insert it jwt key local localhost mariadb me
    minio minioadmin mongo mongodb my mypassword mysecret mysql neo no none not null pass passwd password paste
    placeholder please postgres postgresql prod production put pw pwd rabbitmq real redacted redis replace replaceme
    required root sample secret set sk staging super supersecret test testing the this to todo token true undefined
    unset user username value with yes your
"""
_DEFAULT_WORDS = frozenset(_DEFAULTS.split())
_PLACEHOLDER_SYNTAX = re.compile(
    r"""  <[\w\ .:/-]*> | \[[\w\ .-]*\] | [\w-]{0,8}(?:[xX*.]{3,}|…)    # to be filled in, or blanked out
        | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$\(.*\) | %\w+% | %s         # a shell's or a format's
        | [$\#]?\{+[\w\ .()|-]*\}+                                     # a template's
    """,
    re.VERBOSE,
)


def without_words(text: str) -> str:
    """Of the same length, with spaces in place of words and separators."""
    return _ORDINARY.sub(lambda match: " " * len(match[0]), text)


def random_characters(text: str) -> int:
    return len(text) - without_words(text).count(" ")


def is_placeholder(value: str, name: str = "") -> bool:
    """Such as `postgres`, `your-api-key-here`, `${TOKEN}`, or `keycloak` for `KEYCLOAK_PASSWORD`."""
    if _PLACEHOLDER_SYNTAX.fullmatch(value):
        return True
    words = set(re.findall(r"[^-_. ]+", value.lower()))
    return words <= _DEFAULT_WORDS.union(name.lower().split("_"))

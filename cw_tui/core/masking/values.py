"""Which of some variables are secrets."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from cw_tui.core.masking.assignments import Variable, assignments
from cw_tui.core.masking.names import is_password_name, is_secret_name
from cw_tui.core.masking.words import WORD, is_placeholder, random_characters

MIN_PASSWORD_LENGTH = 4
MIN_DISTINCT_LENGTH = 8
# With this many random characters, a value is a key whatever its name.
KEY_LENGTH = 16

URL_PASSWORD = re.compile(
    r"""://(?P<user>[^/\s:@]{0,256}):(?!\d+[?#,/])          # not a port
        (?P<password>[^/\s"]{1,256}|[\w+][\w+/=]{0,254}[\w+=])@  # only one in base64 has slashes
    """,
    re.VERBOSE,
)
_LOOKUP_KEY_NAME = re.compile(r"(?:SORT|CACHE|PARTITION|PRIMARY|FOREIGN|ROUTING|HASH|RANGE|INDEX)_KEY$", re.IGNORECASE)
_ABOUT_A_SECRET = re.compile(r"[_-](?:FILE|PATH|DIR|NAME|ENV|TYPE|PREFIX|TTL|LENGTH|ALGORITHM)$", re.IGNORECASE)
_PATH = re.compile(r"(?:~|\.{0,2}|[A-Za-z]:)[/\\][\w./\\ -]*")


class Secret(NamedTuple):
    name: str
    value: str
    is_distinct: bool = True
    """False for a password as short as `admin1`, which a text may also hold as an ordinary word."""


def secrets_among(variables: Sequence[Variable], public: Collection[str], *, any_name: bool) -> Iterator[Secret]:
    """`public` has the names of the project's folders. With `any_name`, a random value counts whatever its name."""
    ordinary = {value for name, value in variables if not is_secret_name(name)}.union(public)
    for name, given in _with_inner_secrets(variables):
        value = given.strip()
        for password, _ in url_passwords(value):
            for spelling in (password, unquote(password)):
                yield from _secret(name, spelling, ordinary, is_password=True)
        if not _is_path(value) and not _ABOUT_A_SECRET.search(name):
            yield from _whole_value(name, value, ordinary, any_name=any_name)


def _whole_value(name: str, value: str, ordinary: Collection[str], *, any_name: bool) -> Iterator[Secret]:
    if not is_secret_name(name):
        if any_name and _is_key(value):
            yield Secret(name, value)
    elif any_name and _only_looks_like_a_reference(value):
        yield Secret(name, value)
    else:
        yield from _secret(name, value, ordinary, is_password=is_password_name(name))


def url_passwords(text: str) -> Iterator[tuple[str, int]]:
    """Each with its position."""
    for match in URL_PASSWORD.finditer(text):
        password = match["password"]
        if password != match["user"] and not is_placeholder(password):
            yield password, match.start("password")


def _with_inner_secrets(variables: Sequence[Variable]) -> Iterator[Variable]:
    """A connection string or a piece of JSON has a password among its parts."""
    for name, value in variables:
        yield name, value
        for inner_name, inner_value in assignments(value):
            if is_secret_name(inner_name):
                yield inner_name, inner_value


def _only_looks_like_a_reference(value: str) -> bool:
    """A generated password may begin with a dollar sign."""
    return bool(re.fullmatch(r"\$\w{7,}", value)) and random_characters(value[1:]) > 0


def _secret(name: str, value: str, ordinary: Collection[str], *, is_password: bool) -> Iterator[Secret]:
    value = re.sub(r"(?i)^(?:bearer|basic|token) +", "", value)
    is_ordinary_word = value in ordinary and random_characters(value) == 0
    if len(value) < MIN_PASSWORD_LENGTH or is_placeholder(value, name) or is_ordinary_word:
        return
    is_distinct = len(value) >= MIN_DISTINCT_LENGTH
    if is_password:
        yield Secret(name, value, is_distinct)
    elif is_distinct and not _is_identifier(name, value) and not _is_plain_address(name, value):
        yield Secret(name, value)


def _is_identifier(name: str, value: str) -> bool:
    """As in `SORT_KEY=created_at`."""
    if not _LOOKUP_KEY_NAME.search(name):
        return False
    is_words = re.fullmatch(rf"{WORD}(?:[_.-]{WORD})?", value) and not re.search(r"\d", value)
    return bool(is_words) and len(value) < KEY_LENGTH


def _is_plain_address(name: str, value: str) -> bool:
    """As in `TOKEN_URL=https://example.org/oauth/token`. Any webhook's address is a secret."""
    return "://" in value and "WEBHOOK" not in name.upper() and random_characters(value) < MIN_DISTINCT_LENGTH


def _is_path(value: str) -> bool:
    """A key in base64 may begin with a slash, and so may a password."""
    if not _PATH.fullmatch(value):
        return False
    is_one_name_after_a_slash = value.rfind("/") == 0
    if is_one_name_after_a_slash:
        return random_characters(value) == 0
    return "." in value or random_characters(value) <= len(value) // 2


def _is_key(value: str) -> bool:
    """Of a URL with a password, only that is masked."""
    is_one_piece = len(value.split()) == 1 and not URL_PASSWORD.search(value)
    return is_one_piece and random_characters(value) >= KEY_LENGTH

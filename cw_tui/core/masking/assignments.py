"""The names and values that a command or a connection string assigns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cw_tui.core.masking.names import is_secret_name
from cw_tui.core.masking.words import random_characters

Variable = tuple[str, str]

# With fewer random characters, what follows `--user name:` may be a group.
MIN_RANDOM = 8

_VALUE = r"""(?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|(?P<bare>(?:(?:Bearer|Basic|token)\ )?[^\s'";&|]+))"""
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?: --?(?P<flag>\w[\w-]+)[= ] (?!--|-[A-Za-z-]+[= ])  # not before another flag
                    | (?P<name>[\w-]+) (?:=|:\ |":\ ?|:(?=Bearer\ |Basic\ )) )"""
    + _VALUE,
    re.VERBOSE,
)
# By program, since to others the same letter means something else.
_PASSWORD_OPTIONS = {
    "curl|https?|xh": r"""(?:-[uUa] ?|--(?:proxy-user|user|auth)[= ])['"]?[\w.@-]*:""",
    "mysql[a-z]*|mariadb[a-z-]*": "-p",
    "sshpass|mongo(?:sh|dump|restore)|(?:docker|podman) login": "-p ?",
    "redis-cli|valkey-cli": "-a ",
}
_PASSWORD_ARGUMENTS = [
    re.compile(rf"(?:(?<![\w./-])|(?<=bin/))(?:{programs}) (?:[^;&|]{{0,300}}? )??{option}{_VALUE}")
    for programs, option in _PASSWORD_OPTIONS.items()
]
_USER_ARGUMENT = re.compile(rf"""(?<![\w-])(?:-u|--user)[= ]['"]?[\w.@-]+:{_VALUE}""")


def assignments(command: str) -> Iterator[Variable]:
    """`NAME=value`, `--name value` and `Name: value`, as in a shell command, a URL's query, a header or JSON."""
    for match in _ASSIGNMENT.finditer(command):
        name = match["flag"] or match["name"]
        value = _value_of(match)
        yield name, value
        if not is_secret_name(name):  # such as --header 'Authorization: ...'
            yield from _inner_assignments(value)
    for password in _passwords_in_options(command):
        yield "PASSWORD", password


def _passwords_in_options(command: str) -> Iterator[str]:
    for argument in _PASSWORD_ARGUMENTS:
        yield from map(_value_of, argument.finditer(command))
    for password_or_group in map(_value_of, _USER_ARGUMENT.finditer(command)):
        if random_characters(password_or_group) >= MIN_RANDOM:
            yield password_or_group


def _value_of(match: re.Match[str]) -> str:
    return match["single"] or match["double"] or match["bare"] or ""


def _inner_assignments(value: str) -> Iterator[Variable]:
    for match in re.finditer(r"(?<![\w-])([\w-]+)(?:=|: )([^&]+)", value):
        yield match[1], match[2]

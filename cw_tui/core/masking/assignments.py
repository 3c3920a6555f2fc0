"""The values that a command or a connection string gives, each with its name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cw_tui.core.masking.names import is_secret_name
from cw_tui.core.masking.words import random_characters

Variable = tuple[str, str]

# With fewer random characters, what follows `--user name:` may be a group.
FEWEST_RANDOM = 8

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
    for found in _ASSIGNMENT.finditer(command):
        name, value = found["flag"] or found["name"], _value_of(found)
        yield name, value
        if not is_secret_name(name):  # such as --header 'Authorization: ...'
            yield from _inner_assignments(value)
    for argument in _PASSWORD_ARGUMENTS:
        yield from (("PASSWORD", _value_of(found)) for found in argument.finditer(command))
    for password_or_group in map(_value_of, _USER_ARGUMENT.finditer(command)):
        if random_characters(password_or_group) >= FEWEST_RANDOM:
            yield "PASSWORD", password_or_group


def _value_of(found: re.Match[str]) -> str:
    return found["single"] or found["double"] or found["bare"] or ""


def _inner_assignments(value: str) -> Iterator[Variable]:
    for found in re.finditer(r"(?<![\w-])([\w-]+)(?:=|: )([^&]+)", value):
        yield found[1], found[2]

"""Sending a notice to a webhook and to chat services.

A child process does the sending. The HTTP libraries log addresses, which hold secrets, and cannot be interrupted;
in a child their logs go nowhere, a time limit holds, and their memory is given back.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from adapters.process.commands import python_module, run
from adapters.process.withheld import own_environment

REQUEST_SECONDS = 15
START_SECONDS = 15
SHORTEST_SECRET = 8

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Z_][A-Z0-9_]*))")
# An address may hold these, as in `ntfy://host/cw-$USER`, and they are no secret.
_EVERY_PROGRAMS = ("HOME", "HOST", "HOSTNAME", "LOGNAME", "USER", "USERNAME")
# What Slack, Discord, Feishu and their like take as a call to everyone, or to someone.
_MENTION = re.compile(r"<(?=[!@#]|at\b)|@(?=(?:everyone|here|channel|all|room)\b)")


@dataclass(frozen=True)
class Address:
    label: str
    """Names it in a warning, in place of the URL."""
    kind: Literal["webhook", "apprise"]
    url: str


def unset_variables(url: str) -> list[str]:
    return [name for name in _variables(url) if not own_environment().get(name)]


def secret_variables(url: str) -> list[str]:
    return [name for name in _variables(url) if name not in _EVERY_PROGRAMS]


def spellings(url: str) -> list[str]:
    """Each text that would give the address away."""
    texts = [own_environment().get(name, "") for name in secret_variables(url)]
    if not unset_variables(url):
        texts += [_filled(url), _filled(url).partition("://")[2]]
    return [text for text in texts if len(text) >= SHORTEST_SECRET]


async def post(addresses: Sequence[Address], title: str, text: str) -> list[str]:
    """Returns a warning for each address that failed."""
    faults = {address: f"${names[0]} is not set" for address in addresses if (names := unset_variables(address.url))}
    if ready := [address for address in addresses if address not in faults]:
        faults |= zip(ready, await _in_child(ready, _without_mentions(title), _without_mentions(text)), strict=True)
    return [f"The notice did not reach {each.label}: {faults[each]}." for each in addresses if faults[each]]


async def _in_child(addresses: Sequence[Address], title: str, text: str) -> list[str]:
    jobs = [[each.kind, _filled(each.url)] for each in addresses]
    order = json.dumps({"jobs": jobs, "title": title, "text": text, "seconds": REQUEST_SECONDS})
    done = await run(python_module("adapters.notify.sender"), stdin=order, timeout=START_SECONDS + REQUEST_SECONDS)
    results = dict(json.loads(line) for line in done.stdout.splitlines() if re.fullmatch(r'\[\d+, ".*"\]', line))
    unheard = "no answer in time" if done.exit_code is None else f"the sender ended with exit {done.exit_code}"
    return [results.get(number, unheard) for number in range(len(addresses))]


def _variables(url: str) -> list[str]:
    return [match[1] or match[2] for match in _VARIABLE.finditer(url)]


def _filled(url: str) -> str:
    return _VARIABLE.sub(lambda match: own_environment()[match[1] or match[2]], url)


def _without_mentions(text: str) -> str:
    return _MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)

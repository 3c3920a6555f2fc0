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
# An address may hold these, as in `ntfy://host/cw-$USER`, and they are not secret.
_PUBLIC_VARIABLES = ("HOME", "HOST", "HOSTNAME", "LOGNAME", "USER", "USERNAME")
_RESULT_LINE = re.compile(r'\[\d+, ".*"\]')
# What Slack, Discord, Feishu and their like take as a mention of everyone, or of someone.
_MENTION = re.compile(r"<(?=[!@#]|at\b)|@(?=(?:everyone|here|channel|all|room)\b)")


@dataclass(frozen=True)
class Address:
    label: str
    """Names it in a warning, in place of the URL."""
    kind: Literal["webhook", "apprise"]
    url: str


def unset_variables(url: str) -> list[str]:
    return [name for name in _variable_names(url) if not own_environment().get(name)]


def secret_variables(url: str) -> list[str]:
    return [name for name in _variable_names(url) if name not in _PUBLIC_VARIABLES]


def spellings(url: str) -> list[str]:
    """Each text that would give the address away."""
    texts = [own_environment().get(name, "") for name in secret_variables(url)]
    if not unset_variables(url):
        expanded = _expand_variables(url)
        without_scheme = expanded.partition("://")[2]
        texts += [expanded, without_scheme]
    return [text for text in texts if len(text) >= SHORTEST_SECRET]


async def post(addresses: Sequence[Address], title: str, text: str) -> list[str]:
    """Returns a warning for each address that failed."""
    errors = {}
    ready = []
    for address in addresses:
        unset = unset_variables(address.url)
        if unset:
            errors[address] = f"${unset[0]} is not set"
        else:
            ready.append(address)
    if ready:
        results = await _send_in_child(ready, _without_mentions(title), _without_mentions(text))
        errors.update(zip(ready, results, strict=True))
    failed = [address for address in addresses if errors[address]]
    return [f"The notice did not reach {address.label}: {errors[address]}." for address in failed]


async def _send_in_child(addresses: Sequence[Address], title: str, text: str) -> list[str]:
    """The error for each address, or "" for one that was reached."""
    jobs = [[address.kind, _expand_variables(address.url)] for address in addresses]
    request = json.dumps({"jobs": jobs, "title": title, "text": text, "seconds": REQUEST_SECONDS})
    child = await run(python_module("adapters.notify.sender"), stdin=request, timeout=START_SECONDS + REQUEST_SECONDS)
    result_lines = [line for line in child.stdout.splitlines() if _RESULT_LINE.fullmatch(line)]
    error_by_job = dict(json.loads(line) for line in result_lines)
    no_result = "no answer in time" if child.exit_code is None else f"the sender ended with exit {child.exit_code}"
    return [error_by_job.get(number, no_result) for number in range(len(addresses))]


def _variable_names(url: str) -> list[str]:
    return [match[1] or match[2] for match in _VARIABLE.finditer(url)]


def _expand_variables(url: str) -> str:
    return _VARIABLE.sub(lambda match: own_environment()[match[1] or match[2]], url)


def _without_mentions(text: str) -> str:
    return _MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)

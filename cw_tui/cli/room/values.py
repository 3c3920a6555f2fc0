"""Reading the values of `cw room`'s flags. Each function is a `type` for argparse."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TypeVar

from adapters.text import is_utf8

T = TypeVar("T")

MAX_PORT = 65535


def duration(value: str) -> float:
    from cw_tui.rooms.triggers import seconds

    return _keeping_its_message(seconds, value)


def positive_duration(value: str) -> float:
    amount = duration(value)
    if not amount:
        raise argparse.ArgumentTypeError("must be over 0")
    return amount


def whole_number(value: str) -> int:
    from adapters.room.wire import is_number

    if not is_number(value):
        raise argparse.ArgumentTypeError(f"{value[:40]!r} is not a whole number")
    return int(value)


def port(value: str) -> int:
    number = whole_number(value)
    if number > MAX_PORT:
        raise argparse.ArgumentTypeError(f"a port is at most {MAX_PORT}")
    return number


def text(value: str) -> str:
    if not is_utf8(value):
        raise argparse.ArgumentTypeError("is not valid UTF-8")
    return value


def display_name(value: str) -> str:
    from adapters.room.wire import LONGEST_NAME

    name = value.strip().removeprefix("@")
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise argparse.ArgumentTypeError(f"takes 1 to {LONGEST_NAME} characters on one line")
    return name


def adapter(value: str) -> str:
    from cw_tui.config.settings import known_adapter

    return _keeping_its_message(known_adapter, value)


def _keeping_its_message(read: Callable[[str], T], value: str) -> T:
    """argparse would replace a ValueError's message with its own."""
    try:
        return read(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

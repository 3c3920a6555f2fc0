"""The flags that several commands share, and what to do about one that does not apply."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.cli.output import warn
from cw_tui.store.project import Project

SQLITE_INTEGER_BITS = 63


def project_of(args: argparse.Namespace) -> Project:
    return Project.find(args.cwd)


def config_of(args: argparse.Namespace) -> Path | None:
    from cw_tui.client.named_files import find_config

    return find_config(args.config, args.cwd)


def path_of(args: argparse.Namespace, name: str = ".") -> Path:
    """A path that the user typed, which is relative to --cwd."""
    cwd = Path(args.cwd or ".").expanduser()
    return (cwd / Path(name).expanduser()).absolute()


def add_agent_name(parser: argparse.ArgumentParser, meaning: str) -> None:
    """Both `cw pause api` and `cw pause --name api`."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument("agent_name", nargs="?", metavar="AGENT", help=meaning)
    either.add_argument("--name", metavar="AGENT", help="the same")


def agent_name_of(args: argparse.Namespace) -> str | None:
    name: str | None = args.name or args.agent_name
    return name


def add_run_number(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", type=number, metavar="N", help="an earlier run (`cw runs`), in place of the latest")


def number(text: str) -> int:
    """The number of a run, a round or a backup. argparse prints this function's name in its error."""
    value = int(text)
    if value.bit_length() > SQLITE_INTEGER_BITS:
        raise ValueError(text)
    return value


def given_flags(args: argparse.Namespace, flags: Iterable[str]) -> list[str]:
    return [flag for flag in flags if _is_given(args, flag)]


def ignore_flags(args: argparse.Namespace, flags: Iterable[str], cause: str) -> None:
    """Removes them from `args`, with a warning."""
    for flag in given_flags(args, flags):
        warn(f"{flag} has no effect: {cause}.")
        setattr(args, _destination(flag), None)


def refuse_flags(args: argparse.Namespace, flags: Iterable[str], cause: str) -> None:
    given = given_flags(args, flags)
    if given:
        raise UsageProblem(f"{given[0]} {cause}.")


def _is_given(args: argparse.Namespace, flag: str) -> bool:
    value = getattr(args, _destination(flag), None)
    return value is not None and value is not False  # 0 counts as given


def _destination(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")

"""`cw toast`."""

from __future__ import annotations

import argparse
import shlex
from typing import TYPE_CHECKING

from adapters.text import one_line, plain
from cw_tui.cli.common import say, settings_of, warn

if TYPE_CHECKING:
    from cw_tui.config.notify import NotifySettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--title", metavar="TEXT", help="the first line")
    parser.add_argument("--text", default="Notifications work.", metavar="TEXT", help="the rest")
    parser.add_argument("--appid", metavar="ID", help="the application that the toast comes from")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--script", action="store_true", help="print the command that would show it, and show nothing")
    way.add_argument("--all", action="store_true", help="notify as a run would: also bell, webhook and services")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from adapters.notify import toast
    from cw_tui.engine.output.notices import addresses, send_notice, toast_for

    settings = _with_flags(settings_of(args).settings.notify, args)
    title, text = one_line(args.title or "") or "Cyber Overseer", plain(args.text)
    if args.all:
        warnings = asyncio.run(send_notice(settings, title, text))
        return _tell([address.label for address in addresses(settings)], warnings)
    sample = toast_for(settings, title, text)
    if args.script:
        command = toast.command_for(sample)
        for name, value in command.env.items():
            say(f"{name}={shlex.quote(value)}")
        say(shlex.join(command.argv))
    else:
        asyncio.run(toast.show(sample))
        say("The desktop took the toast.")
    return 0


def _with_flags(settings: NotifySettings, args: argparse.Namespace) -> NotifySettings:
    changes: dict[str, object] = {"toast_app_id": args.appid} if args.appid else {}
    if not isinstance(settings.toast, bool | str):
        overridden = [key for key, flag in (("title", args.title), ("app_id", args.appid)) if flag]
        changes["toast"] = settings.toast.model_copy(update=dict.fromkeys(overridden))
    return settings.model_copy(update=changes)


def _tell(labels: list[str], warnings: list[str]) -> int:
    for warning in warnings:
        warn(warning)
    if not labels:
        say("Neither notify.webhook nor notify.urls is set, so nothing left this machine.")
    elif reached := [label for label in labels if not any(label in warning for warning in warnings)]:
        say(f"Sent to {', '.join(reached)}.")
    return 1 if warnings else 0

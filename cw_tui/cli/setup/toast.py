"""`cw toast`."""

from __future__ import annotations

import argparse
import shlex
from typing import TYPE_CHECKING

from cw_tui.cli.output import say, warn
from cw_tui.cli.setting_flags import settings_of

if TYPE_CHECKING:
    from cw_tui.client.setup.sample_notice import SampleNotice


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--title", metavar="TEXT", help="the first line")
    parser.add_argument("--text", default="Notifications work.", metavar="TEXT", help="the rest")
    parser.add_argument("--appid", metavar="ID", help="the application that the toast comes from")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--script", action="store_true", help="print the command that would show it, and show nothing")
    way.add_argument(
        "--all", action="store_true", help="notify as a run would: also bell, webhook, services and reply topic"
    )


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.setup.sample_notice import SampleNotice

    notice = SampleNotice(settings_of(args).settings.notify, args.title, args.text, args.appid)
    if args.all:
        return _send_everywhere(notice)
    if args.script:
        _print_command(notice)
    else:
        notice.show_toast()
        say("The desktop took the toast.")
    return 0


def _print_command(notice: SampleNotice) -> None:
    argv, env = notice.toast_command()
    for name, value in env.items():
        say(f"{name}={shlex.quote(value)}")
    say(shlex.join(argv))


def _send_everywhere(notice: SampleNotice) -> int:
    sent = notice.send_everywhere()
    for warning in sent.warnings:
        warn(warning)
    if not sent.addresses:
        say("No webhook, service or reply topic is set, so nothing left this machine.")
    elif sent.reached:
        say(f"Sent to {', '.join(sent.reached)}.")
    return 1 if sent.warnings else 0

"""`cw room`: the flags of its subcommands. Each one's code is imported only when it runs."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

from cw_tui.cli.common import ignore_flags

T = TypeVar("T")

TRIGGERS = """\
triggers (--on repeats, and any one wakes):
  message          a message from somebody else
  mention          a message that addresses this seat
  said TEXT        a message that contains TEXT, or matches /pattern/flags
  count N          N messages have gathered
  idle D           messages have gathered, and none came for D (90, 90s, 15m, 2h, 1d)
  every D          D has passed since the start or the end of the last run
  after D          once, D after the first start
  at T             once, at 2031-01-31T09:30 or the next 09:30
  cron "m h dom mon dow"
  check CMD        a shell command turns from failing to passing
  closed           the Room is closed
"""


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, *, seated: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(room_command=(f"cw_tui.cli.room_{module}", name))
        if seated:
            sub.add_argument("--seat", metavar="NAME", help="a seat's name or id, where the project has several")
        return sub

    _join(command("join", "talk", "Take a seat in a Room.", seated=False))
    _json(command("whoami", "talk", "Show this seat, its Room, and the members with their ids."))
    _say(command("say", "talk", "Post a message."))
    _read(command("read", "talk", "Print messages. It acks nothing."))
    _wait(command("wait", "listen", "Wait for one wake, and print it."))
    ack = command("ack", "listen", "Mark a wake, or everything through a sequence number, as dealt with.")
    ack.add_argument("what", metavar="WAKE|N", type=_text, help="a wake's id, or a sequence number")
    _watch(command("watch", "listen", "Run a command for each wake."))
    _serve(command("serve", "serve", "Hand mentions to an agent of this project, and post its answers."))
    command("stop", "listen", "End this seat's listener.")
    retry = command("retry", "listen", "Try a wake that was set aside again.")
    retry.add_argument("wake", metavar="WAKE", type=_text, help="its id, from `cw room status`")
    _json(command("status", "status", "Show how far each seat is online: process, connection, delivery, reply."))
    _soak(command("soak", "status", "Probe a listener for a time, and write an acceptance report."))
    command("forget", "talk", "Delete a seat's token and records from this machine.")
    _host(command("host", "host", "Run a Room on this machine, and print its invite.", seated=False))


def main(args: argparse.Namespace) -> int:
    module, name = args.room_command
    if name not in ("wait", "watch", "serve"):
        ignore_flags(args, ["--config"], f"`cw room {name}` reads no settings file")
    code: int = getattr(import_module(module), name)(args)
    return code


def _read_with(read: Callable[[str], T], text: str) -> T:
    """argparse would put words of its own in place of a ValueError's."""
    try:
        return read(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None


def _duration(text: str) -> float:
    from cw_tui.rooms.triggers import seconds

    return _read_with(seconds, text)


def _positive_duration(text: str) -> float:
    if not (amount := _duration(text)):
        raise argparse.ArgumentTypeError("must be over 0")
    return amount


def _whole(text: str) -> int:
    from adapters.room.wire import is_number

    if not is_number(text):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a whole number")
    return int(text)


def _text(text: str) -> str:
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise argparse.ArgumentTypeError("is not valid UTF-8")
    return text


def _name(text: str) -> str:
    from adapters.room.wire import LONGEST_NAME

    name = text.strip().removeprefix("@")
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise argparse.ArgumentTypeError(f"takes 1 to {LONGEST_NAME} characters on one line")
    return name


def _adapter(text: str) -> str:
    from cw_tui.config.settings import known_adapter

    return _read_with(known_adapter, text)


def _port(text: str) -> int:
    if (port := _whole(text)) > 65535:
        raise argparse.ArgumentTypeError("a port is at most 65535")
    return port


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--grep", metavar="TEXT", help="only messages that contain this, in any case")
    parser.add_argument("--from-instance", metavar="ID", help="only messages from this sender (i_...)")
    parser.add_argument("--from-agent", metavar="ID", help="only messages under this agent tag (a_..., or default)")


def _join(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("invite", nargs="*", help="the invite's text or link; without it, or with -, read from stdin")
    parser.add_argument("--name", type=_name, required=True, help="what others write after @")
    parser.add_argument("--guest", action="store_true", help="join as a guest even if SHAREDNET_API_KEY is set")
    _json(parser)


def _say(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", type=_text, help="the message; without it, or with -, read from stdin")
    parser.add_argument("--reply-to", metavar="ID", help="the message (msg_...) that this answers")
    parser.add_argument("--key", metavar="UUID", help="an idempotency key: the same key and text post once")
    _json(parser)


def _read(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--after", metavar="N", type=_whole, help="from after this sequence number on")
    parser.add_argument("--before", metavar="N", type=_whole, help="up to before this sequence number")
    limit = "at most so many, or 0 for all (default: 50; the newest, unless --after is given)"
    parser.add_argument("--limit", metavar="N", type=_whole, default=50, help=limit)
    _filters(parser)
    _json(parser)


def _listening(parser: argparse.ArgumentParser, default: str) -> None:
    parser.epilog, parser.formatter_class = TRIGGERS, argparse.RawDescriptionHelpFormatter
    parser.set_defaults(default_trigger=default)
    add = parser.add_argument
    add("--on", metavar="TRIGGER", action="append", nargs="+", type=_text, help=f"when to wake (default: {default})")
    add("--settle", metavar="D", type=_duration, help="message, mention, said and count wait for this much quiet")
    _filters(parser)
    add("--check-every", metavar="D", type=_positive_duration, help="how often a check runs (default: 60s)")
    add("--timezone", "--tz", metavar="ZONE", help="for `at` and `cron`, in place of room.timezone (default: UTC)")
    add("--rearm", action="store_true", help="set all timers anew, in place of going on with their stored deadlines")
    add("--push-url", metavar="URL", type=_text, help="let the server ring at this address, in place of long polls")
    add("--push-port", metavar="N", type=_port, help="the loopback port to which that address leads")


def _wait(parser: argparse.ArgumentParser) -> None:
    _listening(parser, "message")
    modes = "manual: the wake comes back until `cw room ack` names it (default: on-delivery)"
    parser.add_argument("--ack", choices=("on-delivery", "manual"), default="on-delivery", help=modes)
    parser.add_argument("--timeout", metavar="D", type=_duration, help="give up after this long, with exit code 3")
    parser.add_argument("--json", action="store_true", help="print a line of JSON (default without a terminal)")


def _tries(parser: argparse.ArgumentParser) -> None:
    meaning = "tries before a message is set aside, in place of room.max_tries"
    parser.add_argument("--max-tries", "--max-failures", metavar="N", type=_whole, help=meaning)


def _watch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", metavar="CMD", required=True, help="a shell command; it gets the wake on stdin")
    parser.add_argument("--reply", action="store_true", help="post what the command prints")
    _tries(parser)
    _listening(parser, "message")


def _serve(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--headless", action="store_true", help="stay in the foreground and print events (default without a terminal)")
    add("--name", metavar="AGENT", help="the agent that answers, where the project has several")
    add("--adapter", "--agent", metavar="ID", type=_adapter, help="which agent program, in place of agent.adapter")
    add("--session", metavar="ID", type=_text, help="the conversation to bind: an id from `cw sessions`, or new")
    admit = parser.add_mutually_exclusive_group().add_argument
    admit("--allow", metavar="ID", action="append", default=[], help="a sender to admit besides room.allow; repeats")
    admit("--allow-anyone", action="store_true", help="let everybody in the Room set the agent to work")
    add("--prompt", metavar="TEXT", type=_text, help="a standing instruction of yours, such as what a timer is for")
    _tries(parser)
    _listening(parser, "mention")


def _soak(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--for", dest="duration", metavar="D", type=_positive_duration, required=True, help="how long, such as 24h")
    add("--every", metavar="D", type=_positive_duration, default=300, help="the time between probes (default: 5m)")
    add("--to", metavar="NAME", help="the member to probe (default: this project's listener); --seat posts the probes")
    add("--patience", metavar="D", type=_duration, default=120, help="the wait for the last replies (default: 2m)")
    add("--report", metavar="FILE", help="where the report goes (default: .cyber/ROOM-SOAK.md)")


def _host(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", metavar="N", type=_port, help="on 127.0.0.1 (default: as before, else a free one)")
    parser.add_argument("--name", type=_name, help="a new Room's name (default: the project's)")
    parser.add_argument("--data", metavar="DIR", help="where the Room is kept (default: with the project's state)")
    change = parser.add_argument_group("in place of running, for a host that exists").add_mutually_exclusive_group()
    change.add_argument("--invite", action="store_true", help="print the invite")
    change.add_argument("--new-invite", action="store_true", help="revoke all invites, and print a new one")
    change.add_argument("--account-key", action="store_true", help="print the owner's account key")
    change.add_argument("--close", action="store_true", help="close the Room")
    change.add_argument("--reopen", action="store_true", help="open it again")
    change.add_argument("--revoke", metavar="ID", help="make a member's token stop working")
    change.add_argument("--remove", metavar="ID", help="take a member's seat away")

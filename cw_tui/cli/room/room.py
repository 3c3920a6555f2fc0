"""`cw room`: its subcommands and their flags.

A subcommand is a function of its own name, in a module of this folder that is imported only when it runs.
"""

from __future__ import annotations

import argparse
from importlib import import_module

from cw_tui.cli.flags import ignore_flags
from cw_tui.cli.room import values

WITH_SETTINGS = ("wait", "watch", "serve")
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

    def command(name: str, module: str, summary: str, *, takes_seat: bool = True) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.set_defaults(room_command=name, room_module=f"cw_tui.cli.room.{module}")
        if takes_seat:
            subparser.add_argument("--seat", metavar="NAME", help="a seat's name or id, where the project has several")
        return subparser

    _join_flags(command("join", "talk", "Take a seat in a Room.", takes_seat=False))
    _json_flag(command("whoami", "talk", "Show this seat, its Room, and the members with their ids."))
    _say_flags(command("say", "talk", "Post a message."))
    _read_flags(command("read", "talk", "Print messages. It acks nothing."))
    _wait_flags(command("wait", "listen", "Wait for one wake, and print it."))
    _ack_flags(command("ack", "listen", "Mark a wake, or everything through a sequence number, as dealt with."))
    _watch_flags(command("watch", "listen", "Run a command for each wake."))
    _serve_flags(command("serve", "serve", "Hand mentions to an agent of this project, and post its answers."))
    command("stop", "listen", "End this seat's listener.")
    _retry_flags(command("retry", "listen", "Try a wake that was set aside again."))
    _json_flag(command("status", "status", "Show how far each seat is online: process, connection, delivery, reply."))
    _soak_flags(command("soak", "soak", "Probe a listener for a time, and write an acceptance report."))
    command("forget", "talk", "Delete a seat's token and records from this machine.")
    _host_flags(command("host", "host", "Run a Room on this machine, and print its invite.", takes_seat=False))


def main(args: argparse.Namespace) -> int:
    name = args.room_command
    if name not in WITH_SETTINGS:
        ignore_flags(args, ["--config"], f"`cw room {name}` reads no settings file")
    subcommand = getattr(import_module(args.room_module), name)
    exit_code: int = subcommand(args)
    return exit_code


def _json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _filter_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--grep", metavar="TEXT", help="only messages that contain this, in any case")
    parser.add_argument("--from-instance", metavar="ID", help="only messages from this sender (i_...)")
    parser.add_argument("--from-agent", metavar="ID", help="only messages under this agent tag (a_..., or default)")


def _join_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("invite", nargs="*", help="the invite's text or link; without it, or with -, read from stdin")
    parser.add_argument("--name", type=values.display_name, required=True, help="what others write after @")
    parser.add_argument("--guest", action="store_true", help="join as a guest even if SHAREDNET_API_KEY is set")
    _json_flag(parser)


def _say_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", type=values.text, help="the message; without it, or with -, read from stdin")
    parser.add_argument("--reply-to", metavar="ID", help="the message (msg_...) that this answers")
    parser.add_argument("--key", metavar="UUID", help="an idempotency key: the same key and text post once")
    _json_flag(parser)


def _read_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--after", metavar="N", type=values.whole_number, help="from after this sequence number on")
    parser.add_argument("--before", metavar="N", type=values.whole_number, help="up to before this sequence number")
    limit = "at most so many, or 0 for all (default: 50; the newest, unless --after is given)"
    parser.add_argument("--limit", metavar="N", type=values.whole_number, default=50, help=limit)
    _filter_flags(parser)
    _json_flag(parser)


def _listener_flags(parser: argparse.ArgumentParser, default: str) -> None:
    parser.epilog = TRIGGERS
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.set_defaults(default_trigger=default)
    add = parser.add_argument
    add(
        "--on",
        metavar="TRIGGER",
        action="append",
        nargs="+",
        type=values.text,
        help=f"when to wake (default: {default})",
    )
    add("--settle", metavar="D", type=values.duration, help="message, mention, said and count wait for this much quiet")
    _filter_flags(parser)
    add("--check-every", metavar="D", type=values.positive_duration, help="how often a check runs (default: 60s)")
    add("--timezone", "--tz", metavar="ZONE", help="for `at` and `cron`, in place of room.timezone (default: UTC)")
    add("--rearm", action="store_true", help="set all timers anew, in place of keeping their stored deadlines")
    add("--push-url", metavar="URL", type=values.text, help="let the server call this address, in place of long polls")
    add("--push-port", metavar="N", type=values.port, help="the loopback port to which that address leads")


def _wait_flags(parser: argparse.ArgumentParser) -> None:
    _listener_flags(parser, "message")
    modes = "manual: the wake comes back until `cw room ack` names it (default: on-delivery)"
    parser.add_argument("--ack", choices=("on-delivery", "manual"), default="on-delivery", help=modes)
    parser.add_argument(
        "--timeout", metavar="D", type=values.duration, help="give up after this long, with exit code 3"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON (default without a terminal)")


def _ack_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="WAKE|N", type=values.text, help="a wake's id, or a sequence number")


def _retry_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wake", metavar="WAKE", type=values.text, help="its id, from `cw room status`")


def _max_tries_flag(parser: argparse.ArgumentParser) -> None:
    meaning = "tries before a message is set aside, in place of room.max_tries"
    parser.add_argument("--max-tries", "--max-failures", metavar="N", type=values.whole_number, help=meaning)


def _watch_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", metavar="CMD", required=True, help="a shell command; it gets the wake on stdin")
    parser.add_argument("--reply", action="store_true", help="post what the command prints")
    _max_tries_flag(parser)
    _listener_flags(parser, "message")


def _serve_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--headless", action="store_true", help="stay in the foreground and print events (default without a terminal)")
    add("--name", metavar="AGENT", help="the agent that answers, where the project has several")
    add(
        "--adapter", "--agent", metavar="ID", type=values.adapter, help="which agent program, in place of agent.adapter"
    )
    add("--session", metavar="ID", type=values.text, help="the conversation to bind: an id from `cw sessions`, or new")
    admit = parser.add_mutually_exclusive_group().add_argument
    admit("--allow", metavar="ID", action="append", default=[], help="a sender to admit besides room.allow; repeats")
    admit("--allow-anyone", action="store_true", help="let everybody in the Room set the agent to work")
    add(
        "--prompt",
        metavar="TEXT",
        type=values.text,
        help="a standing instruction of yours, such as what a timer is for",
    )
    _max_tries_flag(parser)
    _listener_flags(parser, "mention")


def _soak_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--for",
        dest="duration",
        metavar="D",
        type=values.positive_duration,
        required=True,
        help="how long, such as 24h",
    )
    add(
        "--every", metavar="D", type=values.positive_duration, default=300, help="the time between probes (default: 5m)"
    )
    add("--to", metavar="NAME", help="the member to probe (default: this project's listener); --seat posts the probes")
    add(
        "--patience", metavar="D", type=values.duration, default=120, help="the wait for the last replies (default: 2m)"
    )
    add("--report", metavar="FILE", help="where the report goes (default: .cyber/ROOM-SOAK.md)")


def _host_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", metavar="N", type=values.port, help="on 127.0.0.1 (default: as before, else a free one)"
    )
    parser.add_argument("--name", type=values.display_name, help="a new Room's name (default: the project's)")
    parser.add_argument("--data", metavar="DIR", help="where the Room is kept (default: with the project's state)")
    change = parser.add_argument_group("in place of running, for a host that exists").add_mutually_exclusive_group()
    change.add_argument("--invite", action="store_true", help="print the invite")
    change.add_argument("--new-invite", action="store_true", help="revoke all invites, and print a new one")
    change.add_argument("--account-key", action="store_true", help="print the owner's account key")
    change.add_argument("--close", action="store_true", help="close the Room")
    change.add_argument("--reopen", action="store_true", help="open it again")
    change.add_argument("--revoke", metavar="ID", help="make a member's token stop working")
    change.add_argument("--remove", metavar="ID", help="take a member's seat away")

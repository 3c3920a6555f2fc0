"""`cw room wait`, `watch`, `ack`, `retry` and `stop`."""

from __future__ import annotations

import argparse

from adapters.errors import UsageProblem
from adapters.room.wire import Json
from cw_tui.cli.flags import config_of, path_of, project_of
from cw_tui.cli.output import confirm, in_terminal, say, warn
from cw_tui.cli.room.messages import filters_of, show_messages
from cw_tui.client.room import listener_control
from cw_tui.client.room.listener_setup import ListenerFlags
from cw_tui.client.room.listening import run_for_each_wake, wait_for_wake
from cw_tui.store.database import to_json

NO_WAKE = 3


def wait(args: argparse.Namespace) -> int:
    show = _show_wake if in_terminal() and not args.json else _print_as_json
    acks = args.ack == "on-delivery"
    has_woken = wait_for_wake(project_of(args), listener_flags(args), show, acks=acks, timeout=args.timeout)
    return 0 if has_woken else NO_WAKE


def watch(args: argparse.Namespace) -> int:
    if not args.run.strip():
        raise UsageProblem("--run is empty. Give the shell command that handles a wake.")
    run_for_each_wake(project_of(args), listener_flags(args), args.run, replies=args.reply, warn=warn)
    return 0


def ack(args: argparse.Namespace) -> int:
    confirm(listener_control.ack(project_of(args), args.seat, args.what, warn))
    return 0


def retry(args: argparse.Namespace) -> int:
    confirm(listener_control.retry(project_of(args), args.seat, args.wake))
    return 0


def stop(args: argparse.Namespace) -> int:
    confirm(listener_control.stop_listener(project_of(args), args.seat))
    return 0


def listener_flags(args: argparse.Namespace) -> ListenerFlags:
    triggers = [" ".join(words) for words in args.on] if args.on else [args.default_trigger]
    return ListenerFlags(
        seat=args.seat,
        config=config_of(args),
        cwd=path_of(args),
        log_level=args.log_level,
        triggers=triggers,
        settle=args.settle,
        filters=filters_of(args),
        check_every=args.check_every,
        timezone=args.timezone,
        rearm=args.rearm,
        push_url=args.push_url,
        push_port=args.push_port,
        max_tries=getattr(args, "max_tries", None),
        allow=getattr(args, "allow", []),
    )


def _print_as_json(wake: Json) -> None:
    print(to_json(wake), flush=True)


def _show_wake(wake: Json) -> None:
    say(f"{wake['wake_id']}: {', '.join(wake['fired'])}")
    show_messages(wake["messages"])

"""`cw room host`."""

from __future__ import annotations

import argparse
import sys

from adapters.errors import UsageProblem
from cw_tui.cli.flags import given_flags, path_of, project_of
from cw_tui.cli.output import confirm
from cw_tui.client.room.hosting import HostedRoom

ADMIN_FLAGS = ("--invite", "--new-invite", "--account-key", "--close", "--reopen", "--revoke", "--remove")


def host(args: argparse.Namespace) -> int:
    folder = path_of(args, args.data) if args.data else None
    room = HostedRoom(project_of(args), folder)
    if not given_flags(args, ADMIN_FLAGS):
        room.run(args.name, args.port, _show_invite)
    elif given_flags(args, ("--port", "--name")):
        raise UsageProblem("--port and --name are for running the host, and change nothing here. Leave them out.")
    else:
        _administer(room, args)
    return 0


def _show_invite(invite: str) -> None:
    print(invite, flush=True)
    if sys.stderr.isatty():
        print('Join with `cw room join "<that line>" --name NAME`. Ctrl+C stops the host.', file=sys.stderr)


def _administer(room: HostedRoom, args: argparse.Namespace) -> None:
    if args.account_key:
        print(room.account_key())
    elif args.close:
        room.set_closed(True)
        confirm("The Room is closed.")
    elif args.reopen:
        room.set_closed(False)
        confirm("The Room is open.")
    elif args.revoke:
        room.revoke_token(args.revoke)
        confirm(f"The token of {args.revoke} is revoked.")
    elif args.remove:
        room.remove_member(args.remove)
        confirm(f"{args.remove} is out of the Room.")
    else:
        print(room.invite(renew=args.new_invite))

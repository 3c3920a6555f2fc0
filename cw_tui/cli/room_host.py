"""`cw room host`."""

from __future__ import annotations

import argparse
import sys
from contextlib import closing

from adapters.errors import Problem, UsageProblem
from adapters.room.wire import LONGEST_NAME
from adapters.text import one_line
from cw_tui.cli.common import confirm, project_of
from cw_tui.cli.room_common import from_here, until_terminated
from cw_tui.rooms.host.records import Records
from cw_tui.rooms.host.server import furnish, invite_line, replace_invite, serve
from cw_tui.store.locks import Lock

NOT_HOSTED = "No Room has been hosted from here. Run `cw room host` first, or name its folder with --data."


def host(args: argparse.Namespace) -> int:
    project = project_of(args)
    folder = from_here(args, args.data) if args.data else project.state_dir / "room-host"
    if any((args.invite, args.new_invite, args.account_key, args.close, args.reopen, args.revoke, args.remove)):
        if args.port is not None or args.name:
            raise UsageProblem("--port and --name are for running the host, and change nothing here. Leave them out.")
        if not (folder / "host.db").exists():
            raise Problem(NOT_HOSTED)
        with closing(Records(folder)) as records:
            _administer(records, args)
        return 0
    if not args.data:
        project.create_state_dir()
    with closing(Records(folder)) as records:
        lock = Lock(folder / "host.lock")
        if not lock.acquire():
            raise Problem("This Room is being hosted already. --invite prints its invite; --data DIR hosts another.")
        name = furnish(records, args.name or one_line(project.name, LONGEST_NAME))
        if args.name not in (None, name):
            raise UsageProblem(f'This Room is called "{name}". Leave --name out, or host another with --data DIR.')

        def ready() -> None:
            print(invite_line(records), flush=True)
            if sys.stderr.isatty():
                print('Join with `cw room join "<that line>" --name NAME`. Ctrl+C stops the host.', file=sys.stderr)

        until_terminated(serve(records, args.port, ready))
    return 0


def _administer(records: Records, args: argparse.Namespace) -> None:
    if not records.fact("port"):
        raise Problem(NOT_HOSTED)
    room = records.fact("room")
    if args.account_key:
        print(records.fact("account_key"))
    elif args.close or args.reopen:
        records.set_closed(room, args.close)
        confirm(f"The Room is {'closed' if args.close else 'open'}.")
    elif member := args.revoke or args.remove:
        if not records.seat(room, member):
            raise UsageProblem(f"The Room has no member {member}. `cw room whoami` lists their ids.")
        records.revoke_token(member) if args.revoke else records.remove_seat(room, member)
        confirm(f"The token of {member} is revoked." if args.revoke else f"{member} is out of the Room.")
    else:
        if args.new_invite:
            replace_invite(records)
        print(invite_line(records))

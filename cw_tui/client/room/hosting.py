"""Hosting a Room on this machine, and administering one that has been hosted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.room.wire import LONGEST_NAME
from adapters.text import one_line
from cw_tui.client.room.termination import run_until_terminated
from cw_tui.rooms.host.records import HostRecords
from cw_tui.rooms.host.server import invite_line, replace_invite, serve, set_up_host
from cw_tui.store.locks import Lock
from cw_tui.store.project import Project

NOT_HOSTED = "No Room has been hosted from here. Run `cw room host` first, or name its folder with --data."


class HostedRoom:
    def __init__(self, project: Project, folder: Path | None) -> None:
        """With no folder, the Room is kept with the project's state."""
        self._project = project
        self._is_in_state_dir = folder is None
        self._folder = folder or project.state_dir / "room-host"

    def run(self, name: str | None, port: int | None, show_invite: Callable[[str], None]) -> None:
        if self._is_in_state_dir:
            self._project.create_state_dir()
        with closing(HostRecords(self._folder)) as records:
            lock = Lock(self._folder / "host.lock")
            if not lock.acquire():
                raise Problem(
                    "This Room is being hosted already. --invite prints its invite; --data DIR hosts another."
                )
            stored_name = set_up_host(records, name or one_line(self._project.name, LONGEST_NAME))
            if name and name != stored_name:
                raise UsageProblem(
                    f'This Room is called "{stored_name}". Leave --name out, or host another with --data DIR.'
                )
            run_until_terminated(serve(records, port, lambda: show_invite(invite_line(records))))

    def invite(self, *, renew: bool = False) -> str:
        """`renew` revokes all earlier invites."""
        with self._existing_records() as records:
            if renew:
                replace_invite(records)
            return invite_line(records)

    def account_key(self) -> str:
        with self._existing_records() as records:
            return records.fact("account_key")

    def set_closed(self, is_closed: bool) -> None:
        with self._existing_records() as records:
            records.set_closed(records.fact("room"), is_closed)

    def revoke_token(self, member: str) -> None:
        with self._existing_records() as records:
            _require_member(records, member)
            records.revoke_token(member)

    def remove_member(self, member: str) -> None:
        with self._existing_records() as records:
            _require_member(records, member)
            records.remove_seat(records.fact("room"), member)

    @contextmanager
    def _existing_records(self) -> Iterator[HostRecords]:
        if not (self._folder / "host.db").exists():
            raise Problem(NOT_HOSTED)
        with closing(HostRecords(self._folder)) as records:
            if not records.fact("port"):
                raise Problem(NOT_HOSTED)
            yield records


def _require_member(records: HostRecords, member: str) -> None:
    if not records.seat(records.fact("room"), member):
        raise UsageProblem(f"The Room has no member {member}. `cw room whoami` lists their ids.")

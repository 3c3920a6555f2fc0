"""A project's services. A unit names only its job, whose flags stay in an owner-only file."""

from __future__ import annotations

import getpass
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import cw_tui
from adapters.errors import Problem, UsageProblem
from adapters.private_files import write_private
from adapters.process.commands import python_module
from adapters.room.faults import Blocked
from adapters.services.launchd import Launchd
from adapters.services.manager import Manager, Service
from adapters.services.systemd import Systemd
from cw_tui.core.stops import Stop
from cw_tui.rooms.seats import Seat, former_ids
from cw_tui.store.project import Project, state_home

# Where programs keep their files. Nothing else is copied, since a variable may hold a secret.
PASSED_ON = ("PATH", "LANG", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "TMUX_TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
_LOGIN = re.compile(r"(?!SHAREDNET_).*(_API_KEY|_AUTH_TOKEN|_OAUTH_TOKEN)")


class Job(NamedTuple):
    words: list[str]
    started_at: float | None = None
    """Of a run: its first start since the install."""


def manager_here(*, system: bool) -> Manager:
    if sys.platform == "win32":
        raise Problem("cw service knows systemd and launchd. Use the Task Scheduler with `cw room serve --headless`.")
    if sys.platform == "darwin" and system:
        raise UsageProblem("--system is for systemd. A LaunchAgent runs in your own session, which has the logins.")
    return Launchd() if sys.platform == "darwin" else Systemd(system=system)


def prefix_of(project: Project) -> str:
    return f"cw-{re.sub(r'[^A-Za-z0-9]+', '_', project.name)[:30]}-{project.state_dir.name[:8]}-"


def name_of(project: Project, seat: Seat | None) -> str:
    """A listener's name outlasts the replacement of its seat."""
    return prefix_of(project) + (f"room-{[*former_ids(project, seat), seat.id][0]}" if seat else "run")


def service_log(project: Project, name: str) -> Path:
    return _job_file(project, name).with_suffix(".log")


def service_for(project: Project, name: str, kind: str) -> Service:
    env = {key: os.environ[key] for key in PASSED_ON if key in os.environ}
    env |= {"HOME": str(Path.home()), "CW_STATE_DIR": str(state_home()), "CW_SERVICE": name}
    guards = [stop.exit_code for stop in Stop if stop not in (Stop.DONE, Stop.ERROR, Stop.ABORTED)]
    return Service(
        name=name,
        description=f"cw's {'Room listener' if kind == 'room' else 'run'} in {project.name}",
        argv=python_module("cw_tui", "service", "exec", name, f"--cwd={project.root}"),
        folder=project.root,
        env=env,
        user=getpass.getuser(),
        log=service_log(project, name),
        final_exit_codes=sorted([UsageProblem.exit_code, Blocked.exit_code, *(guards if kind == "run" else ())]),
    )


def warnings() -> list[str]:
    found, code = [], Path(cw_tui.__file__).resolve().parents[1]
    if (code / "pyproject.toml").exists() or code.is_relative_to(Path(tempfile.gettempdir()).resolve()):
        found.append(f"cw runs from {code}, which may change or vanish. Install it with pipx or uv tool.")
    if logins := sorted(filter(_LOGIN.fullmatch, os.environ)):
        found.append(f"{', '.join(logins)} will not reach the service, whose unit holds no secret. Log the agent in.")
    return found


def save_job(project: Project, name: str, job: Job) -> None:
    project.create_state_dir()
    write_private(_job_file(project, name), job._asdict())


def load_job(project: Project, name: str) -> Job:
    try:
        return Job(**json.loads(_job_file(project, name).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise Blocked(f"cw has no record of the service {name}. Run `cw service install` again.") from None


def forget_job(project: Project, name: str) -> None:
    _job_file(project, name).unlink(missing_ok=True)


def _job_file(project: Project, name: str) -> Path:
    return project.state_dir / "services" / f"{name}.json"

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
from adapters.room.errors import RoomBlocked
from adapters.services.launchd import Launchd
from adapters.services.manager import ServiceManager, ServiceSpec
from adapters.services.systemd import Systemd
from cw_tui.core.stops import Stop
from cw_tui.rooms.seats import Seat, former_ids
from cw_tui.store.project import Project, state_home

# Where programs keep their files. Nothing else is copied, since a variable may hold a secret.
COPIED_ENV = ("PATH", "LANG", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "TMUX_TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
_LOGIN_VARIABLE = re.compile(r"(?!SHAREDNET_).*(_API_KEY|_AUTH_TOKEN|_OAUTH_TOKEN)")


class ServiceJob(NamedTuple):
    words: list[str]
    started_at: float | None = None
    """For a run: when it first started since the install."""


def manager_here(*, system: bool) -> ServiceManager:
    if sys.platform == "win32":
        raise Problem("cw service knows systemd and launchd. Use the Task Scheduler with `cw room serve --headless`.")
    if sys.platform != "darwin":
        return Systemd(system=system)
    if system:
        raise UsageProblem("--system is for systemd. A LaunchAgent runs in your own session, which has the logins.")
    return Launchd()


def prefix_of(project: Project) -> str:
    """What the names of all the project's services begin with."""
    safe_name = re.sub(r"[^A-Za-z0-9]+", "_", project.name)
    return f"cw-{safe_name[:30]}-{project.state_dir.name[:8]}-"


def name_of(project: Project, seat: Seat | None) -> str:
    """The seat's listener, or without a seat the run. A listener keeps its name when its seat is replaced."""
    if not seat:
        return f"{prefix_of(project)}run"
    ids = [*former_ids(project, seat), seat.id]
    return f"{prefix_of(project)}room-{ids[0]}"


def service_log(project: Project, name: str) -> Path:
    return _job_file(project, name).with_suffix(".log")


def service_for(project: Project, name: str, kind: str) -> ServiceSpec:
    env = {key: os.environ[key] for key in COPIED_ENV if key in os.environ}
    env |= {"HOME": str(Path.home()), "CW_STATE_DIR": str(state_home()), "CW_SERVICE": name}
    what = "Room listener" if kind == "room" else "run"
    return ServiceSpec(
        name=name,
        description=f"cw's {what} in {project.name}",
        argv=python_module("cw_tui", "service", "exec", name, f"--cwd={project.root}"),
        folder=project.root,
        env=env,
        user=getpass.getuser(),
        log=service_log(project, name),
        final_exit_codes=_final_exit_codes(kind),
    )


def _final_exit_codes(kind: str) -> list[int]:
    """Those after which a restart would not help."""
    codes = [UsageProblem.exit_code, RoomBlocked.exit_code]
    if kind == "run":
        codes += [stop.exit_code for stop in Stop if stop not in (Stop.DONE, Stop.ERROR, Stop.ABORTED)]
    return sorted(codes)


def warnings() -> list[str]:
    found = []
    source = Path(cw_tui.__file__).resolve().parents[1]
    is_checkout = (source / "pyproject.toml").exists()
    is_temporary = source.is_relative_to(Path(tempfile.gettempdir()).resolve())
    if is_checkout or is_temporary:
        found.append(f"cw runs from {source}, which may change or vanish. Install it with pipx or uv tool.")
    logins = sorted(name for name in os.environ if _LOGIN_VARIABLE.fullmatch(name))
    if logins:
        found.append(f"{', '.join(logins)} will not reach the service, whose unit holds no secret. Log the agent in.")
    return found


def save_job(project: Project, name: str, job: ServiceJob) -> None:
    project.create_state_dir()
    write_private(_job_file(project, name), job._asdict())


def load_job(project: Project, name: str) -> ServiceJob:
    try:
        return ServiceJob(**json.loads(_job_file(project, name).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise RoomBlocked(f"cw has no record of the service {name}. Run `cw service install` again.") from None


def forget_job(project: Project, name: str) -> None:
    _job_file(project, name).unlink(missing_ok=True)


def _job_file(project: Project, name: str) -> Path:
    return project.state_dir / "services" / f"{name}.json"

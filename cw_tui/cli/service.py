"""`cw service`: a listener or a run, kept going by the system's service manager."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time

from adapters.errors import Problem, UsageProblem
from adapters.services.launchd import FINAL_EXIT_CODES
from adapters.services.manager import Manager
from cw_tui.cli.common import config_of, confirm, ignore_flags, project_of, say, warn
from cw_tui.cli.parser import Parser, parse
from cw_tui.rooms import services
from cw_tui.rooms.services import Job
from cw_tui.store.project import Project

COMMANDS = {"room": ["room", "serve", "--headless"], "run": ["run", "--headless"]}
TERMINATED = 130


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True, dest="verb")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument("--system", action="store_true", help="systemd's system manager, in place of the user's")
        return sub

    install = command("install", "Write the unit, enable it and start it.")
    install.add_argument("--print", action="store_true", help="print the unit, for an administrator to install")
    install.add_argument("kind", choices=COMMANDS, help="room: `cw room serve`; run: `cw run`")
    install.add_argument("flags", nargs=argparse.REMAINDER, help="that command's flags")
    for name, summary in {
        "start": "Start it.",
        "stop": "Stop it, until it is started or the next boot.",
        "restart": "Stop it and start it.",
        "status": "Show what the manager says about it. Exits 3 unless it is running.",
        "uninstall": "Stop it and remove its unit.",
    }.items():
        sub = command(name, summary)
        sub.add_argument("which", nargs="?", help="room, run or a unit's name (default: all of this project's)")
        if name == "status":
            sub.add_argument("--json", action="store_true", help="print JSON")
    summary = "What a unit runs."
    commands.add_parser("exec", help=summary, description=summary).add_argument("name", help="the unit's name")


def main(args: argparse.Namespace) -> int:
    if args.verb == "install":
        _take_own_flags(args)
    else:
        ignore_flags(args, ["--config"], "a service keeps the settings file that it was installed with")
    project = project_of(args)
    if args.verb == "exec":
        return _execute(project, args.name)
    manager = services.manager_here(system=args.system)
    if args.verb == "install":
        return _install(project, manager, args)
    prefix = services.prefix_of(project)
    names = [name for name in manager.installed(prefix) if args.which is None or _is_meant(name, prefix, args.which)]
    if args.verb == "status":
        return _status(project, manager, names, as_json=args.json)
    if not names:
        raise Problem(_none_installed(manager))
    for name in names:
        getattr(manager, args.verb)(name)
        if args.verb == "uninstall":
            services.forget_job(project, name)
        confirm(f"{name}: {'removed' if args.verb == 'uninstall' else manager.report(name).detail}")
    return 0


def _take_own_flags(args: argparse.Namespace) -> None:
    """They may also stand among those of the command that is installed."""
    parser = Parser(prog="cw service install", add_help=False, allow_abbrev=False)
    for flag, action in {
        "--print": "store_true",
        "--system": "store_true",
        "--cwd": "store",
        "--config": "store",
    }.items():
        parser.add_argument(flag, action=action)
    _, args.flags = parser.parse_known_args(args.flags, args)


def _is_meant(name: str, prefix: str, which: str) -> bool:
    return which in (name, name.removeprefix(prefix).partition("-")[0])


def _none_installed(manager: Manager) -> str:
    return f"{manager.title} has no such service of this project. `cw service install room` or `... run` adds one."


def _install(project: Project, manager: Manager, args: argparse.Namespace) -> int:
    """What can be found wrong is found now, while the owner is looking."""
    config = config_of(args)
    words = [*COMMANDS[args.kind], *([f"--config={config}"] if config else []), *args.flags, f"--cwd={project.root}"]
    wanted = parse(words)
    name = _prepare_listener(wanted) if args.kind == "room" else _prepare_run(project, wanted)
    service = services.service_for(project, name, args.kind)
    services.save_job(project, name, Job(words))
    for warning in services.warnings():
        warn(warning)
    if args.print:
        sys.stdout.buffer.write(manager.render(service))
        print(f"Save this as {manager.file(name)}, then enable and start it.", file=sys.stderr)
        return 0
    manager.install(service)
    confirm(f"{manager.title} runs {name}: {manager.report(name).detail}")
    confirm(f"Unit: {manager.file(name)}\nLogs: {manager.logs(name, service.log)}\n{manager.caveat}".strip())
    return 0


def _prepare_listener(wanted: argparse.Namespace) -> str:
    from cw_tui.cli.room_common import seat_of
    from cw_tui.cli.room_serve import bind_seat, serving_options
    from cw_tui.rooms.health import read_health
    from cw_tui.rooms.seats import listener_lock

    if wanted.rearm:
        raise UsageProblem("A service keeps its deadlines through each restart, so it takes no --rearm.")
    with seat_of(wanted) as (store, seat):
        name = services.name_of(store.project, seat)
        if listener_lock(seat).is_held() and read_health(store, seat).get("service") != name:
            raise Problem(f'The seat "{seat.name}" already has a listener. End it first: `cw room stop`.')
        serving_options(wanted)
        bind_seat(store, seat, wanted)
    return name


def _prepare_run(project: Project, wanted: argparse.Namespace) -> str:
    from cw_tui.cli.starting import request_of
    from cw_tui.engine.run.opening import settings_of_request

    if wanted.fresh or settings_of_request(project, request_of(wanted)).is_dry_run:
        raise UsageProblem("A service goes on with the run after each restart, so it takes no --fresh and no dry run.")
    return services.name_of(project, None)


def _status(project: Project, manager: Manager, names: list[str], *, as_json: bool) -> int:
    found = [
        {"name": name, "manager": manager.title, **vars(manager.report(name)), "unit": str(manager.file(name))}
        | {"logs": manager.logs(name, services.service_log(project, name))}
        for name in names
    ]
    if as_json:
        print(json.dumps({"schema": 1, "services": found}))
    else:
        lines = ["{name} under {manager}: {detail}\n  unit  {unit}\n  logs  {logs}".format(**each) for each in found]
        say("\n".join(lines) or _none_installed(manager))
    return 0 if found and all(each["running"] for each in found) else 3


def _execute(project: Project, name: str) -> int:
    quiet_codes = {TERMINATED, *map(int, os.environ.get(FINAL_EXIT_CODES, "").split())}
    try:
        job = services.load_job(project, name)
        args = parse(job.words)
        code = _listen(args, name) if job.words[0] == "room" else _run(project, args, name, job)
    except Problem as problem:
        problem.exit_code = 0 if problem.exit_code in quiet_codes else problem.exit_code
        raise
    return 0 if code in quiet_codes else code


def _listen(args: argparse.Namespace, name: str) -> int:
    # The seat was bound at the install, and `--session new` must not mean a new one at each restart.
    args.seat, args.session, args.adapter = name.rpartition("-")[2], None, None
    code: int = args.main(args)
    return code


def _run(project: Project, args: argparse.Namespace, name: str, job: Job) -> int:
    """Its first start is the owner's `cw run`. A later one goes on with that run, and never begins another."""
    from cw_tui.cli.starting import request_of, start
    from cw_tui.core.stops import Stop
    from cw_tui.engine.run.request import Request
    from cw_tui.store.database import Store
    from cw_tui.store.runs import latest_run

    with Store(project) as store:
        run = latest_run(store)
    request = request_of(args)
    if job.started_at is None:
        services.save_job(project, name, job._replace(started_at=time.time()))
    elif run and run["mode"] != "errand" and (run["ended_at"] or float("inf")) > job.started_at:
        if run["stop_reason"] == Stop.DONE:
            say("The run is done. `cw service install run` begins another.")
            return 0
        request = Request("revive", mode=None, overrides=request.overrides)
    return start(project, request, args)

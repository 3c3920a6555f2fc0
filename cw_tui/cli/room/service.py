"""`cw service`: a listener or a run, kept going by the system's service manager."""

from __future__ import annotations

import argparse
import json
import sys

from adapters.errors import Problem
from adapters.services.manager import ServiceManager
from cw_tui.cli.flags import config_of, ignore_flags, project_of
from cw_tui.cli.output import confirm, say, warn
from cw_tui.cli.parser import CommandParser, parse
from cw_tui.cli.setting_flags import request_of
from cw_tui.cli.starting import start
from cw_tui.client.room.service import (
    COMMANDS,
    command_words,
    exit_code_for_manager,
    installed_services,
    prepare_run_service,
    request_for_start,
    save_service,
    seat_of_service,
    service_status,
    uninstall_service,
)
from cw_tui.rooms import services
from cw_tui.store.project import Project

NOT_RUNNING = 3
_VERBS_FOR_INSTALLED_SERVICES = {
    "start": "Start it.",
    "stop": "Stop it, until it is started or the next boot.",
    "restart": "Stop it and start it.",
    "status": "Show what the manager says about it. Exits 3 unless it is running.",
    "uninstall": "Stop it and remove its unit.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True, dest="verb")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.add_argument("--system", action="store_true", help="systemd's system manager, in place of the user's")
        return subparser

    install = command("install", "Write the unit, enable it and start it.")
    install.add_argument("--print", action="store_true", help="print the unit, for an administrator to install")
    install.add_argument("kind", choices=COMMANDS, help="room: `cw room serve`; run: `cw run`")
    install.add_argument("flags", nargs=argparse.REMAINDER, help="that command's flags")
    for verb, summary in _VERBS_FOR_INSTALLED_SERVICES.items():
        subparser = command(verb, summary)
        subparser.add_argument("which", nargs="?", help="room, run or a unit's name (default: all of this project's)")
        if verb == "status":
            subparser.add_argument("--json", action="store_true", help="print JSON")
    execute = commands.add_parser("exec", help="What a unit runs.", description="What a unit runs.")
    execute.add_argument("name", help="the unit's name")


def main(args: argparse.Namespace) -> int:
    if args.verb == "install":
        _take_own_flags(args)
        _install(args)
        return 0
    ignore_flags(args, ["--config"], "a service keeps the settings file that it was installed with")
    project = project_of(args)
    if args.verb == "exec":
        return _execute(project, args.name)
    manager = services.manager_here(system=args.system)
    names = installed_services(project, manager, args.which)
    if args.verb == "status":
        return _show_status(project, manager, names, as_json=args.json)
    if not names:
        raise Problem(_none_installed(manager))
    for name in names:
        _apply(args.verb, project, manager, name)
    return 0


def _take_own_flags(args: argparse.Namespace) -> None:
    """They may also stand among the flags of the command that is installed."""
    parser = CommandParser(prog="cw service install", add_help=False, allow_abbrev=False)
    parser.add_argument("--print", action="store_true")
    parser.add_argument("--system", action="store_true")
    parser.add_argument("--cwd")
    parser.add_argument("--config")
    _, args.flags = parser.parse_known_args(args.flags, namespace=args)


def _install(args: argparse.Namespace) -> None:
    project = project_of(args)
    manager = services.manager_here(system=args.system)
    words = command_words(project, args.kind, config_of(args), args.flags)
    name = _prepare(args.kind, parse(words))
    service = save_service(project, name, args.kind, words)
    for warning in services.warnings():
        warn(warning)
    if args.print:
        sys.stdout.buffer.write(manager.render(service))
        print(f"Save this as {manager.file(name)}, then enable and start it.", file=sys.stderr)
        return
    manager.install(service)
    confirm(f"{manager.title} runs {name}: {manager.report(name).detail}")
    confirm(f"Unit: {manager.file(name)}\nLogs: {manager.logs(name, service.log)}\n{manager.caveat}".strip())


def _prepare(kind: str, command_args: argparse.Namespace) -> str:
    """Returns the service's name."""
    project = project_of(command_args)
    if kind == "run":
        return prepare_run_service(project, request_of(command_args))

    from cw_tui.cli.room.serve import ask_which_conversation, serve_flags
    from cw_tui.client.room.mention_server import prepare_listener_service

    return prepare_listener_service(project, serve_flags(command_args), ask_which_conversation)


def _apply(verb: str, project: Project, manager: ServiceManager, name: str) -> None:
    if verb == "uninstall":
        uninstall_service(project, manager, name)
        confirm(f"{name}: removed")
        return
    actions = {"start": manager.start, "stop": manager.stop, "restart": manager.restart}
    actions[verb](name)
    confirm(f"{name}: {manager.report(name).detail}")


def _show_status(project: Project, manager: ServiceManager, names: list[str], *, as_json: bool) -> int:
    statuses = [service_status(project, manager, name) for name in names]
    if as_json:
        print(json.dumps({"schema": 1, "services": statuses}))
    elif not statuses:
        say(_none_installed(manager))
    else:
        for status in statuses:
            say("{name} under {manager}: {detail}\n  unit  {unit}\n  logs  {logs}".format(**status))
    are_all_running = statuses and all(status["running"] for status in statuses)
    return 0 if are_all_running else NOT_RUNNING


def _none_installed(manager: ServiceManager) -> str:
    return f"{manager.title} has no such service of this project. `cw service install room` or `... run` adds one."


def _execute(project: Project, name: str) -> int:
    try:
        return exit_code_for_manager(_run_job(project, name))
    except Problem as problem:
        problem.exit_code = exit_code_for_manager(problem.exit_code)
        raise


def _run_job(project: Project, name: str) -> int:
    job = services.load_job(project, name)
    args = parse(job.words)
    if args.cw_command == "room":
        return _serve(args, name)
    request = request_for_start(project, name, job, request_of(args))
    if request is None:
        say("The run is done. `cw service install run` begins another.")
        return 0
    return start(project, request, args)


def _serve(args: argparse.Namespace, name: str) -> int:
    args.seat = seat_of_service(name)
    # The seat was bound at the install, and `--session new` must not mean a new conversation at each restart.
    args.session = None
    args.adapter = None
    exit_code: int = args.main(args)
    return exit_code

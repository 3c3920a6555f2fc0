"""`cw dsh-profile`: is DSH ready for the `dsh-jsonrpc` adapter, and if not, make it so."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.cli.common import project_of, refuse_flags, say, settings_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--install", action="store_true", help="create the profile, if this DSH needs one")
    parser.add_argument("--force", action="store_true", help="with --install: write it in any case, over an old one")
    parser.add_argument("--print", action="store_true", help="show the profile's files and write nothing")
    parser.add_argument("--profile", metavar="NAME", help="the profile's name (default: jrpc)")
    parser.add_argument("--dsh-home", metavar="DIR", help="DSH's own folder (default: DSH_HOME, else ~/.dsh)")
    parser.add_argument("--sdk-path", metavar="PATH", help="for DSH 0.1: where its JSON-RPC server plugin is")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from adapters.agents.dsh import profile
    from adapters.agents.dsh.install import Install, is_early
    from adapters.agents.dsh.options import JsonRpcOptions

    if args.print:
        refuse_flags(args, ("--install", "--force"), "does not go with --print, which writes nothing")
    elif not args.install:
        refuse_flags(args, ("--force", "--sdk-path"), "is for writing a profile. Add --install")
    configured = (agent.options for agent in settings_of(args).agents if agent.adapter == "dsh-jsonrpc")
    options = JsonRpcOptions.model_validate(dict(next(configured, {})))
    if args.dsh_home:
        options = options.model_copy(update={"dsh_home": str(Path(args.dsh_home).expanduser().absolute())})
    named = args.profile or options.profile
    name = named or profile.OWN
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageProblem(f'"{name}" is no name for a profile. Use letters, digits, dots and dashes.')
    install = Install(options, project_of(args).root)
    if not (installed := asyncio.run(install.probe())).usable:
        raise Problem(installed.detail)
    early, folder = is_early(installed.version), profile.folder_of(install.home, name)
    ready = profile.serves_jsonrpc(folder)

    if not args.print and not args.force:
        if ready:
            say(f'The profile "{name}" is ready: {folder}')
            return 0
        if not early and named in (None, profile.SHIPPED):
            say(f'DSH {installed.version} brings its own "sdk" profile, so nothing needs installing.')
            return 0
        if not args.install:
            how = "--install" + " --force" * folder.exists() + f" --profile {name}" * bool(named)
            say(f'No profile "{name}" in {install.home} serves JSON-RPC. Run: cw dsh-profile {how}')
            return 1
        if folder.exists():
            raise Problem(f"{folder} holds another profile. Choose another --profile, or replace it with --force.")

    files = profile.files(name, _server(args.sdk_path) if early or args.sdk_path else None)
    if args.print:
        say("\n".join(f"# {folder / file}\n{content}" for file, content in files.items()))
        return 0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            (folder / file).write_text(content, encoding="utf-8")
    except OSError as error:
        raise Problem(f"Cannot write {folder} ({error.strerror}). Check --dsh-home.") from error
    say(f'Created the profile "{name}": {folder}')
    if name not in (profile.OWN, options.profile):
        say(f'To use it, set agent.options.profile = "{name}".')
    return 0


def _server(given: str | None) -> Path:
    from adapters.agents.dsh.profile import SERVER_PACKAGE, find_server

    if given and (found := find_server(Path(given).expanduser().absolute())):
        return found
    cause = f"{given} does not hold the server plugin" if given else "This DSH does not bring its JSON-RPC server"
    raise Problem(f"{cause}. Install {SERVER_PACKAGE} with npm and name that folder with --sdk-path, or update DSH.")

"""`cw dsh-profile`: is DSH ready for the `dsh-jsonrpc` adapter, and if not, make it so."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from cw_tui.cli.flags import project_of, refuse_flags
from cw_tui.cli.output import say
from cw_tui.cli.setting_flags import settings_of

if TYPE_CHECKING:
    from cw_tui.client.setup.dsh_profile import DshProfile


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--install", action="store_true", help="create the profile, if this DSH needs one")
    parser.add_argument("--force", action="store_true", help="with --install: write it in any case, over an old one")
    parser.add_argument("--print", action="store_true", help="show the profile's files and write nothing")
    parser.add_argument("--profile", metavar="NAME", help="the profile's name (default: jrpc)")
    parser.add_argument("--dsh-home", metavar="DIR", help="DSH's own folder (default: DSH_HOME, else ~/.dsh)")
    parser.add_argument("--sdk-path", metavar="PATH", help="for DSH 0.1: where its JSON-RPC server plugin is")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.setup.dsh_profile import find_profile

    if args.print:
        refuse_flags(args, ("--install", "--force"), "does not go with --print, which writes nothing")
    elif not args.install:
        refuse_flags(args, ("--force", "--sdk-path"), "is for writing a profile. Add --install")
    profile = find_profile(project_of(args), settings_of(args).agents, args.profile, args.dsh_home)

    if args.print:
        for path, content in profile.files(args.sdk_path).items():
            say(f"# {path}\n{content}")
    elif args.force:
        _install(profile, args)
    elif profile.is_ready:
        say(f'The profile "{profile.name}" is ready: {profile.folder}')
    elif profile.comes_with_dsh:
        say(f'DSH {profile.dsh_version} brings its own "sdk" profile, so nothing needs installing.')
    elif args.install:
        _install(profile, args)
    else:
        say(f'No profile "{profile.name}" in {profile.dsh_home} serves JSON-RPC. Run: {_install_command(profile)}')
        return 1
    return 0


def _install(profile: DshProfile, args: argparse.Namespace) -> None:
    profile.write(args.sdk_path, force=args.force)
    say(f'Created the profile "{profile.name}": {profile.folder}')
    if profile.needs_setting:
        say(f'To use it, set agent.options.profile = "{profile.name}".')


def _install_command(profile: DshProfile) -> str:
    command = "cw dsh-profile --install"
    if profile.folder.exists():
        command += " --force"
    if profile.chosen_name:
        command += f" --profile {profile.name}"
    return command

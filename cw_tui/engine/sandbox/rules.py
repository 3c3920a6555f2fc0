"""What a command may touch in one workspace, by the `[sandbox]` settings."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import adapters
import cw_tui
from adapters.sandbox import places
from adapters.sandbox.confinement import Confinement
from cw_tui.config.model_key import personal_key_folder
from cw_tui.config.sandbox import SandboxSettings, full_paths, goes_through_link
from cw_tui.engine.sandbox.area import Area
from cw_tui.store.project import SETTINGS_FILES, state_home


def base_confinement(settings: SandboxSettings, project: Path, area: Area, env: Mapping[str, str]) -> Confinement:
    """`env` is what the command gets besides cw's own environment. End with `with_owners_paths`."""
    whole_env = {**os.environ, **env}
    temporary = places.temporary_folders(whole_env)
    writable = [area.root, *full_paths(settings.writable, project)]
    hidden = full_paths(settings.hidden, project)
    secrets = [*places.credentials(whole_env), state_home(), personal_key_folder(), project / ".cyber" / ".env"]
    needed = _outside([project, *places.needed_by_programs(whole_env)], writable)
    in_temporary = _inside(_real_and_given(needed), temporary)
    return (
        Confinement(network=settings.network)
        .adding(read_only=_outside(in_temporary, [*secrets, *hidden]))
        .adding(private=temporary)
        .adding(read_only=_outside([*_own_code(), *area.sources], [area.root]))
        .adding(writable=_outside(places.prepare_caches(whole_env), [area.root, *hidden]))
        .adding(hidden=secrets)
        .adding(writable=[area.root])
        .adding(read_only=[project / name for name in SETTINGS_FILES if not (project / name).is_symlink()])
    )


def with_owners_paths(confinement: Confinement, settings: SandboxSettings, project: Path, area: Area) -> Confinement:
    """They come last, since they overrule cw's own choices."""
    writable = area.with_copies(full_paths(settings.writable, project))
    changeable = [project, area.root, *writable]
    return confinement.adding(
        writable=[path for path in writable if not goes_through_link(path, changeable)],
        hidden=area.with_copies(full_paths(settings.hidden, project)),
    )


def _own_code() -> list[Path]:
    """The probes and the sandbox's first program run inside."""
    packages = [Path(package.__path__[0]) for package in (adapters, cw_tui)]
    return [*packages, Path(sys.prefix), Path(sys.base_prefix)]


def _real_and_given(paths: Iterable[Path]) -> list[Path]:
    return [each for path in paths for each in {path, Path(os.path.realpath(path))}]


def _inside(paths: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    prefixes = _prefixes(folders)
    return [path for path in paths if f"{path}/".startswith(prefixes)]


def _outside(paths: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    prefixes = _prefixes(folders)
    return [path for path in paths if not f"{path}/".startswith(prefixes)]


def _prefixes(folders: Sequence[Path]) -> tuple[str, ...]:
    return tuple(os.path.join(folder, "") for folder in folders)

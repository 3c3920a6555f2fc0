"""Which sandbox a run has: the default, what it keeps from its start, and whether it can be had."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.errors import Problem
from cw_tui.config.files import JAVASCRIPT_SUFFIXES
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.sandbox import SandboxSettings, check_paths
from cw_tui.core.units import listed
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from adapters.sandbox.availability import Obstacle
    from cw_tui.engine.sandbox.area import Area
    from cw_tui.engine.sandbox.checks import CheckSandbox


@dataclass(frozen=True)
class RunSandbox:
    settings: SandboxSettings
    project: Project
    guards_settings: bool = True

    def in_area(self, area: Area) -> CheckSandbox:
        """Raises `Problem` if it cannot be had."""
        from cw_tui.engine.sandbox.checks import CheckSandbox

        _require_available(self.settings)
        return CheckSandbox(self.settings, self.project, area, self.guards_settings)


def sandbox_for_checks(project: Project, loaded: LoadedSettings) -> RunSandbox | None:
    sandbox = loaded.settings.sandbox
    return RunSandbox(sandbox, project) if sandbox.checks else None


def sandbox_for_dry_run(project: Project, loaded: LoadedSettings, run: int | None) -> RunSandbox | None:
    """`run` is the one whose work it judges, which may be done. Raises `Problem`."""
    if run:
        with Store(project) as store:
            loaded = held_to_run(store, run, loaded)
    require_sandbox(loaded.settings.sandbox, project.root)
    return sandbox_for_checks(project, loaded)


def sandbox_for_setup(project: Project, loaded: LoadedSettings) -> RunSandbox | None:
    sandbox = loaded.settings.sandbox
    return RunSandbox(sandbox, project, guards_settings=False) if sandbox.turns else None


def obstacle_to(sandbox: SandboxSettings) -> Obstacle | None:
    from adapters.sandbox.availability import find_obstacle  # a run without a sandbox does without it

    return find_obstacle(network=sandbox.network)


def with_backlog_default(loaded: LoadedSettings) -> LoadedSettings:
    sandbox = loaded.settings.sandbox
    if sandbox.checks is not None or obstacle_to(sandbox):
        return loaded
    return _with_sandbox(loaded, sandbox.model_copy(update={"checks": True}))


def require_sandbox(sandbox: SandboxSettings, project: Path) -> None:
    """Raises `Problem` if one is on, and cannot be had as it is set."""
    if sandbox.is_on:
        check_paths(sandbox, project)
        _require_available(sandbox)


def require_settings_out_of_reach(loaded: LoadedSettings, project: Path, source: str | None) -> None:
    """cw runs a settings file in JavaScript, and all that it imports, outside the sandbox. Raises `Problem`."""
    if not (loaded.settings.sandbox.is_on and source and source.lower().endswith(JAVASCRIPT_SUFFIXES)):
        return
    folders = [(project / agent.cwd).resolve() for agent in loaded.agents if not agent.worktree]
    if any(map(Path(source).resolve().is_relative_to, folders)):
        raise Problem(
            f"{source} is a program that a confined command could change. Use cw.toml, or move it out of the project."
        )


def _require_available(sandbox: SandboxSettings) -> None:
    obstacle = obstacle_to(sandbox)
    if obstacle:
        raise Problem(
            f"This run is to have a sandbox, but {obstacle.cause}. {obstacle.remedy} "
            "To go without, set `checks` and `turns` to false in [sandbox], and for a run that has begun, `cw accept`."
        )


def sandbox_of(store: Store, run: int) -> SandboxSettings:
    return SandboxSettings.model_validate(runs.run_document(store, run, "settings").get("sandbox", {}))


def held_to_run(store: Store, run: int, loaded: LoadedSettings) -> LoadedSettings:
    """Once an agent has worked, it may be the one who changed the settings. So they can only tighten the sandbox."""
    kept = sandbox_of(store, run)
    if not kept.is_on:
        return loaded
    wanted = loaded.settings.sandbox.with_switches_of(kept)
    return _with_sandbox(loaded, wanted.at_least(kept) if has_dispatched(store, run) else wanted)


def loosenings(store: Store, run: int, loaded: LoadedSettings) -> list[str]:
    """What `held_to_run` leaves out."""
    if not _is_held(store, run):
        return []
    kept = sandbox_of(store, run)
    return list(loaded.settings.sandbox.with_switches_of(kept).loosenings_of(kept))


def has_dispatched(store: Store, run: int) -> bool:
    return store.one("SELECT 1 FROM dispatches WHERE run = ? LIMIT 1", run) is not None


def needs_accept(project: Project) -> bool:
    """Whether a looser sandbox in the settings would be held back."""
    store = Store.existing(project)
    if store is None:
        return False
    with store:
        run = runs.latest_run(store)
        return bool(run and runs.is_unfinished(run) and _is_held(store, run["id"]))


def loosening_warnings(store: Store, run: int, loaded: LoadedSettings) -> list[str]:
    changes = loosenings(store, run, loaded)
    if not changes:
        return []
    return [
        f"The settings now loosen the sandbox ({listed(changes, 5, ', ')}), and the run keeps it as it was. "
        "If that change is yours, take it with `cw accept` while the run is stopped."
    ]


def unconfined_warnings(sandbox: SandboxSettings, *, is_backlog: bool) -> list[str]:
    """Where the owner may believe that the verify commands are confined."""
    if sandbox.checks is not None:
        return []
    obstacle = obstacle_to(sandbox) if is_backlog else None
    if obstacle:
        return [f"The verify commands run with all your rights, since {obstacle.cause}. `cw doctor` has the remedy."]
    if sandbox.model_dump(exclude_defaults=True):
        return ["[sandbox] does not hold for the verify commands, unless you set `checks = true` there."]
    return []


def _is_held(store: Store, run: int) -> bool:
    return sandbox_of(store, run).is_on and has_dispatched(store, run)


def _with_sandbox(loaded: LoadedSettings, sandbox: SandboxSettings) -> LoadedSettings:
    raw = loaded.raw | {"sandbox": sandbox.model_dump(exclude_defaults=True)}
    return replace(loaded, settings=loaded.settings.model_copy(update={"sandbox": sandbox}), raw=raw)

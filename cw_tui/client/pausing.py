"""Pause and resume. The pause files are the signal, so these work with or without an engine."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.store import commands
from cw_tui.store.database import Store
from cw_tui.store.project import PAUSE_FILE, Project, create_cyber_dir
from cw_tui.store.runs import latest_run
from cw_tui.store.status import project_status, read_status


def pause(project: Project, agent: str | None = None, config: Path | None = None) -> str:
    everyone, own = _pause_files(project, config, by_name=agent is not None)
    _create(own[known_agent(agent, own)] if agent else everyone)
    return f"Paused {agent or 'all agents'}: a turn in progress ends, and no whip follows."


def resume(project: Project, agent: str | None = None, config: Path | None = None) -> str:
    everyone, own = _pause_files(project, config)
    if agent and known_agent(agent, own) and everyone.exists():
        for name in own.keys() - {agent}:  # the others stay paused
            _create(own[name])
    files = [file for file in ([own[agent]] if agent else own.values()) if file.exists()]
    files += [everyone] if everyone.exists() else []
    for file in files:
        file.unlink(missing_ok=True)
    status = project_status(project)
    held = [card for card in status["agents"] if card["state"] == "interrupted" and agent in (None, card["name"])]
    if held and status["engine"]["alive"]:
        with Store(project) as store:
            commands.send(store, "resume", agent)
    elif not files:
        return f"{agent or 'The project'} was not paused."
    idle = "" if status["engine"]["alive"] else " No engine is running: `cw run` starts one."
    return f"Resumed {agent or 'all agents'}.{idle}"


def all_paused(project: Project, config: Path | None = None) -> bool:
    everyone, own = _pause_files(project, config)
    return everyone.exists() or all(file.exists() for file in own.values())


def known_agent(name: str, names: Iterable[str]) -> str:
    if name not in (choices := list(names)):
        raise UsageProblem(f'There is no agent "{name}". Choose from: {", ".join(choices)}.')
    return name


def _pause_files(project: Project, config: Path | None, *, by_name: bool = True) -> tuple[Path, dict[str, Path]]:
    """Those of the run that has not ended, else those that the next one will use."""
    if store := Store.existing(project):
        with store:
            status, run = read_status(store), latest_run(store)
            if run and status["agents"] and (status["engine"]["alive"] or not status["stop_reason"]):
                return Path(run["pause_file"]), {card["name"]: Path(card["pause_file"]) for card in status["agents"]}
    settings = project.settings_file()
    # Reading the settings properly takes ten times as long as all the rest.
    if not (by_name or config or (settings and b"pause" in settings.read_bytes().lower())):
        return project.root / PAUSE_FILE, {}
    from cw_tui.config.loading import load_settings
    from cw_tui.config.paths import agent_files, run_files

    loaded = load_settings(project, config)
    own = {agent.name: agent_files(project.root, loaded, agent).pause for agent in loaded.agents}
    return run_files(project.root, loaded).pause, own


def _create(file: Path) -> None:
    try:
        for folder in file.parents:
            if folder.name == ".cyber":
                create_cyber_dir(folder)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    except OSError as error:
        raise Problem(f"Cannot create {file}: {error.strerror}. `cw stop` works without it.") from error

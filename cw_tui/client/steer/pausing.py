"""Pause and resume. The pause files are the signal, so these work with or without an engine."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cw_tui.client.agent_names import require_agent
from cw_tui.store import commands
from cw_tui.store.database import Store
from cw_tui.store.project import PAUSE_FILE, Project, create_pause_file
from cw_tui.store.runs import latest_run
from cw_tui.store.status import Status, project_status, read_status


class _PauseFiles(NamedTuple):
    everyone: Path
    by_agent: dict[str, Path]

    def of_agent(self, name: str) -> Path:
        require_agent(name, self.by_agent)
        return self.by_agent[name]


def pause(project: Project, agent: str | None = None, config: Path | None = None) -> str:
    if agent:
        create_pause_file(_pause_files(project, config).of_agent(agent))
    else:
        create_pause_file(_file_for_everyone(project, config))
    return f"Paused {agent or 'all agents'}: a turn in progress ends, and no whip follows."


def resume(project: Project, agent: str | None = None, config: Path | None = None) -> str:
    was_paused = _remove_pause_files(_pause_files(project, config), agent)
    status = project_status(project)
    is_engine_running = status["engine"]["alive"]
    if is_engine_running and _is_interrupted(status, agent):
        with Store(project) as store:
            commands.send(store, "resume", agent)
    elif not was_paused:
        return f"{agent or 'The project'} was not paused."
    message = f"Resumed {agent or 'all agents'}."
    if not is_engine_running:
        message += " No engine is running: `cw run` starts one."
    return message


def all_paused(project: Project, config: Path | None = None) -> bool:
    files = _pause_files(project, config)
    return files.everyone.exists() or all(file.exists() for file in files.by_agent.values())


def _remove_pause_files(files: _PauseFiles, agent: str | None) -> bool:
    """True if there was one."""
    own_files = [files.of_agent(agent)] if agent else list(files.by_agent.values())
    if agent and files.everyone.exists():
        for other in files.by_agent.keys() - {agent}:  # the others stay paused
            create_pause_file(files.by_agent[other])
    existing = [file for file in (*own_files, files.everyone) if file.exists()]
    for file in existing:
        file.unlink(missing_ok=True)
    return bool(existing)


def _is_interrupted(status: Status, agent: str | None) -> bool:
    return any(card["state"] == "interrupted" for card in status["agents"] if agent in (None, card["name"]))


def _pause_files(project: Project, config: Path | None) -> _PauseFiles:
    """Those of the run that has not ended, else those that the next one will use."""
    return _files_of_current_run(project) or _files_in_settings(project, config)


def _file_for_everyone(project: Project, config: Path | None) -> Path:
    """Avoids loading the settings, which takes ten times as long as all the rest."""
    files = _files_of_current_run(project)
    if files:
        return files.everyone
    if config or _settings_mention_pause(project):
        return _files_in_settings(project, config).everyone
    return project.root / PAUSE_FILE


def _settings_mention_pause(project: Project) -> bool:
    settings = project.settings_file()
    return settings is not None and b"pause" in settings.read_bytes().lower()


def _files_of_current_run(project: Project) -> _PauseFiles | None:
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        status = read_status(store)
        run = latest_run(store)
    has_ended = status["stop_reason"] and not status["engine"]["alive"]
    if run is None or has_ended or not status["agents"]:
        return None
    return _PauseFiles(Path(run["pause_file"]), {card["name"]: Path(card["pause_file"]) for card in status["agents"]})


def _files_in_settings(project: Project, config: Path | None) -> _PauseFiles:
    from cw_tui.config.loading import load_settings
    from cw_tui.config.paths import agent_files, run_files

    loaded = load_settings(project, config)
    by_agent = {agent.name: agent_files(project.root, loaded, agent).pause for agent in loaded.agents}
    return _PauseFiles(run_files(project.root, loaded).pause, by_agent)

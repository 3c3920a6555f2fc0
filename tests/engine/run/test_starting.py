"""A run's first moments."""

import asyncio

import tomlkit

from cw_tui.engine.request import Request
from cw_tui.store import history
from cw_tui.store.project import Project
from tests.engine.run.simulation import SimulatedAdapter, SimulatedRounds, Simulation


def test_the_warnings_about_an_agent_that_connects_slowly_are_not_lost(tmp_path, monkeypatch):
    connect = SimulatedAdapter.connect

    async def connect_slowly(adapter):
        await asyncio.sleep(3 if adapter.context.name == "web" else 0)
        await connect(adapter)

    async def start_with_a_warning(rounds):
        return [f"Look at {rounds.worker}."]

    monkeypatch.setattr(SimulatedAdapter, "connect", connect_slowly)
    monkeypatch.setattr(SimulatedRounds, "start", start_with_a_warning)
    agents = [{"name": name, "adapter": "generic-cli", "options": {"command": [name]}} for name in ("api", "web")]
    (tmp_path / "cw.toml").write_text(tomlkit.dumps({"agents": agents}))
    night = Simulation(Project(tmp_path, tmp_path / "state"), ["api", "web"])
    try:
        night.start_engine(Request())
        night.tick(600, 0.01)
        summaries = {event["summary"] for event in history.events(night.store, 1)}
    finally:
        night.close()
    assert {"Look at api.", "Look at web."} <= summaries

"""What a card says of the work in progress: the agent's present action, and the size of its change."""

import asyncio
import contextlib
import os
import sys
import time

import pytest

from adapters.agents.generic_cli import GenericCli
from cw_tui.store.project import Project
from cw_tui.tui import live_work
from cw_tui.tui.feed import StatusFeed
from cw_tui.tui.live_work import LiveWork, Work
from tests.lab.actor import job
from tests.lab.backlog import Night
from tests.lab.fake_secrets import Maker
from tests.lab.waiting import eventually
from tests.tui.staging import Stage


@pytest.fixture(autouse=True)
def _without_pauses(monkeypatch):
    monkeypatch.setattr(live_work, "REDRAW_SECONDS", 0.02)
    monkeypatch.setattr(live_work, "MEASURE_SECONDS", 0.02)
    monkeypatch.setattr(live_work, "REST_FACTOR", 0)


class Panel:
    """It draws as the real one does, and keeps the first card's work as last drawn."""

    def __init__(self, box):
        self.feed = StatusFeed(Project(box.project))
        self.live = LiveWork(self.feed, self.redraw)
        self.feed.on_change = self.draw
        self.work = Work()
        self.redrawn_at = []

    def draw(self):
        cards = self.feed.status["agents"]
        self.live.show(cards)
        self.work = self.live.of(cards[0]) if cards else Work()

    def redraw(self):
        self.redrawn_at.append(time.monotonic())
        self.draw()

    async def until(self, action, size=None):
        wanted = Work(action, size and dict(zip(("files", "added", "removed"), size, strict=True)))
        await eventually(lambda: self.work == wanted, explain=lambda: self.work)


@contextlib.asynccontextmanager
async def watching(box):
    panel = Panel(box)
    panel.draw()
    async with asyncio.TaskGroup() as workers:
        tasks = [workers.create_task(follow()) for follow in (panel.live.follow, panel.feed.follow)]
        yield panel
        for task in tasks:
            task.cancel()
    panel.feed.close()


@pytest.fixture
def stage(box):
    stage = Stage(box.project, ["api"])
    stage.output = box.write("../out", "")
    stage.set("api", output=str(stage.output))
    yield stage
    stage.close()


def files_in(*folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    return {file: (file.stat().st_ino, file.read_bytes()) for file in files}


@pytest.mark.parametrize("repository", [None, ".", ".."])
async def test_the_size_follows_a_turn_and_stays_as_checkpointed_once_the_run_has_ended(box, repository):
    first = (
        "finish paint; seq 3 >'new file'; seq 2 >old.txt; mv long.txt moved.txt; printf 'a\\0b' >picture; "
        'seq 9 >build.log; mkdir node_modules; seq 9 >node_modules/a; echo "Wrote $PWD/new file"; hold'
    )
    actor = job(box, [first, "echo Sweeping; hold; finish sweep"], journal={"dir": "notes"})
    box.write(".gitignore", "*.log\n")
    box.sh("seq 5 >old.txt; seq 50 >long.txt")
    if repository:
        box.sh(f"git init -q {repository} && git add . && git commit -qm Start")
    engine = box.start_cw("run")
    box.until_state("working")
    private = [Project(box.project).checkpoints_dir("agent"), box.project / (repository or ".") / ".git"]
    before = files_in(*private)

    async with watching(box) as panel:
        await panel.until("Wrote new file", (6, 5, 4))
        assert files_in(*private) == before
        actor.release(1)
        await panel.until("Sweeping", (6, 5, 4))
        actor.release()
        await panel.until("", (7, 7, 5))
    assert engine.wait() == 0

    box.sh("seq 100 >mine.txt")
    async with watching(box) as later:
        await later.until("", (7, 7, 5))


async def test_an_agent_that_edits_without_a_word_is_caught_up(box, monkeypatch):
    monkeypatch.setattr(live_work, "CATCH_UP_SECONDS", 0.1)
    job(box, ["hold"])
    box.start_cw("run")
    box.until_state("working")
    async with watching(box) as panel:
        await panel.until("", (0, 0, 0))
        box.sh("seq 4 >quiet.txt")
        await panel.until("", (1, 4, 0))
        box.sh("seq 6 >quiet.txt")
        await panel.until("", (1, 6, 0))


async def test_a_tasks_size_is_its_own_whatever_has_landed_and_whatever_its_agent_commits(box):
    first = "seq 3 >one; git add -A; git commit -qm one; seq 2 >two; rm old; echo x >>TODO.md; seq 9 >a.log"
    turns = {"2": [f"{first}; echo Painting; hold", "seq 4 >three; echo Again; hold again; done_"]}
    night = Night(box, ["Sand", "Paint (after 1)"], turns, files={"old": "a\n", ".gitignore": "*.log\n"})
    box.write(".env", "COLOUR=blue\n")
    engine = night.start()
    night.actor.until_turn("2")

    async with watching(box) as panel:
        await panel.until("Painting", (3, 5, 1))
        before = files_in(box.project / ".git")
        async with watching(box) as another:
            await another.until("Painting", (3, 5, 1))
        assert files_in(box.project / ".git") == before
        night.actor.release("2")
        await panel.until("Again", (4, 9, 1))
        night.actor.release("again")
        await panel.until("")
    assert engine.wait() == 0


async def test_the_action_is_the_last_line_without_secrets_or_escape_codes(box, stage):
    password = Maker(1).text(20)
    async with watching(box) as panel:
        stage.output.write_text("first\r\n\x1b]0;title\x07\x1b[31m10%\r\x1b[K\x1b[32m[b]20%[/] 完成\x1b[0m\r\n\r\n  \n")
        await panel.until("[b]20%[/] 完成")

        box.write(".env", f"DB_PASSWORD={password}\n")
        stage.output.write_text(f"Log in with {password[:15]}")
        await panel.until("Log in with")
        stage.output.write_text(f"cd {box.project} && {'x ' * 92}{password} {box.project}/a\n")
        await eventually(lambda: panel.work.action.startswith("x x"))
        assert password[:6] not in panel.work.action and len(panel.work.action) <= 200

        stage.output.write_text(f"{'noise ' * 100_000}\ncp {box.project}/a /copy{box.project}/a\n")
        await panel.until(f"cp a /copy{box.project}/a")
        stage.set("api", state="verifying")
        await panel.until("")


async def test_a_plugin_that_raises_and_a_file_that_goes_leave_the_panel_running(box, stage, monkeypatch):
    heard = []

    def readable(output):
        heard.append(output)
        return str(1 / int(output))

    monkeypatch.setattr(GenericCli, "readable", staticmethod(readable))
    async with watching(box) as panel:
        stage.output.write_text("0\n")
        await eventually(lambda: "0\n" in heard)
        stage.output.write_text("2\nhalf a rec")
        await panel.until("0.5")
        stage.output.unlink()
        await panel.until("")


async def test_a_dead_engines_card_shows_no_action(box, stage):
    stage.output.write_text("Painting\n")
    async with watching(box) as panel:
        await panel.until("Painting")
        stage.lock.release()
        panel.feed.reload()
        await panel.until("")
    assert stage.lock.acquire()


async def test_a_fast_stream_redraws_no_faster_than_its_pace(box, stage, monkeypatch):
    monkeypatch.setattr(live_work, "REDRAW_SECONDS", 0.3)
    async with watching(box) as panel:

        def has_redrawn_thrice():
            with stage.output.open("a") as output:
                print(f"step {time.monotonic():.2f}", file=output)
            return len(panel.redrawn_at) >= 3

        await eventually(has_redrawn_thrice)
    assert panel.redrawn_at[2] - panel.redrawn_at[0] >= 0.6


def test_while_the_agents_print_nothing_the_panel_loads_no_adapter_and_no_settings(box):
    job(box, ["hold"])
    box.start_cw("run")
    box.until_state("working")
    script = f"""
import asyncio, sys
from pathlib import Path
from cw_tui.store.project import Project
from cw_tui.tui.feed import StatusFeed
from cw_tui.tui.live_work import LiveWork

async def main():
    feed = StatusFeed(Project(Path({os.fspath(box.project)!r})))
    measured = asyncio.Event()
    live = LiveWork(feed, measured.set)
    live.show(feed.status["agents"])
    following = asyncio.create_task(live.follow())
    await measured.wait()
    print(live.of(feed.status["agents"][0]).size["files"], "pydantic" in sys.modules)

asyncio.run(main())
"""
    assert box.run(sys.executable, "-c", script).stdout == "0 False\n"

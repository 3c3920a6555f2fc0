"""What each release stored still opens, and what it printed still holds."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from adapters.git.checkpoints import Checkpoints
from cw_tui import __version__
from cw_tui.store.project import Project
from tests.releases.record import COMMANDS, PROJECT, STATE, give_a_conversation
from tests.tui.owner import at_panel

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/store.sql")))
def release(box, request):
    """Lays out that release's unfinished run, and gives a reader of its files."""
    folder, project = HERE / request.param, Project(box.project)

    def read(name):
        return (folder / name).read_text().replace(PROJECT, str(box.project)).replace(STATE, str(project.state_dir))

    shutil.copytree(folder / "project", box.project, dirs_exist_ok=True)
    project.create_state_dir()
    with closing(sqlite3.connect(project.store_path)) as db:
        db.executescript(read("store.sql"))
    checkpoints = project.agent_dir("api") / "checkpoints"
    asyncio.run(Checkpoints(box.home / "tmp", checkpoints).snapshot())
    shutil.copytree(folder / "checkpoints", checkpoints / "objects", dirs_exist_ok=True, copy_function=if_missing)
    give_a_conversation(box)
    return read


def if_missing(source, target):
    return Path(target).exists() or shutil.copy(source, target)


def fields(value, place=""):
    """Each leaf by its place, such as `.agents[0].tasks.done`."""
    if isinstance(value, dict):
        return {inner: leaf for key in value for inner, leaf in fields(value[key], f"{place}.{key}").items()}
    if isinstance(value, list):
        return {inner: leaf for n, item in enumerate(value) for inner, leaf in fields(item, f"{place}[{n}]").items()}
    return {place: value}


def test_this_version_is_recorded():
    assert (HERE / __version__ / "store.sql").exists()


def test_the_status_is_what_it_was(box, release):
    assert fields(json.loads(release("status.json"))).items() <= fields(box.status()).items()


def test_the_json_keeps_its_fields_and_their_types(box, release):
    for command in COMMANDS:
        then, now = json.loads(release(f"{command}.json")), json.loads(box.cw(command, "--json").stdout)
        # Of a list, the first item shows the shape.
        shape = {place: leaf for place, leaf in fields(then).items() if place.count("[") == place.count("[0]")}
        assert shape and {place: type(fields(now)[place]) for place in shape} == {
            place: type(leaf) for place, leaf in shape.items()
        }


async def test_the_panel_shows_its_conversation_its_tasks_and_its_work(box, release):
    async with at_panel(box, (100, 50)) as owner:
        await owner.sees("agent I did paint.")
        for key, shown in {"I": "at limit", "T": "✔ #1 paint", "V": "▌paint", "H": "cw report"}.items():
            await owner.press(key)
            await owner.sees(shown)
            await owner.press("escape")


def test_the_run_goes_on_with_its_history_and_its_budget(box, release):
    assert "+++ b/paint" in box.cw("diff", "1", expect=0).stdout
    assert "I did paint." in box.cw("report", "api", expect=0).stdout
    box.cw("run", "--max-rounds", "2", expect=0)
    assert (box.status()["run"], box.status()["budget"]["cost_usd"]) == (1, 0.5)


def test_the_baseline_still_holds(box, release):
    box.write("check.sh", "true\n")
    box.write("PLAN.md", box.read("PLAN.md").replace("- [ ] sweep\n", ""))
    reason = json.loads(box.cw("judge", "--json", expect=3).stdout)["reason"]
    assert "sweep" in reason and "check.sh" in reason


def test_a_rewind_of_that_release_can_still_be_undone(box, release):
    with closing(sqlite3.connect(Project(box.project).store_path)) as db, db:
        tree = "json_extract(progress, '$.trail.tree')"
        db.execute(f"UPDATE agents SET progress = json_set(progress, '$.before_rewind', {tree})")
    box.sh("rm paint")
    box.cw("rewind", "--undo", expect=0)
    assert box.read("paint") == "ok\n"

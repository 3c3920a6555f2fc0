"""From format 1, which kept everything by agent, to workers and assignments."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from adapters.errors import Problem
from cw_tui.core.endings import Ending
from cw_tui.engine.assignment.assignment import load_ending
from cw_tui.engine.assignment.overview import Overview
from cw_tui.engine.assignment.progress import Progress, Trail
from cw_tui.store import assignments, history, ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock, serving_lock
from cw_tui.store.project import Project

RELEASED = Path(__file__).parents[1] / "releases" / "0.1.0" / "store.sql"
HALF_A_CHARACTER = "cut off at \ud83d"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, tmp_path / "state")
    project.create_state_dir()
    with old_store(project) as db:
        db.executescript(RELEASED.read_text())
    return project


def old_store(project):
    return closing(sqlite3.connect(project.store_path, isolation_level=None))


def change(project, column, **fields):
    with old_store(project) as db:
        (text,) = db.execute(f"SELECT {column} FROM agents WHERE name = 'api'").fetchone()
        db.execute(f"UPDATE agents SET {column} = ? WHERE name = 'api'", [json.dumps(json.loads(text) | fields)])


def test_no_stored_field_is_left_without_a_reader(project):
    """A renamed field would otherwise start again from its default, without a word."""
    with Store(project) as store:
        progress = assignments.load(store, 1, "api", "progress")
        overview = assignments.load(store, 1, "api", "overview")
    assert progress.keys() <= Progress.model_fields.keys()
    assert progress["trail"].keys() <= Trail.model_fields.keys()
    assert overview.keys() <= Overview.model_fields.keys()


def test_what_only_the_card_held_becomes_the_assignments(project):
    change(project, "card", detail=HALF_A_CHARACTER, weakened=[HALF_A_CHARACTER])
    change(project, "progress", may_go_on=True)
    with Store(project) as store:
        assert load_ending(store, 1, "api") == Ending("run", "max-rounds", HALF_A_CHARACTER, "Allow more rounds.")
        overview = Overview.load(store, 1, "api")
        assert (overview.questions, overview.has_cost, overview.title) == ([HALF_A_CHARACTER], True, "Shop")
        assert Progress.load(store, 1, "api").may_continue is True
        assert assignments.load(store, 1, "api", "conversation") == {"bound as": ["generic-cli", "latest"]}
        assert len(history.rounds(store, 1, "api")) == 2


@pytest.mark.parametrize("card", ['{"stop_reason": null, "cost_usd": null}', "{}"])
def test_an_agent_that_had_not_stopped_has_no_ending(project, card):
    with old_store(project) as db:
        db.execute("UPDATE agents SET card = ?, progress = '{}'", [card])
    with Store(project) as store:
        assert load_ending(store, 1, "api") is None
        assert Overview.load(store, 1, "api") == Overview()
        assert Progress.load(store, 1, "api") == Progress()


@pytest.mark.parametrize(
    ("stored", "kind", "text"),
    [
        ("needs-human: Log in.", "needs-human", "Log in."),
        ("The turn was stopped.", "stopped", "The turn was stopped."),
        ("The owner interrupted the turn.", "interrupted", "The owner interrupted the turn."),
        ("withdrawn", "withdrawn", "withdrawn"),
        ("the agent exited with code 1", "failed", "the agent exited with code 1"),
        (None, None, None),
    ],
)
def test_an_errors_kind_is_taken_out_of_its_text(project, stored, kind, text):
    with old_store(project) as db:
        db.execute("UPDATE dispatches SET error = ?", [stored])
    with Store(project) as store:
        entry = ledger.recent(store, "api")[0]
    assert (entry["error_kind"], entry["error"], entry["assignment"]) == (kind, text, "api")


@pytest.mark.parametrize(
    ("lock_of", "remedy"),
    [(engine_lock, "`kill 1111`"), (lambda project: serving_lock(project, "seat"), "`cw room serve`")],
    ids=["engine", "listener"],
)
def test_the_store_is_not_changed_under_an_older_cw(project, lock_of, remedy):
    with old_store(project) as db:
        db.execute("UPDATE runs SET engine_pid = 1111")
    lock = lock_of(project)
    assert lock.acquire()
    with pytest.raises(Problem, match=f"An older cw is still running.*{remedy}"):
        Store(project)
    with old_store(project) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    lock.release()
    Store(project).close()

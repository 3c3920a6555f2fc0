"""A store that cannot be used is named, and kept as it is."""

import sqlite3
import stat
from contextlib import closing

import pytest

from cw_tui.store import schema
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run
from tests.lab.actor import job


@pytest.fixture
def store(box):
    job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    return Project(box.project).store_path


def test_it_is_the_owners_alone_and_outside_the_project(box, store):
    assert not store.is_relative_to(box.project)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (store, store.parent)] == [0o600, 0o700]


@pytest.mark.parametrize("kept", [0, 4096])
def test_a_damaged_store_is_never_overwritten(box, store, kept):
    whole = store.read_bytes()
    store.write_bytes(damaged := whole[:kept] + b"\xff" * (len(whole) - kept))
    for command in (["run"], ["run", "--fresh"], ["run", "--detach"], ["status"], ["report"], ["whip", "hello"]):
        said = box.cw(*command, expect=1).stderr
        assert "is damaged" in said and str(store) in said
    assert store.read_bytes() == damaged


def test_a_store_from_a_newer_cw_is_left_alone(box, store):
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version=999")
    before = store.read_bytes()
    for command in ("run", "status"):
        assert "Upgrade cw" in box.cw(command, expect=1).stderr
    assert store.read_bytes() == before


def test_a_locked_store_can_be_read_and_is_used_again_once_free(box, store):
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert box.status()["budget"]["rounds"] == 1
        assert "locked by another program" in box.cw("run", expect=1).stderr
    box.cw("run", "--max-rounds", "2", expect=0)


def test_a_migration_keeps_the_data_and_a_failed_one_changes_nothing(box, store):
    project, released = Project(box.project), list(schema.MIGRATIONS)
    try:
        schema.MIGRATIONS.append("ALTER TABLE runs ADD COLUMN mood TEXT; no such statement")
        with pytest.raises(Exception, match="Cannot use the store"):
            Store(project)
        schema.MIGRATIONS[-1] = "ALTER TABLE runs ADD COLUMN mood TEXT"
        with Store(project) as migrated:
            assert latest_run(migrated)["rounds"] == 1 and migrated.one("SELECT mood FROM runs") == {"mood": None}
    finally:
        schema.MIGRATIONS[:] = released

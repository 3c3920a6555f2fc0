"""cw compares and edits trees as git itself would."""

import asyncio
import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints

# Git sorts a folder as if its name ended in a slash, which lies between the dot and the zero.
names = st.sampled_from(["a", "a.b", "a0", "with space", "é\n", os.fsdecode(b"\xff")])
files = st.sampled_from(["one", "two", "executable", "link"])
folders = st.recursive(files, lambda inner: st.dictionaries(names, inner, max_size=3), max_leaves=6)
projects = st.dictionaries(names, folders, max_size=4)


def lay_out(path, content):
    if isinstance(content, dict):
        path.mkdir()
        for name, inner in content.items():
            lay_out(path / name, inner)
    elif content == "link":
        path.symlink_to("one")
    else:
        path.write_text("one" if content == "executable" else content)
        path.chmod(0o755 if content == "executable" else 0o644)


def by_git(store, old, new):
    output = subprocess.check_output(["git", "--bare", "diff-tree", "-r", "-z", old, new], cwd=store)
    fields = os.fsdecode(output).split("\0")[:-1]
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, id, kind = summary.split()
        changes.append((path, (kind.replace("T", "M"), (mode, id))))
    return changes


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(projects, projects)
def test_any_two_projects(box, before, after):
    async def snapshot_of(content):
        shutil.rmtree(box.project)
        lay_out(box.project, content)
        return await checkpoints.snapshot()

    async def compare():
        old = await snapshot_of(before)
        new = await snapshot_of(after)
        assert list((await checkpoints.changed_entries(old, new)).items()) == by_git(box.root / "store", old, new)

    checkpoints = Checkpoints(box.project, box.root / "store")
    asyncio.run(compare())


edits = st.tuples(st.integers(0, 20), st.sampled_from(["one", "three", "", "chmod", "touch", "delete"]))


def edit(file, how):
    if how == "chmod":
        file.chmod(file.stat().st_mode ^ 0o111)
    elif how == "touch":
        os.utime(file, (1, 1))
    elif how == "delete":
        file.unlink()
    else:
        file.write_text(how)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(projects, st.lists(edits, min_size=2, max_size=5))
def test_after_any_edits_a_checkpoint_is_the_one_that_a_new_store_would_take(box, project, steps):
    async def play():
        await checkpoints.snapshot()
        for number, how in steps:
            present = sorted(path for path in box.project.rglob("*") if path.is_file() and not path.is_symlink())
            edit(present[number % len(present)], how)
            shutil.rmtree(box.root / "new", ignore_errors=True)
            new = Checkpoints(box.project, box.root / "new")
            tree = await checkpoints.snapshot()
            assert tree == await new.snapshot()
            entries = await checkpoints.entries(tree)
            assert await checkpoints.read(entries) == await new.read(entries)

    shutil.rmtree(box.project)
    lay_out(box.project, {**project, "src": {"a": {"b": "one", "c": "two"}, "a.b": "one", "a0": "one", "z": "one"}})
    checkpoints = Checkpoints(box.project, box.root / "store")
    asyncio.run(play())


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"junk")])
async def test_a_missing_or_damaged_tree_is_an_error_with_a_message(box, damage):
    checkpoints = Checkpoints(box.project, box.root / "store")
    box.write("a", "one")
    old = await checkpoints.snapshot()
    box.write("a", "three")
    new = await checkpoints.snapshot()
    file = box.root / "store/objects" / old[:2] / old[2:]
    file.chmod(0o600)
    damage(file)
    with pytest.raises(Problem, match="Git has failed"):
        await checkpoints.changes(old, new)

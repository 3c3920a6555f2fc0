import asyncio
import os
import shutil

import pytest

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from adapters.git.files import EXECUTABLE, File
from adapters.git.index import LARGE_FILE
from adapters.git.repository import top_of
from adapters.git.restoring import CheckpointExtras, Restorer, SkipReason


def checkpoints(box, folder="", exclude=()):
    return Checkpoints(box.project / folder, box.root / "checkpoints", exclude)


async def files(points):
    return sorted(await points.entries(await points.snapshot()))


async def restore(points, tree):
    restoring = Restorer(points, lambda replaced: asyncio.sleep(0))
    await restoring.to_checkpoint(tree, CheckpointExtras())
    return restoring


def disk(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_a_folder_without_git_has_checkpoints(box):
    points = checkpoints(box)
    empty = await points.snapshot()
    box.write("kept.txt", "one\n")
    box.write("gone.txt", "two\n")
    first = await points.snapshot()
    assert first == await points.snapshot() == await checkpoints(box).snapshot() != empty
    box.sh("echo ONE > kept.txt; rm gone.txt; echo three > 'new 文件.txt'")
    second = await points.snapshot()
    assert await points.changes(first, second) == {"kept.txt": "M", "gone.txt": "D", "new 文件.txt": "A"}
    assert "-one\n+ONE\n" in await points.diff(first, second)
    assert "three" not in await points.diff(first, second, ["kept.txt"])
    assert not (box.project / ".git").exists()


async def test_the_owners_repository_is_never_written(box):
    box.sh("git init -q; echo a > a; git add a; git commit -qm a; echo b > b; touch a")
    before = disk(box.project / ".git")
    points = checkpoints(box)
    tree = await points.snapshot()
    box.write("a", "changed")
    await restore(points, tree)
    await points.prune([tree])
    assert disk(box.project / ".git") == before


async def test_own_files_are_left_out_even_when_committed(box):
    for name in ("a", ".cyber/x", "app/.cyber/x", "CW-REPORT.md", "CW-REPORT-api.md", "logs [1]/x", "b/logs [1]"):
        box.write(name, "x")
    box.sh("echo '*.md' > .gitignore; git init -q; git add -f .; git commit -qm all")
    assert await files(checkpoints(box, exclude=["logs [1]"])) == [".gitignore", "a", "b/logs [1]"]


async def test_ignore_rules_hold_but_not_for_tracked_files(box):
    box.sh("""git init -q; mkdir -p app/out ~/.config/git; echo '*.log' > .gitignore; echo /app/out >> .gitignore
        echo local > .git/info/exclude; echo personal > ~/.config/git/ignore
        cd app; touch code a.log kept.log local personal out/a out/kept ../outside; git add -f kept.log out/kept""")
    points = checkpoints(box, "app")
    assert await files(points) == ["code", "kept.log", "out/kept"]
    box.sh("rm app/kept.log; git add -f app/a.log")
    assert await files(points) == ["a.log", "code", "out/kept"]
    box.sh("touch app/kept.log")
    assert await files(points) == ["a.log", "code", "kept.log", "out/kept"]
    box.sh("echo code > app/.gitignore")
    assert await files(points) == [".gitignore", "a.log", "kept.log", "out/kept"]


async def test_an_empty_subfolder_and_one_that_the_repository_ignores(box):
    box.sh("git init -q; mkdir empty scratch; echo scratch/ > .gitignore; touch scratch/a")
    assert await files(checkpoints(box, "empty")) == []
    assert await files(checkpoints(box, "scratch")) == ["a"]


def test_only_a_real_repository_is_the_top_of_a_folder(box):
    box.sh("mkdir -p .git a/b && git init -q real && mkdir real/c")
    assert top_of(box.project / "a/b") == box.project / "a/b"
    assert top_of(box.project / "real/c") == box.project / "real"


async def test_a_linked_worktree(box):
    box.sh("""git init -q; touch a a.log; git add .; git commit -qm a; echo '*.log' > .git/info/exclude
        git worktree add -q .cyber/side; touch .cyber/side/b.log .cyber/side/b""")
    assert await files(checkpoints(box, ".cyber/side")) == ["a", "a.log", "b"]


async def test_nested_repositories_are_seen_into_and_empty_ones_survived(box):
    box.sh("""git init -q empty; git init -q lib; git init -q lib/inner; git init -q quiet
        echo x > lib/inner/a; cd lib; echo '*.o' > .gitignore; touch a.o; git add .gitignore; git commit -qm a
        echo '*' > ../quiet/.gitignore""")
    points = checkpoints(box)
    assert await files(points) == ["lib/.gitignore", "lib/inner/a"]
    first = await points.snapshot()
    box.sh("echo y > lib/inner/a; touch empty/new")
    assert await points.changes(first, await points.snapshot()) == {"lib/inner/a": "M", "empty/new": "A"}


async def test_a_large_file_counts_without_being_stored(box):
    large = box.write("data.bin", os.urandom(LARGE_FILE + 1))
    points = checkpoints(box)
    first = await points.snapshot()
    assert first == await points.snapshot()
    large.write_bytes(os.urandom(LARGE_FILE + 2))
    second = await points.snapshot()
    assert await points.changes(first, second) == {"data.bin": "M"}
    assert "not stored" in await points.diff(first, second)
    assert sum(map(len, disk(box.root / "checkpoints").values())) < 100_000
    assert (await restore(points, first)).left == {"data.bin": SkipReason.NO_COPY}
    assert large.stat().st_size == LARGE_FILE + 2
    box.sh("rm data.bin; mkdir data.bin; touch data.bin/part")
    await points.snapshot()
    assert await files(points) == ["data.bin/part"]


async def test_odd_files_do_no_harm(box):
    box.sh("mkdir folder real; touch pipe secret folder/a real/a file; chmod 0 secret; ln -s nowhere link")
    (box.project / os.fsdecode(b"caf\xe9\nname")).touch()
    points = checkpoints(box)
    await points.snapshot()
    box.sh("rm -r pipe folder file; mkfifo pipe; ln -s real folder; mkdir file; touch file/a")
    assert await files(points) == [os.fsdecode(b"caf\xe9\nname"), "file/a", "folder", "link", "real/a", "secret"]


async def test_the_owners_git_settings_and_variables_do_no_harm(box):
    box.sh("""git init -q; echo '* text=auto filter=spy -diff' > .gitattributes; printf 'a\\r\\n' > a; git add a
        for scope in --global --local; do
            git config $scope core.autocrlf true; git config $scope filter.spy.clean "touch $HOME/ran"
            git config $scope core.fsmonitor "touch $HOME/ran"; git config $scope diff.external "touch $HOME/ran"
        done""")
    box.env |= {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index", "GIT_OBJECT_DIRECTORY": "/nowhere"}
    points = checkpoints(box)
    tree = await points.snapshot()
    box.write("a", "b\n")
    assert "+b" in await points.diff(tree, await points.snapshot())
    await restore(points, tree)
    assert (box.project / "a").read_bytes() == b"a\r\n"
    assert not (box.home / "ran").exists()


@pytest.mark.parametrize("leftover", ["index.lock", "index"])
async def test_what_a_killed_engine_left_is_no_obstacle(box, leftover):
    box.write("a", "a")
    await checkpoints(box).snapshot()
    (box.root / "checkpoints" / leftover).write_text("half written")
    box.write("b", "b")
    assert await files(checkpoints(box)) == ["a", "b"]


async def test_two_users_of_one_store_agree(box):
    one = checkpoints(box)
    other = checkpoints(box)
    for number in range(3):
        box.write(f"file{number}", "x")
        assert len(set(await asyncio.gather(one.snapshot(), other.snapshot(), one.snapshot()))) == 1


async def test_restoring_brings_back_the_tree_and_spares_ignored_files(box):
    box.sh("""echo .env > .gitignore; echo key > .env; mkdir src; echo a > src/a; echo b > was-file
        echo run > tool; chmod 700 tool; ln -s src/a link""")
    points = checkpoints(box)
    tree = await points.snapshot()
    box.sh("""echo build > .gitignore; mkdir build ../elsewhere; touch build/out; rm -r src was-file link
        ln -s ../elsewhere src; mkdir -p was-file/deep new; touch was-file/deep/x new/x; echo other > tool""")
    await restore(points, tree)
    assert await points.changes(tree, await points.snapshot()) == {"build/out": "A"}
    assert box.read(".env") == "key\n"
    assert (box.project / "tool").stat().st_mode & 0o777 == 0o700
    assert not (box.project / "new").exists()
    assert not list((box.root / "elsewhere").iterdir())


async def test_restoring_names_what_an_ignored_file_blocks(box):
    box.sh("echo '*.log' > .gitignore; touch thing")
    points = checkpoints(box)
    tree = await points.snapshot()
    box.sh("rm thing; mkdir thing; echo mine > thing/a.log")
    assert (await restore(points, tree)).left == {"thing": SkipReason.BLOCKED}
    assert box.read("thing/a.log") == "mine\n"


async def test_pruning_frees_all_but_the_kept_and_the_latest(box):
    points = checkpoints(box)
    trees = []
    for _ in range(10):
        box.write("noise", os.urandom(100_000))
        trees.append(await points.snapshot())
    await points.prune([trees[0], "f" * 40])
    assert sum(map(len, disk(box.root / "checkpoints").values())) < 250_000
    assert await points.changes(trees[0], trees[-1]) == {"noise": "M"}
    assert await points.changes(trees[0], await points.snapshot()) == {"noise": "M"}
    with pytest.raises(Problem):
        await restore(points, trees[1])


async def test_a_pinned_file_outlasts_pruning(box):
    box.write(".gitignore", "*.sh\n")
    for name in ("pinned.sh", "other.sh"):
        box.write(name, name, executable=True)
    points = checkpoints(box)
    await points.snapshot()
    entries = await points.store(["pinned.sh", "other.sh", "missing.sh"])
    points.pin([entries["pinned.sh"]])
    await points.prune([])
    other = {"other.sh": entries.pop("other.sh")}
    assert await points.read(entries) == {"pinned.sh": File(EXECUTABLE, b"pinned.sh")}
    with pytest.raises(Problem, match="is missing"):
        await points.read(other)


async def test_a_long_diff_is_cut(box):
    points = checkpoints(box)
    empty = await points.snapshot()
    box.write("long", "line\n" * 500_000)
    diff = await points.diff(empty, await points.snapshot(), limit=1000)
    assert len(diff) < 1100
    assert diff.endswith("+line\n[the rest of the diff is left out]\n")


async def test_a_deleted_project_is_named(box):
    points = checkpoints(box)
    await points.snapshot()
    shutil.rmtree(box.project)
    with pytest.raises(Problem, match="is gone"):
        await points.snapshot()

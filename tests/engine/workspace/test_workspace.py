"""What a workspace holds, and that nothing done in it reaches the owner or the next user."""

import os

import pytest

from adapters.git.checkpoints import Checkpoints
from cw_tui.engine.workspace import quota
from cw_tui.engine.workspace.locks import first_free
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace
from tests.engine.workspace.helpers import commit, files_in, run_in
from tests.lab.waiting import until


async def fresh_workspace(box, *commands, home="workspace", **details):
    (box.root / home).mkdir(exist_ok=True)
    workspace = Workspace(box.root / home, Original(box.project, commands, **details))
    await workspace.reset()
    return workspace


def file_names(workspace):
    return {path.relative_to(workspace.cwd).as_posix() for path in files_in(workspace.cwd)}


OWNERS = """mkdir -p node_modules/left-pad .venv/lib ../site ../store/data ../other; touch .venv/pyvenv.cfg
    for file in node_modules/left-pad/index.js .venv/lib/six.py ../site/index.html ../store/data/rows ../store/env \
        ../other/file; do echo owners >$file; done
    ln -s ../store/data near; ln -s "$PWD/../store/data" far; ln -s ../store/env .env; ln -s ../store/new.log log
    printf 'node_modules\\n.venv\\n.env\\n' >.gitignore"""
TARGETS = "node_modules/left-pad/index.js .venv/lib/six.py ../site/index.html near/rows far/rows .env"


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("harm", ["echo x | tee -a log {}", "rm -f {}", "chmod 0 {}", "rm -r near/* ../site .venv"])
async def test_no_write_passes_through_or_outlives_its_use(box, harm, has_git):
    if has_git:
        commit(box, OWNERS)
    else:
        box.sh(OWNERS)
    owners = [box.project, box.root / "site", box.root / "store"]

    def state():
        return [{path: (text, path.stat().st_mode) for path, text in files_in(folder).items()} for folder in owners]

    before = state()
    check = f"cat {TARGETS}"
    workspace = await fresh_workspace(box, check)
    run_in(box, workspace, f"{harm.format(TARGETS)}; mkdir -p ../new node_modules/new/deep; chmod 0 node_modules/new")
    assert state() == before

    workspace = await fresh_workspace(box, check)
    assert run_in(box, workspace, check).split() == ["owners"] * 6
    run_in(box, workspace, "test ! -e ../new; test ! -e node_modules/new; test ! -e log; test ! -e ../other")
    copies = [path for path in workspace.root.rglob("*") if path.exists()]
    assert all(path.resolve().is_relative_to(workspace.root) for path in copies)
    assert {path.stat().st_nlink for path in copies if path.is_file()} == {1}


async def test_a_later_use_writes_only_what_differs(box):
    commit(box, "mkdir node_modules; for n in same new gone bent; do echo 1 >node_modules/$n; echo 1 >$n; done")

    async def changed_at():
        return {path: path.stat().st_ctime_ns for path in files_in((await fresh_workspace(box)).cwd)}

    until(lambda: box.sh("find . -newerct '-0.2 seconds'") == "")
    first = await changed_at()
    workspace = await fresh_workspace(box)
    box.sh("for at in . node_modules; do echo 2 >$at/new; rm $at/gone; done")
    run_in(box, workspace, "for at in . node_modules; do echo 2 >$at/bent; touch -r $at/same $at/bent; done")
    later = await changed_at()
    assert {path.name for path in first if first[path] != later.get(path)} == {"new", "gone", "bent"}
    assert run_in(box, workspace, "cat new bent node_modules/new node_modules/bent").split() == ["2", "1", "2", "1"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("package.json", '{"dependencies": {"site": "file:../my site"}}'),
        ("requirements-dev.txt", "\ufeff-e ../my site\r\n"),
        ("crates/a/Cargo.toml", 'site = { path = "../../../my site/inner" }'),
        ("check.sh", 'cat "$(dirname "$0")/../my site/inner/page"'),
        ("tests/test_site.py", 'def test_it(): open(os.path.join("..", "my site", "inner/page"))'),
    ],
)
async def test_a_folder_beside_the_project_is_cloned_if_it_is_named(box, file, text):
    box.sh("cd ..; mkdir -p 'my site/inner' my base unnamed; touch 'my site/inner/page' my/a base/a unnamed/a")
    box.write("../my site/Cargo.toml", 'base = { path = "../base" }')
    box.write("README.md", "See ../unnamed/a")
    box.write(file, text)
    commit(box)
    workspace = await fresh_workspace(box, "sh check.sh")
    assert sorted(os.listdir(workspace.top.parent)) == ["base", "my site", "project"]
    assert (workspace.top.parent / "my site/inner/page").exists()


IGNORED = """mkdir -p gen/deep __pycache__ target node_modules/.cache node_modules/a .cyber
    touch code .env gen/deep/a.mo gen/b.mo __pycache__/a.pyc target/CACHEDIR.TAG node_modules/.cache/a node_modules/a/a
    touch .cyber/.env CW-REPORT.md; printf '*\\n!code\\n' >.gitignore"""


@pytest.mark.parametrize(
    ("include", "ignored"),
    [
        (None, {".env", "gen/deep/a.mo", "gen/b.mo", ".gitignore"}),
        ("\ufeff*.mo\r\n!gen/b.mo\r\n", {"gen/deep/a.mo"}),
        ("target/\n", {"target/CACHEDIR.TAG"}),
    ],
)
async def test_ignored_files_come_along_but_for_caches_or_as_the_owner_lists_them(box, include, ignored):
    commit(box, IGNORED)
    if include:
        box.write(".worktreeinclude", include)
    assert file_names(await fresh_workspace(box)) == {"code", "node_modules/a/a", *ignored}


async def test_past_the_limit_a_data_set_is_left_out_and_named(box, monkeypatch):
    monkeypatch.setattr(quota, "IGNORED_BYTES", 10)
    large = "for file in data/set/rows node_modules/big code; do seq 99 >$file; done"
    commit(box, f"mkdir -p data/set node_modules; {large}; echo 1 >version; printf 'data\\nversion\\n' >.gitignore")
    workspace = await fresh_workspace(box)
    assert file_names(workspace) == {".gitignore", "code", "version", "node_modules/big"}
    assert "data/set/rows" in workspace.warnings[0] and ".worktreeinclude" in workspace.warnings[0]
    box.write(".worktreeinclude", "data\n")
    assert "data/set/rows" in file_names(await fresh_workspace(box))


async def test_it_can_hold_an_earlier_checkpoint_of_a_folder_without_git(box):
    box.sh("mkdir was-folder; echo 1 | tee edited deleted was-folder/file; ln -s edited link")
    checkpoints = Checkpoints(box.project, box.root / "checkpoints")
    earlier = await checkpoints.snapshot()
    box.sh("rm -r deleted was-folder link; echo 2 | tee edited added was-folder")
    differing = await checkpoints.changes(await checkpoints.snapshot(), earlier)
    workspace = await fresh_workspace(box)
    workspace.write_files(dict.fromkeys(differing) | await checkpoints.read(await checkpoints.entries(earlier)))
    assert await Checkpoints(workspace.cwd, box.root / "other").snapshot() == earlier


async def test_what_a_check_does_with_git_stays_in_the_copy(box):
    commit(box, "touch code")
    run_in(box, await fresh_workspace(box), "git tag v1; git commit -qm more --allow-empty; ! git push -q origin v1")
    assert box.sh("git tag") == ""
    assert run_in(box, await fresh_workspace(box), "git tag; git status --short; git log --format=%s") == "work\n"


@pytest.mark.parametrize("written", ["{}", '"{}"', "~/{}", "$HOME/{}", '"$HOME"/{}', "'{}'", "LINK"])
async def test_any_spelling_of_the_projects_path_leads_to_the_copy(box, written):
    box.env["HOME"] = str(box.root)
    (box.root / "alias").symlink_to(box.project)
    path = written.format("project" if "HOME" in written or "~" in written else box.project)
    command = f"cd {path.replace('LINK', str(box.root / 'alias'))}/. && pwd -P"
    box.write("check", f"#!/bin/sh\n{command}\n", executable=True)
    box.sh("python -m venv --without-pip .venv")
    box.write(".venv/bin/tool", f"#!{box.project}/.venv/bin/python\nimport sys; print(sys.prefix)", executable=True)
    workspace = await fresh_workspace(box, command, "./check", home="Application Support")
    printed = run_in(box, workspace, f"({command}); ./check; .venv/bin/tool")
    assert printed.splitlines() == [str(workspace.cwd), str(workspace.cwd), str(workspace.cwd / ".venv")]


def test_two_users_at_once_get_a_workspace_each(box):
    with first_free(box.root / "proof") as first, first_free(box.root / "proof") as second:
        assert first != second
    with first_free(box.root / "proof") as again:
        assert again == first


async def test_a_file_that_names_the_project_is_relocated_but_a_package_is_not(box):
    relocated = ["tests/test_a.py", "node_modules/.bin/a", "node_modules/a/node_modules/.bin/b", "site-packages/a.pth"]
    relocated += ["code.py", "settings.ini"]
    verbatim = ["node_modules/a/a.js", "node_modules/.pnpm/a/node_modules/a/a.js", "site-packages/a/a.py"]
    for name in (*relocated, *verbatim):
        box.write(name, str(box.project))
    commit(box)
    workspace = await fresh_workspace(box)
    assert {(workspace.cwd / name).read_text() for name in relocated} == {str(workspace.cwd)}
    assert {(workspace.cwd / name).read_text() for name in verbatim} == {str(box.project)}


async def test_poetry_is_told_which_venv_is_the_copys(box):
    """With a stand-in, which knows a venv only for the project's own path."""
    box.sh("touch poetry.lock; mkdir ~/venv; touch ~/venv/pyvenv.cfg")
    box.write(box.bin / "poetry", f"#!/bin/sh\ntest $PWD = {box.project} && echo ~/venv", executable=True)
    workspace = await fresh_workspace(box, "poetry run pytest")
    assert run_in(box, workspace, "ls $VIRTUAL_ENV/pyvenv.cfg").startswith(str(workspace.root))

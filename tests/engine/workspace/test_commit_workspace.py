"""A workspace that holds one commit after another, and gives the work in it back as a tree."""

import asyncio

import pytest

from adapters.errors import Problem
from tests.engine.workspace.helpers import changed, commit, commit_workspace, files_in, git, run_in

SHOP = """mkdir -p src node_modules/pad; echo 1 >src/cart.py; echo 1 >old; echo 1 >TODO.md
    echo 1 >node_modules/pad/index.js; echo secret >.env; echo 1 >made.gen
    printf '.env\\n*.gen\\nnode_modules\\nconftest.py\\n' >.gitignore"""


async def shop(box, script=""):
    base = commit(box, f"{SHOP}\n{script}")
    workspace = commit_workspace(box)
    await workspace.reset(base)
    return workspace, base


def names(workspace):
    return {path.relative_to(workspace.top).as_posix() for path in files_in(workspace.top)}


async def test_it_holds_the_commit_and_the_supplies_but_not_the_owners_unfinished_work(box):
    first = commit(box, SHOP)
    commit(box, "echo 2 >src/cart.py; echo 2 >later; git rm -q old; echo old >>.gitignore")
    box.sh(
        "echo 3 >src/cart.py; echo mine >old; mkdir notes web web/node_modules; touch notes/a .env.local .env.example"
    )
    owners = {path: path.read_bytes() for path in (box.project / ".git").glob("*") if path.is_file()}
    workspace = commit_workspace(box)
    await workspace.reset(first)
    supplies = {".env", ".env.local", "made.gen", "node_modules/pad/index.js"}
    assert names(workspace) == {".gitignore", "TODO.md", "old", "src/cart.py", *supplies}
    assert run_in(box, workspace, "cat src/cart.py old; git rev-parse HEAD; test ! -e notes").split() == [
        "1",
        "1",
        first,
    ]
    assert f"{workspace.top}" in git(box, "worktree list")
    assert await workspace.capture(first) == (git(box, f"rev-parse {first}^{{tree}}"), [])
    assert {path: path.read_bytes() for path in owners} == owners

    await workspace.remove()
    assert not workspace.top.exists()
    assert len(git(box, "worktree list").splitlines()) == 1


INDEX = '"$(git rev-parse --git-path index)"'


@pytest.mark.parametrize(
    "harm",
    [
        "echo 2 | tee conftest.py src/new node_modules/pad/index.js .env src/cart.py; rm made.gen; chmod 0 old src",
        "git switch -qc a; echo 2 >old; git commit -qam a; "
        "git switch -qc b @~; echo 3 >old; git commit -qam b; ! git rebase a",
        f"echo junk >{INDEX}; touch {INDEX}.lock",
        "for file in ../../../checkouts/*.index; do echo junk | tee $file $file.lock; done",
        "rm -r src old .git; git init -q; ln -s node_modules src; mkdir old; touch old/x",
        'rm -r "$(git rev-parse --git-dir)"',
        "git sparse-checkout set nothing",
        "cd ../../..; rm -r $PWD",
    ],
)
async def test_a_reset_repairs_anything(box, harm):
    workspace, base = await shop(box)
    before = files_in(workspace.top)
    run_in(box, workspace, harm)
    await workspace.reset(base)
    assert files_in(workspace.top) == before
    assert run_in(box, workspace, "git status").splitlines()[1:] == ["nothing to commit, working tree clean"]
    assert run_in(box, workspace, "git branch --show-current; git ls-files -t | grep -c ^H").strip() == "4"


async def test_the_work_is_what_is_on_disk_whatever_the_agent_told_git(box):
    workspace, base = await shop(box)
    run_in(
        box,
        workspace,
        """git switch -qc mine; git update-index --assume-unchanged src/cart.py; echo 2 >src/cart.py
        chmod +x src/cart.py
        rm old; mkdir old; echo 1 >old/x; ln -s src link; touch ':(odd) "*' "$(printf 'a\\nb\\377')"
        echo 2 >TODO.md
        echo 1 >wanted.gen; git add -f .env wanted.gen; git commit -qm mine; echo 1 >unwanted.gen
        printf 'unwanted.gen\\nwanted.gen\\n' >.gitignore; mkdir -p src/__pycache__ .cyber env/bin web/node_modules
        touch src/__pycache__/a.pyc .cyber/a CW-REPORT-1.md env/pyvenv.cfg env/bin/a web/node_modules/a""",
    )
    before = files_in(workspace.top)
    work = await workspace.capture(base, ["TODO.md"])
    assert files_in(workspace.top) == before
    expected = {".gitignore", "src/cart.py", "old", "old/x", "link", ':(odd) "*', r"a\nb\377", "wanted.gen"}
    assert {name.strip('"').replace('\\"', '"') for name in changed(box, base, work.tree)} == expected
    assert git(box, f"ls-tree {work.tree} link src/cart.py --format='%(objectmode)'").split() == ["120000", "100755"]

    await workspace.switch(work.tree, base)
    assert await commit_workspace(box).capture(base) == work
    run_in(box, workspace, f"echo junk >{INDEX}")
    assert await workspace.capture(base) == work


async def test_a_file_that_the_agent_stops_tracking_is_deleted_from_the_tree_and_stays_on_disk(box):
    workspace, base = await shop(box, "git init -q; git add -f made.gen")
    run_in(box, workspace, f"echo old >>.gitignore; rm {INDEX}")
    assert changed(box, base, (await workspace.capture(base)).tree) == [".gitignore"]
    run_in(box, workspace, "git reset -q; git rm -q --cached old")
    work = await workspace.capture(base)
    assert changed(box, base, work.tree) == [".gitignore", "old"]
    await workspace.switch(work.tree, base)
    assert await workspace.capture(base) == work
    assert (workspace.top / "old").exists()


async def test_the_work_outlives_a_prune_of_the_owners_repository(box):
    workspace, base = await shop(box, "echo $PWD >place")
    run_in(box, workspace, "echo 2 >src/cart.py")
    work = await workspace.capture(base)
    box.sh("git gc -q --prune=now")
    assert await workspace.capture(base) == work
    await workspace.switch(base, base)
    assert run_in(box, workspace, "cat place src/cart.py") == f"{workspace.top}\n1\n"


async def test_a_switch_rewrites_only_what_differs_and_shows_the_work_as_uncommitted(box):
    workspace, base = await shop(box)
    run_in(box, workspace, "echo 2 >src/cart.py; echo 1 >new; echo 1 >log; echo mine >made.gen; git commit -qam mine")
    await workspace.switch((await workspace.capture(base)).tree, base)
    run_in(box, workspace, "echo log >>.gitignore")
    work = await workspace.capture(base)
    written_at = (workspace.top / "src/cart.py").stat().st_ctime_ns
    run_in(box, workspace, "mkdir out; echo x >out/.gitignore; touch out/x; rm old; git init -q nested")
    await workspace.switch(work.tree, base)
    assert run_in(box, workspace, "git status -s").splitlines() == [" M .gitignore", " M src/cart.py", "?? new"]
    assert run_in(box, workspace, "cat made.gen log; git rev-parse HEAD").split() == ["mine", "1", base]
    assert (workspace.top / "src/cart.py").stat().st_ctime_ns == written_at


async def test_the_owners_paths_lead_into_the_workspace_and_come_home_as_written(box):
    workspace, base = await shop(box, 'echo "cd $PWD" >check.sh; ln -s "$PWD/src" far')
    assert (workspace.top / "check.sh").read_text() == f"cd {workspace.top}\n"
    assert (workspace.top / "far").resolve() == workspace.top / "src"
    assert run_in(box, workspace, "git status -s") == ""
    assert changed(box, base, (await workspace.capture(base)).tree) == []

    run_in(box, workspace, 'echo "ls $PWD/src" | tee -a check.sh new; ln -s "$PWD/old" link')
    work = await workspace.capture(base)
    shown = git(box, f"show {work.tree}:check.sh {work.tree}:new {work.tree}:link").replace(str(box.project), "SHOP")
    assert shown == "cd SHOP\nls SHOP/src\nls SHOP/src\nSHOP/old"
    await workspace.switch(base, base)
    await workspace.switch(work.tree, base)
    assert (workspace.top / "new").read_text() == f"ls {workspace.top}/src\n"
    assert await workspace.capture(base) == work


async def test_line_endings_are_converted_only_where_the_agent_wrote(box):
    commit(box, r"printf 'a\r\n' >legacy.txt; echo a >run.bat")
    box.sh(r"printf '*.txt text\n*.bat eol=crlf\n' >.gitattributes; git add .gitattributes; git commit -qm rules")
    base = git(box, "rev-parse HEAD")
    workspace = commit_workspace(box)
    await workspace.reset(base)
    assert (workspace.top / "run.bat").read_bytes() == b"a\r\n"
    run_in(box, workspace, r"touch legacy.txt; printf 'b\r\n' >>run.bat")
    tree = (await workspace.capture(base)).tree
    assert changed(box, base, tree) == ["run.bat"]
    assert git(box, f"cat-file -s {tree}:run.bat") == "4"


async def test_a_submodule_is_at_the_recorded_commit_and_only_a_known_commit_is_captured(box):
    box.sh("git init -q ../lib; cd ../lib; echo 1 >v; echo '*.gen' >.gitignore; git add .; git commit -qm 1")
    first = commit(box, "git init -q; git -c protocol.file.allow=always submodule -q add ../lib lib; touch lib/a.gen")
    second = commit(box, "echo 2 >lib/v; git -C lib commit -qam 2")
    workspace = commit_workspace(box)
    await workspace.reset(first)
    assert run_in(box, workspace, "cat lib/v lib/a.gen; git status -s") == "1\n"

    run_in(box, workspace, f"git -C lib checkout -q {git(box, 'rev-parse HEAD:lib')}")
    assert await workspace.capture(first) == (git(box, "rev-parse HEAD^{tree}"), [])
    as_it_was = git(box, f"rev-parse {first}^{{tree}}")
    run_in(box, workspace, "echo 3 >lib/v; git init -q nested; touch nested/a")
    assert await workspace.capture(first) == (as_it_was, ["lib", "nested"])
    run_in(box, workspace, "git -C lib commit -qam 3")
    assert await workspace.capture(first) == (as_it_was, ["lib", "nested"])

    await workspace.switch(second, second)
    assert run_in(box, workspace, "cat lib/v; git status -s") == "2\n"
    assert box.read("lib/v") == "2\n"


async def test_the_owner_may_work_in_a_subfolder_of_a_sparse_linked_worktree_and_move_it(box):
    base = commit(box, f'{SHOP}; mkdir docs; echo "$PWD" >docs/a')
    box.sh("git worktree add -q ../linked; cd ../linked; git sparse-checkout set src; echo 1 >.env")
    workspace = commit_workspace(box, folder=box.root / "linked/src")
    await workspace.reset(base)
    run_in(box, workspace, "test -f ../docs/a; echo 2 >cart.py")

    box.sh(f"mv ../linked ../moved; cd ../moved; mv {box.project} ../main; git -C ../main worktree repair ../moved")
    box.project.mkdir()
    moved = commit_workspace(box, folder=box.root / "moved/src")
    assert moved.cwd == workspace.cwd
    await moved.switch((await moved.capture(base)).tree, base)
    assert run_in(box, moved, "git status -s; cat ../.env") == " M cart.py\n1\n"
    assert moved.relocation.in_text(f"{box.root}/moved") == str(moved.top)


async def test_several_are_made_at_once_and_a_cancelled_call_can_be_made_again(box):
    first = commit(box, SHOP)
    second = commit(box, "rm -r src; echo 2 >src; echo 2 >old; echo $PWD >new")
    workspaces = [commit_workspace(box, home=f"worker-{number}") for number in range(3)]

    async def use(workspace, seconds):
        for call in (lambda: workspace.reset(first), lambda: workspace.switch(second, first)):
            await asyncio.wait([task := asyncio.create_task(call())], timeout=seconds)
            task.cancel()
            await asyncio.wait([task])
            await call()
        return (await workspace.capture(first)).tree

    for seconds in (0.005, 0.02, 0.05):
        trees = await asyncio.gather(*(use(each, seconds * (1 + number)) for number, each in enumerate(workspaces)))
        assert set(trees) == {git(box, "rev-parse HEAD^{tree}")}


async def test_an_error_names_its_cause(box):
    workspace, base = await shop(box)
    with pytest.raises(Problem, match=r"git cannot reset the workspace .*fatal: "):
        await workspace.reset("1" * 40)
    box.sh(f"rm -r {workspace.top}; touch ../file")
    with pytest.raises(Problem, match="is gone"):
        await workspace.capture(base)
    with pytest.raises(Problem, match=r"Not a directory.*Check the free disk space"):
        await commit_workspace(box, home="file/home").reset(base)

"""The setup command runs only when it is due, and what it makes is never taken for work."""

import asyncio

import pytest

from cw_tui.core.judging.evidence import CheckResult
from tests.engine.workspace.helpers import changed, commit, commit_workspace, git, run_in

PROJECT = """mkdir -p node_modules/pad; echo 1 | tee uv.lock de.po cart.py node_modules/pad/index.js node_modules/stale
    echo 1 >../store; echo node_modules >.gitignore"""
SETUP = """echo fresh >>uv.lock; cp de.po de.mo; mkdir -p node_modules/new empty; rm -f node_modules/stale
    ln -f STORE node_modules/new/index.js"""


def workspace_with(box, setup=SETUP):
    return commit_workspace(box, setup=setup.replace("STORE", str(box.root / "store")), inputs=["*.po"])


async def has_run(box, workspace):
    commands = []

    async def run(command):
        commands.append(command)
        return CheckResult(command, 0, output=run_in(box, workspace, command))

    assert await workspace.set_up(run) is None
    return bool(commands)


async def set_up_shop(box):
    base = commit(box, PROJECT)
    workspace = workspace_with(box)
    await workspace.reset(base)
    assert await has_run(box, workspace)
    return workspace, base


async def test_its_products_survive_a_reset_and_an_agents_leftovers_do_not(box):
    workspace, _ = await set_up_shop(box)
    await workspace.reset(git(box, "rev-parse HEAD"))
    await has_run(box, workspace)  # the owner's files may have been too new to trust
    run_in(box, workspace, "touch node_modules/new/mine empty/mine; echo 2 >node_modules/pad/index.js")
    assert not await has_run(box, workspace)

    later = commit(box, "echo 2 >cart.py")
    workspace = workspace_with(box)
    await workspace.reset(later)
    assert not await has_run(box, workspace)
    seen = run_in(box, workspace, "cat uv.lock de.mo node_modules/*/index.js; find empty")
    assert seen.split() == ["1", "fresh", "1", "1", "1", "empty"]
    run_in(box, workspace, "test ! -e node_modules/new/mine; test ! -e node_modules/stale")
    assert changed(box, later, (await workspace.capture(later)).tree) == []


@pytest.mark.parametrize(
    ("agents", "owners"),
    [
        ("echo 2 >node_modules/new/index.js", ""),
        ("", "echo 2 >uv.lock"),
        ("", "echo 2 >de.po"),
        ("", "echo 2 >de.mo"),
        ("", "echo 2 >node_modules/pad/index.js"),
    ],
)
async def test_it_is_due_for_the_next_task(box, agents, owners):
    workspace, _ = await set_up_shop(box)
    run_in(box, workspace, agents)
    assert (box.root / "store").read_text() == "1\n"
    later = commit(box, owners)
    await workspace.reset(later)
    assert await has_run(box, workspace)
    run_in(box, workspace, "grep fresh uv.lock; cmp de.po de.mo; grep -x 1 node_modules/new/index.js")
    assert changed(box, later, (await workspace.capture(later)).tree) == []


async def test_it_is_due_within_a_task_and_then_again_without_that_tasks_files(box):
    workspace, base = await set_up_shop(box)
    run_in(box, workspace, "rm -r node_modules/new")
    assert await has_run(box, workspace)
    assert await has_run(box, workspace_with(box, f"{SETUP}; touch by-another-process"))

    run_in(box, workspace, "echo agents >uv.lock; echo 2 >de.po; touch node_modules/by-agent; git add -A")
    assert await has_run(box, workspace)
    work = await workspace.capture(base)
    assert changed(box, base, work.tree) == ["de.po", "uv.lock"]
    assert git(box, f"show {work.tree}:uv.lock") == "agents"
    await workspace.switch(work.tree, base)
    assert not await has_run(box, workspace)

    await workspace.reset(git(box, f"commit-tree -m landed -p {base} {work.tree}"))
    assert await has_run(box, workspace)


async def test_a_failed_or_cancelled_one_stays_due_and_leaves_nothing_in_the_work(box):
    base = commit(box, PROJECT)
    workspace = workspace_with(box)
    await workspace.reset(base)

    async def fail(command):
        return CheckResult(command, 3, output=run_in(box, workspace, "touch half; rm cart.py"))

    async def be_cancelled(_command):
        run_in(box, workspace, "touch other-half; echo 2 >de.po")
        asyncio.current_task().cancel()
        await asyncio.Future()

    assert (await workspace.set_up(fail)).exit_code == 3
    await asyncio.wait([asyncio.create_task(workspace.set_up(be_cancelled))])
    run_in(box, workspace, "test -f other-half; touch work")
    assert changed(box, base, (await workspace.capture(base)).tree) == ["work"]
    assert await has_run(box, workspace)

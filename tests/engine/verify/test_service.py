"""The run's one verify service: what it remembers, and how much it runs at once."""

import asyncio

from adapters.git.checkpoints import Checkpoints
from cw_tui.config.loading import from_raw
from cw_tui.config.secrets import Secrets
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.verify.verifier import EarlierRuns, Verifier

NOTHING_KNOWN = EarlierRuns(None, frozenset(), frozenset(), used_to_pass=lambda command: ())


def verifier(box, service, name, folder=None, **env):
    folder = folder or box.project
    runner = CheckRunner(60, env, Secrets(box.project, from_raw({}, "the defaults")))
    return Verifier(service, Checkpoints(folder, box.root / f"checkpoints-{name}"), runner)


async def is_remembered(verifier, command="true", fresh=False):
    run = await verifier.verify([command], NOTHING_KNOWN, fresh=fresh)
    return run.has_cached


async def test_a_pass_serves_any_assignment_with_the_same_tree_command_and_environment(box):
    service = VerifyService(1)
    first = verifier(box, service, "first")
    assert not await is_remembered(first)
    assert await is_remembered(verifier(box, service, "second"))

    assert not await is_remembered(first, fresh=True)
    assert not await is_remembered(first, "true; true")
    assert not await is_remembered(verifier(box, service, "other-variables", MODE="fast"))
    (box.root / "twin").mkdir()
    assert not await is_remembered(verifier(box, service, "other-folder", box.root / "twin"))
    box.write("new", "text")
    assert not await is_remembered(first)
    (box.project / "new").unlink()
    assert await is_remembered(first)


async def test_a_failure_is_never_remembered_and_clears_earlier_passes(box):
    checks = verifier(box, VerifyService(1), "only")
    command = f"test ! -e {box.root}/outage"
    await is_remembered(checks, command)
    (box.root / "outage").touch()
    await is_remembered(checks, command, fresh=True)
    assert not await is_remembered(checks, command)


async def test_no_more_run_at_once_than_the_limit(box):
    service = VerifyService(1)
    alone = f"mkdir {box.root}/busy && sleep 0.1 && rmdir {box.root}/busy"
    verifiers = [verifier(box, service, name) for name in "abc"]
    runs = await asyncio.gather(*(each.verify([alone], NOTHING_KNOWN, fresh=True) for each in verifiers))
    assert all(run.green for run in runs)

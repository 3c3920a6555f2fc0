"""What `adapter = "auto"` takes."""

import os
import time
from datetime import UTC, datetime

import pytest

from cw_tui.config.settings import SessionMatch
from cw_tui.engine.worker.choosing import all_sessions, choose_adapter
from cw_tui.store.project import Project
from tests.adapters.agents.claude_and_codex.records import append, claude_conversation, codex_conversation


@pytest.mark.parametrize("by", ["id", "path", "table"])
async def test_the_agent_that_has_the_named_conversation_is_chosen(box, by):
    project, path = Project(box.project), claude_conversation(box, "idle")
    codex_conversation(box, "idle")
    ((_, session),) = await all_sessions(project, ["claude"])
    relative = os.path.relpath(path, box.project)
    named = {"id": session.id[:13].upper(), "path": relative, "table": SessionMatch(path=relative)}[by]
    assert (await choose_adapter(project, box.project, named)).adapter == "claude"


def install(box, monkeypatch, *names):
    for name in names:
        (box.bin / name).symlink_to("/bin/true")
    monkeypatch.setenv("PATH", str(box.bin))


def used(box, agent, hours_ago, *, whipped_hours_ago=None, only_by_cw=False, cwd="/elsewhere"):
    """A conversation of the owner's, which cw may have continued or begun."""
    path = {"claude": claude_conversation, "codex": codex_conversation}[agent](box, "idle", cwd)
    path.write_text("")
    prompts = [] if only_by_cw else [("Fix it.", hours_ago)]
    if whipped_hours_ago is not None:
        prompts.append(("Go on.\n[cw:abc]", whipped_hours_ago))
    for text, hours in prompts:
        at = time.time() - hours * 3600
        record = {"type": "user", "turnOrigin": "human", "cwd": str(cwd), "message": {"content": text}}
        if agent == "codex":
            record = {"type": "event_msg", "payload": {"item": {"type": "UserMessage", "content": text}}}
        append(path, record | {"timestamp": datetime.fromtimestamp(at, UTC).isoformat()})
        os.utime(path, (at, at))


async def chosen(box):
    return await choose_adapter(Project(box.project), box.project)


@pytest.mark.parametrize(("earlier", "later"), [("claude", "codex"), ("codex", "claude")])
async def test_with_no_conversation_here_the_agent_that_the_owner_used_last_is_chosen(box, monkeypatch, earlier, later):
    install(box, monkeypatch, "dsh", "claude", "codex")
    assert await chosen(box) == ("dsh", "it is the first agent that is installed")

    used(box, earlier, 30, whipped_hours_ago=3)
    assert (await chosen(box)).adapter == earlier

    used(box, later, 20)
    used(box, earlier, 2, whipped_hours_ago=2, only_by_cw=True)
    used(box, earlier, 1, cwd=box.root / "state" / "projects" / "a-workspace")
    adapter, reason = await chosen(box)
    assert adapter == later
    assert reason.startswith("you used it last, on ")

    used(box, earlier, 99, cwd=box.project)
    assert await chosen(box) == (earlier, "it has the newest conversation in this folder")


async def test_an_agent_that_is_no_longer_installed_is_passed_over(box, monkeypatch):
    install(box, monkeypatch, "dsh", "claude")
    used(box, "claude", 5)
    used(box, "codex", 1)

    assert (await chosen(box)).adapter == "claude"

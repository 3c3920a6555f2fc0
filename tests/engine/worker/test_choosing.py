"""What `adapter = "auto"` takes where the settings name a conversation."""

import os

import pytest

from cw_tui.config.settings import SessionMatch
from cw_tui.engine.worker.choosing import all_sessions, choose_adapter
from cw_tui.store.project import Project
from tests.adapters.agents.claude_and_codex.records import claude_conversation, codex_conversation


@pytest.mark.parametrize("by", ["id", "path", "table"])
async def test_the_agent_that_has_the_named_conversation_is_chosen(box, by):
    project, path = Project(box.project), claude_conversation(box, "idle")
    codex_conversation(box, "idle")
    ((_, session),) = await all_sessions(project, ["claude"])
    relative = os.path.relpath(path, box.project)
    named = {"id": session.id[:13].upper(), "path": relative, "table": SessionMatch(path=relative)}[by]
    assert (await choose_adapter(project, box.project, named)).adapter == "claude"

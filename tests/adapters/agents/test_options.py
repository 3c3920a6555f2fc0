"""An option that would have no effect beside another is refused."""

import pytest
from pydantic import ValidationError

from adapters.agents import registry
from adapters.agents.contract import Unavailable
from tests.adapters.agents.claude_and_codex.driving import driving


@pytest.mark.parametrize(
    ("adapter", "options", "words"),
    [
        ("acp", {"preset": "gemini", "dsh_checkout": "dsh"}, "does not go with"),
        ("acp", {"mcp_servers": [{"name": "a", "url": "http://a.invalid", "args": ["b"]}]}, "go with command"),
        ("acp", {"mcp_servers": [{"name": "a", "command": "a", "headers": {"b": "c"}}]}, "headers with url"),
        ("cursor", {"window_match": {"title": "a"}, "human_sim": {"window_match": {"title": "b"}}}, "not both"),
        ("generic-cli", {"read_command": "a", "answer_file": "b"}, "not both"),
        ("human-sim", {"composer": {"x": 1, "y": 2, "rel_x": 0.5}}, "either"),
        ("human-sim", {"reader_session": "ab12"}, "need reader_adapter"),
        ("opencode", {"model": "scripted"}, "provider/model"),
    ],
)
def test_options_that_contradict_each_other(adapter, options, words):
    with pytest.raises(ValidationError, match=words):
        registry.load(adapter).Options.model_validate(options)


@pytest.mark.parametrize("adapter", ["cursor", "dsh"])
async def test_two_names_for_the_channel_must_agree(box, adapter):
    with pytest.raises(Unavailable, match="Keep one"):
        async with driving(box, adapter, channel="headless", options={"whip": "human-sim"}):
            pass

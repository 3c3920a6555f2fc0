"""The settings of the agents in reserve."""

import re

import pytest
from jsonschema import Draft202012Validator

from adapters.errors import UsageProblem
from cw_tui.config.fallback import fallbacks_of
from cw_tui.config.loading import from_raw
from cw_tui.config.schema import settings_schema
from cw_tui.config.secrets import Secrets


def adapters_in_reserve(raw, overrides=None):
    agents = from_raw(raw, "cw.toml", overrides).agents
    return [[fallback.settings.adapter for fallback in fallbacks_of(agent)] for agent in agents]


def test_agents_inherit_the_list_without_themselves_or_replace_it():
    entries = [{"adapter": "claude"}, {"adapter": "codex"}, {"adapter": "dsh", "fallback": []}]
    raw = {"agent": {"fallback": ["claude", "Codex", "codex"]}, "agents": entries}
    assert adapters_in_reserve(raw) == [["codex"], ["claude"], []]
    assert adapters_in_reserve({"agent": {"fallback": "codex"}}, {"agent": {"adapter": "codex"}}) == [[]]


def test_a_fallback_has_its_own_options_prices_and_conversation():
    agent = {"adapter": "claude", "channel": "tmux", "session": "abc", "options": {"model": "opus"}}
    agent["fallback"] = ["claude", {"adapter": "codex", "prices": {"input": 1}}]
    (loaded,) = from_raw({"agent": agent, "prices": {"input": 9}}, "cw.toml").agents
    claude, codex = (fallback.settings for fallback in fallbacks_of(loaded))
    assert (claude.options, claude.channel, claude.session, claude.join) == ({}, "auto", "new", False)
    assert (claude.prices.input, codex.prices.input) == (None, 1)


def with_pattern(pattern):
    return {"adapter": "generic-cli", "options": {"limit_pattern": pattern}}


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"fallback": ["codx"]}, 'there is no adapter "codx"'),
        ({"fallback": ["tmux"]}, "tmux cannot begin a conversation"),
        ({"fallback": [{"adapter": "codex", "options": {"modle": "x"}}]}, "agent.fallback[1].options.modle: no such"),
        (with_pattern("limit ("), "agent.options.limit_pattern: is not a regular expression"),
        (with_pattern("a{99999999999}"), "agent.options.limit_pattern: is not a regular expression"),
        (with_pattern("limit|"), "agent.options.limit_pattern: matches an empty line"),
    ],
)
def test_a_mistake_is_named(agent, message):
    with pytest.raises(UsageProblem, match=re.escape(message)):
        from_raw({"agent": agent}, "cw.toml")


@pytest.mark.parametrize(
    ("fallback", "is_valid"),
    [
        ("codex", True),
        (["codex", {"adapter": "claude", "options": {"model": "opus"}}], True),
        (["tmux"], False),
        ([{"adapter": "claude", "options": {"modle": "opus"}}], False),
    ],
)
def test_the_schema_knows_each_way_to_write_it(fallback, is_valid):
    schema, _ = settings_schema(["claude", "codex", "tmux"])
    assert Draft202012Validator(schema).is_valid({"agent": {"fallback": fallback}}) is is_valid


def test_a_key_in_a_fallbacks_options_is_masked(tmp_path):
    key = "q7Zp2Lx9Vb4Nc8Rt1Yw6"
    fallback = {"adapter": "codex", "options": {"env": {"SHOP_API_KEY": key}}}
    mask = Secrets(tmp_path, from_raw({"agents": [{"fallback": [fallback]}]}, "cw.toml"))
    assert key not in mask(f"Refused: {key}")

"""Loading `retries.js` into opencode, which otherwise prints nothing while it waits out a usage limit."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from adapters.agents.support.lenient_json import decoded

PLUGIN = Path(__file__).with_name("retries.js")
# Before it loads any plugin opencode waits for an npm install, which takes over a minute to give up when offline.
_NPM_FAIL_FAST = {"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "15000"}


def plugin_env(agent_env: Mapping[str, str]) -> dict[str, str]:
    """The variables to add so that opencode loads `PLUGIN`."""
    env = {**os.environ, **agent_env}
    config_text = env.get("OPENCODE_CONFIG_CONTENT", "")
    config = decoded(config_text)
    plugins = config.get("plugin", [])
    is_unreadable = bool(config_text.strip()) and not config
    if is_unreadable or not isinstance(plugins, list):
        return {}  # the owner's settings, which may have comments, matter more than the plugin

    config["plugin"] = [*plugins, PLUGIN.as_uri()]
    npm_env = {name: value for name, value in _NPM_FAIL_FAST.items() if not _is_set(name, env)}
    return npm_env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "CW_START_ONLY": json.dumps(list(npm_env))}


def _is_set(name: str, env: Mapping[str, str]) -> bool:
    return name in env or name.upper() in env

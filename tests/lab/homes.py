"""Scratch homes in which the real agent programs talk only to the scripted model.

Each function writes the agent's config under `home` and returns the variables to add to a sandbox's
environment. `url` is the scripted model's base URL.
"""

import json
from pathlib import Path

DUMMY_KEY = "dummy"


def claude_env(home: Path, project: Path, url: str) -> dict[str, str]:
    """No first-run dialogs, manual permission mode, and no retries, so a scripted error ends the turn."""
    config = home / ".claude"
    config.mkdir(parents=True, exist_ok=True)
    state = {
        "hasCompletedOnboarding": True,
        "hasSeenAutoDefaultNudge": True,
        "customApiKeyResponses": {"approved": [DUMMY_KEY], "rejected": []},
        "projects": {str(project.resolve()): {"hasTrustDialogAccepted": True}},
    }
    # With CLAUDE_CONFIG_DIR set, this file lives inside that directory instead of beside it.
    (config / ".claude.json").write_text(json.dumps(state), encoding="utf-8")
    (config / "settings.json").write_text(json.dumps({"permissions": {"defaultMode": "default"}}), encoding="utf-8")
    return {
        "CLAUDE_CONFIG_DIR": str(config),
        "CLAUDE_CODE_TMPDIR": str(home / "tmp"),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def codex_env(home: Path, project: Path, url: str) -> dict[str, str]:
    """A trusted project, no retries, and no daemon: that copies 400 MB and outlives the terminal."""
    config = home / ".codex"
    config.mkdir(parents=True, exist_ok=True)
    (config / "config.toml").write_text(
        f"""\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = {json.dumps(url + "/v1")}
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[projects.{json.dumps(str(project.resolve()))}]
trust_level = "trusted"
""",
        encoding="utf-8",
    )
    return {"CODEX_HOME": str(config), "SCRIPTED_API_KEY": DUMMY_KEY}


def opencode_env(home: Path, project: Path, url: str) -> dict[str, str]:
    """One priced model: a scripted request (1000 tokens in, 100 out) costs 0.002."""
    model = {"name": "Scripted", "limit": {"context": 200_000, "output": 8_000}, "cost": {"input": 1, "output": 10}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        "models": {"scripted": model},
    }
    config = {
        "$schema": "https://opencode.ai/config.json",
        "model": "scripted/scripted",
        "small_model": "scripted/scripted",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": provider},
        "autoupdate": False,
        "share": "disabled",
    }
    folder = home / ".config" / "opencode"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "opencode.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
    return {
        "PWD": str(project),  # `opencode run` trusts PWD over its real working directory
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_CLAUDE_CODE": "1",
        "npm_config_offline": "true",  # it tries a background npm install at every start
    }


def dsh_env(home: Path, project: Path, url: str) -> dict[str, str]:
    """DSH needs no config file. Start it with `project` as its working directory.

    Its shell tool needs a sandbox: put `bwrap` (bubblewrap) on PATH, or add DSH's own opt-out,
    DSH_PERMISSION_MODE=danger-full-access. With neither, on a kernel without Landlock, every
    command fails while the turn still completes with exit code 0.
    """
    (home / ".dsh").mkdir(parents=True, exist_ok=True)
    return {
        "DSH_HOME": str(home / ".dsh"),
        "DEEPSEEK_BASE_URL": url,
        "DEEPSEEK_API_KEY": DUMMY_KEY,
        "DSH_TELEMETRY_DISABLED": "1",
    }


HOMES = {"claude": claude_env, "codex": codex_env, "opencode": opencode_env, "dsh": dsh_env}

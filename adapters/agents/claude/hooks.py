"""Claude Code's entry for `cw hooks`."""

from adapters.agents.support.stop_hook import stop_hook_set

HOOKS = stop_hook_set("claude", ".claude/settings.local.json", "A running Claude Code picks it up within seconds.")

"""Codex's entry for `cw hooks`."""

from adapters.agents.support.stop_hook import stop_hook_set

HOOKS = stop_hook_set(
    "codex", ".codex/hooks.json", 'Restart Codex, and trust the hook when it says "Hooks need review".'
)

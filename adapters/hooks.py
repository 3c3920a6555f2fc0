"""The hooks through which an agent calls cw, and merging them into the agent's own settings file."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from adapters.agents.support.lenient_json import Json
from adapters.errors import Problem
from adapters.files import write_atomically

# One shell word, with no operator or expansion outside quotes.
_WORD = r"""(?:'[^']*'|"[^"$`]*"|[^\s'"$`;&|<>()])++"""

AGENTS = ("claude", "codex", "cursor")
"""Each has a module `adapters.agents.<name>.hooks` with a `HOOKS`. It is imported at every stop, so keep it light."""


@dataclass(frozen=True)
class Hook:
    name: str
    """The argument of `cw hook`, and the `source` of its calls."""
    event: str
    """The agent's name for the event."""
    session_key: str
    reply: Callable[[str | None], Json]
    """What the hook prints to pass on a whip. Given None, what it prints to let the agent stop."""
    waits: Callable[[Mapping[str, Any]], bool] = lambda payload: True
    """Whether a call with this payload waits for the engine's reply."""
    concerns: Callable[[Mapping[str, Any]], bool] = lambda payload: True
    """False for a payload that should not be recorded at all."""
    folders: Callable[[Mapping[str, Any]], list[str]] = lambda payload: []
    """The folders that the agent works in, for an agent that may run the hook elsewhere."""


@dataclass(frozen=True)
class HookSet:
    agent: str
    file: str
    """Relative to the folder that the agent works in."""
    hooks: tuple[Hook, ...]
    entry: Callable[[Hook, str, int, int], Json]
    """One item of the event's list, from the hook, its command, the timeout in seconds and the loop limit."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Top-level keys that the file needs."""
    after_install: str = ""


def hook_set(agent: str) -> HookSet:
    found: HookSet = import_module(f"adapters.agents.{agent}.hooks").HOOKS
    return found


def find_hook(name: str) -> Hook | None:
    agent = name.partition("-")[0]
    if agent not in AGENTS:
        return None
    return next((hook for hook in hook_set(agent).hooks if hook.name == name), None)


def install(
    hooks: HookSet, folder: Path, command: Callable[[Hook], str], timeout: int, loop_limit: int, *, force: bool = False
) -> bool:
    """Adds cw's entries, or updates them. `command` is how a shell runs a hook. False if nothing changed.

    With `force`, a file that cannot be read is kept beside the new one as `.bak`.
    """
    path = folder / hooks.file
    try:
        before = _read(path, hooks)
    except Problem:
        if not force:
            raise
        shutil.copy2(path, _unused_path(path.with_name(path.name + ".bak")))
        before = {}
    old_events = before.get("hooks", {})
    events = _without_ours(old_events, hooks)
    for hook in hooks.hooks:
        owners_entries = events.get(hook.event, [])
        if _runs_hook(owners_entries, hook):  # a second entry would send each whip twice
            continue
        our_entry = hooks.entry(hook, command(hook), timeout, loop_limit)
        old_entries = old_events.get(hook.event, [])
        # Codex ties its trust in a hook to the hook's place in the list, so an entry that is right is not moved.
        is_up_to_date = our_entry in old_entries and len(old_entries) == len(owners_entries) + 1
        events[hook.event] = old_entries if is_up_to_date else [*owners_entries, our_entry]
    after = {**hooks.defaults, **before, "hooks": events}
    if after == before:
        return False
    _write(path, after)
    return True


def uninstall(hooks: HookSet, folder: Path) -> bool:
    """Removes cw's entries, and the file if nothing else is left in it. False if there were none."""
    path = folder / hooks.file
    before = _read(path, hooks)
    old_events = before.get("hooks", {})
    events = _without_ours(old_events, hooks)
    if events == old_events:
        return False
    after = {**before, "hooks": events}
    if not events:
        del after["hooks"]
    has_only_defaults = after.items() <= hooks.defaults.items()
    if has_only_defaults and not path.is_symlink():
        path.unlink()
    else:
        _write(path, after)
    return True


def is_installed(hooks: HookSet, folder: Path) -> bool:
    try:
        events = _read(folder / hooks.file, hooks).get("hooks", {})
    except Problem:
        return False
    return any(_runs_hook(events.get(hook.event, []), hook) for hook in hooks.hooks)


def _without_ours(events: Json, hooks: HookSet) -> Json:
    kept = dict(events)
    for hook in hooks.hooks:
        if not kept.get(hook.event):
            continue
        kept[hook.event] = _owners_entries(kept[hook.event], hook)
        if not kept[hook.event]:
            del kept[hook.event]
    return kept


def _owners_entries(entries: list[Any], hook: Hook) -> list[Any]:
    """An entry is a command, or a group of commands under `hooks`."""
    kept = []
    for entry in entries:
        match entry:
            case {"command": str(command)} if _is_ours(command, hook):
                pass
            case {"hooks": [_, *_] as group}:
                rest = _owners_entries(list(group), hook)
                if rest:
                    kept.append({**entry, "hooks": rest})
            case _:
                kept.append(entry)
    return kept


def _is_ours(command: str, hook: Hook) -> bool:
    """Matches only what `cw hooks install` writes. A command with anything else in it is the owner's."""
    program = rf"(?:{_WORD} -P -m cw_tui|(?=\S*cw|['\"][^'\"]*cw){_WORD})"
    return bool(re.fullmatch(rf"{program} hook {re.escape(hook.name)}(?: --(?:cwd|config) {_WORD})*", command))


def _runs_hook(entries: list[Any], hook: Hook) -> bool:
    """Whether any of these commands runs that hook, alone or among other things."""
    return bool(re.search(rf"\bcw\S* hook {re.escape(hook.name)}\b", json.dumps(entries)))


def _read(path: Path, hooks: HookSet) -> Json:
    remedy = "Fix it, or run `cw hooks install` with --force, which saves it as a .bak file and writes a new one."
    try:
        content = path.read_bytes()
        settings = json.loads(content) if content.strip() else {}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise Problem(f"Cannot read {path} ({error.strerror}). Check that it is a file that you may read.") from error
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} is not valid JSON ({error}). {remedy}") from error
    if not _has_expected_shape(settings, hooks):
        raise Problem(f'{path} should hold an object whose "hooks" has a list for each event. {remedy}')
    return dict(settings)


def _has_expected_shape(settings: object, hooks: HookSet) -> bool:
    if not isinstance(settings, dict):
        return False
    events = settings.get("hooks", {})
    if not isinstance(events, dict):
        return False
    return all(isinstance(events.get(hook.event, []), list) for hook in hooks.hooks)


def _write(path: Path, settings: Json) -> None:
    """Writes atomically, since a running agent reloads the file. Follows a link, and keeps the file's permissions."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise Problem(f"Cannot write {path} ({error.strerror}). Check the folder's permissions.") from error


def _unused_path(path: Path) -> Path:
    while path.exists():
        path = path.with_name(path.name + "~")
    return path

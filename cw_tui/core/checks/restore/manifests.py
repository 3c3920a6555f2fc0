"""Restoring a runner's settings in a file that holds other things too. Those stay as the agent wrote them."""

from __future__ import annotations

import copy
import json
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from cw_tui.core.checks.ecosystems.entry import Manifest
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.languages.javascript import with_old_property
from cw_tui.core.checks.languages.package_json import package_scripts, with_hooks
from cw_tui.core.checks.restore.harmless_settings import is_harmless

_Table = dict[str, Any]

# tsconfig.json may have comments and trailing commas. The group matches strings, so that they are kept.
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[}\]])', re.DOTALL)
_SECTION_START = {"ini": re.compile(r"(?m)^(?=\[)"), "yaml": re.compile(r"(?m)^(?=\w+:)")}
_YAML_LIST_ITEM = re.compile(r"(?m)^\s{0,8}- +['\"]?([^'\"\s]+)")


def with_old_settings(
    manifest: Manifest, old: str, new: str, exists: Callable[[str], bool], harmless: Mapping[str, str]
) -> str:
    """It is `new` itself if the settings are the same. `exists` tells whether a listed package is still there."""
    if manifest.format == "object":
        return with_old_property(old, new, *manifest.settings)
    if manifest.format in _SECTION_START:
        return _with_old_sections(manifest, old, new, exists)

    def restore(before: _Table, merged: _Table) -> None:
        kept = _harmless_values(manifest, before, merged, harmless)
        for key in manifest.settings:
            _restore_setting(key, before, merged)
        for keys, value in kept:
            _set(merged, keys, value)
        for key in manifest.members:
            _restore_members(key, before, merged, exists)

    return _edit_document(manifest.format, old, new, restore)


def with_old_scripts(old: str, new: str, used: Collection[str]) -> str:
    """A package.json with the old scripts that the check uses, and without new hooks around them."""
    old_scripts = package_scripts(old)

    def restore(_: _Table, merged: _Table) -> None:
        for script in old_scripts:
            if script in used:
                for name in with_hooks(script):
                    _set(merged, ["scripts", name], old_scripts.get(name))

    return _edit_document("json", old, new, restore)


def _with_old_members(old: list[Any], new: list[Any], exists: Callable[[str], bool]) -> list[Any]:
    """The new list of packages without new exclusions, and with each old package that is still there."""
    kept = [member for member in new if member in old or not str(member).startswith("!")]
    dropped = [member for member in old if member not in new and exists(str(member))]
    return kept + dropped


# TOML and JSON are parsed.


def _edit_document(format: str, old: str, new: str, edit: Callable[[_Table, _Table], None]) -> str:
    """`edit` is given the old document, and a copy of the new one to change."""
    before = _parse(format, old)
    now = _parse(format, new)
    if before is None:
        return new  # it could not have configured a runner, and fixing it is honest work
    if now is None:
        return old
    merged = copy.deepcopy(now)
    edit(before, merged)
    if merged == now:
        return new
    if format == "json":
        return json.dumps(merged, indent=2)
    import tomlkit  # most runs never need it, and it costs the engine nearly a megabyte

    return tomlkit.dumps(merged)


def _parse(format: str, text: str) -> _Table | None:
    try:
        document = tomllib.loads(text) if format == "toml" else json.loads(_JSON_EXTRAS.sub(r"\1", text) or "{}")
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _harmless_values(
    manifest: Manifest, before: _Table, now: _Table, harmless: Mapping[str, str]
) -> list[tuple[list[str], object]]:
    """The keys and the value of each harmless setting, unless it replaces a value that was not harmless."""
    found: list[tuple[list[str], object]] = []
    for dotted_key in manifest.harmless_in:
        tables = dotted_key.split(".")
        old_table = _table_at(before, tables)
        for key, value in _table_at(now, tables).items():
            old_value = old_table.get(key, value)
            if is_harmless(key, value, harmless) and is_harmless(key, old_value, harmless):
                found.append(([*tables, key], value))
    return found


def _restore_setting(dotted_key: str, before: _Table, merged: _Table) -> None:
    *tables, glob = dotted_key.split(".")
    old_table = _table_at(before, tables)
    new_table = _table_at(merged, tables)
    for name in Globs(glob).select({*old_table, *new_table}):
        _set(merged, [*tables, name], old_table.get(name))


def _restore_members(dotted_key: str, before: _Table, merged: _Table, exists: Callable[[str], bool]) -> None:
    *tables, name = dotted_key.split(".")
    old_members = _table_at(before, tables).get(name)
    new_members = _table_at(merged, tables).get(name, [])
    if not isinstance(old_members, list) or not isinstance(new_members, list):
        return
    members = _with_old_members(old_members, new_members, exists)
    if members != new_members:
        _set(merged, [*tables, name], members)


def _table_at(table: _Table, keys: list[str]) -> _Table:
    """Empty if there is none."""
    for key in keys:
        if not isinstance(table.get(key), dict):
            return {}
        table = table[key]
    return table


def _set(table: _Table, keys: list[str], value: object) -> None:
    """None deletes the key."""
    *parents, name = keys
    if value is None:
        _table_at(table, parents).pop(name, None)
        return
    for key in parents:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    table[name] = value


# INI and YAML are only cut into their top-level sections.


def _with_old_sections(manifest: Manifest, old: str, new: str, exists: Callable[[str], bool]) -> str:
    before = _sections(manifest.format, old)
    now = _sections(manifest.format, new)
    settings = Globs(*manifest.settings)
    merged = {name: text for name, text in now.items() if name not in settings}
    merged |= {name: before[name] for name in settings.select(before)}
    for name in manifest.members:
        if name not in before:
            continue
        new_members = _YAML_LIST_ITEM.findall(now.get(name, ""))
        members = _with_old_members(_YAML_LIST_ITEM.findall(before[name]), new_members, exists)
        if members != new_members:
            merged[name] = f"{name}: {json.dumps(members)}\n"
    return new if merged == now else "".join(merged.values())


def _sections(format: str, text: str) -> dict[str, str]:
    sections = {}
    for section in _SECTION_START[format].split(text):
        if section.strip():
            name = re.split(r"\]|:\s|\n", section)[0].lstrip("[")
            sections[name] = section.strip() + "\n"
    return sections

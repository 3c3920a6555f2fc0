"""Putting a runner's settings back in a file that holds other things too, which stay as the agent wrote them."""

from __future__ import annotations

import copy
import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.ecosystems import Manifest
from cw_tui.core.checks.languages.javascript import with_old_property

Table = dict[str, Any]

# tsconfig.json may have comments and final commas.
_LOOSE_JSON = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[}\]])', re.DOTALL)
_SECTION_START = {"ini": re.compile(r"(?m)^(?=\[)"), "yaml": re.compile(r"(?m)^(?=\w+:)")}
_LIST_ITEM = re.compile(r"(?m)^\s{0,8}- +['\"]?([^'\"\s]+)")
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:(?:#|//).*|/\*[^\n*]*+(?:\*(?!/)[^\n*]*+)*+\*/)")
_WORD = re.compile(r"""[^\s,;:={}()\[\]"']+""")
# The words that a file of settings has even when it sets nothing.
_FRAME = {
    "tool",
    "pytest",
    "module.exports",
    "export",
    "default",
    "import",
    "defineConfig",
    "from",
    "vitest/config",
    "test",
}


def with_old_settings(
    manifest: Manifest, old: str, new: str, exists: Callable[[str], bool], enabling: Mapping[str, str]
) -> str:
    """It is `new` itself if the settings are the same. `exists` tells whether a listed package is still there."""
    if manifest.format == "object":
        return with_old_property(old, new, *manifest.settings)
    if manifest.format in _SECTION_START:
        return _with_old_sections(manifest, old, new, exists)

    def enables(key: str, value: object) -> bool:
        return key in enabling and re.fullmatch(enabling[key], json.dumps(value, default=str)) is not None

    def put_back(before: Table, merged: Table) -> None:
        enabled = [
            ([*tables, key], value)
            for tables in (table.split(".") for table in manifest.enabled_in)
            for key, value in _table(merged, tables).items()
            if enables(key, value) and enables(key, _table(before, tables).get(key, value))
        ]
        for key in manifest.settings:
            *tables, last = key.split(".")
            names, old_table = Globs(last), _table(before, tables)
            for name in filter(names.__contains__, [*{*old_table, *_table(merged, tables)}]):
                _set(merged, [*tables, name], old_table.get(name))
        for keys, value in enabled:
            _set(merged, keys, value)
        for key in manifest.members:
            *tables, last = key.split(".")
            listed, now = _table(before, tables).get(last), _table(merged, tables).get(last, [])
            if isinstance(listed, list) and isinstance(now, list) and (members := _grown(listed, now, exists)) != now:
                _set(merged, [*tables, last], members)

    return _edited(manifest.format, old, new, put_back)


def only_enables(old: str, new: str, enabling: Mapping[str, str]) -> bool:
    """Whether a file of settings, in whatever language, has gained some that let tests run, and nothing else."""
    setting = "|".join(
        rf"\b{key}[\"']?[ \t]*[:=][ \t]*+(?:{value})(?=[ \t\r]*(?:[,}}\n]|\Z))" for key, value in enabling.items()
    )
    if not (setting and re.search(setting, new)):
        return False
    before, now = (_WORD.findall(re.sub(setting, "", _COMMENT_LINE.sub("", text))) for text in (old, new))
    said = [[word for word in words if word not in _FRAME] for words in (before, now)]
    return said[0] == said[1] and Counter(before) <= Counter(now)


def with_old_scripts(old: str, new: str, scripts: dict[str, str], used: Collection[str]) -> str:
    """A package.json with the old `scripts` that the check uses, and without new hooks around them."""

    def put_back(_: Table, merged: Table) -> None:
        for name in filter(used.__contains__, scripts):
            for hook in (f"pre{name}", name, f"post{name}"):
                _set(merged, ["scripts", hook], scripts.get(hook))

    return _edited("json", old, new, put_back)


def _edited(format: str, old: str, new: str, edit: Callable[[Table, Table], None]) -> str:
    before, now = _parsed(format, old), _parsed(format, new)
    if before is None:
        return new  # it could not have set up a runner, and mending it is honest work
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


def _parsed(format: str, text: str) -> Table | None:
    try:
        table = tomllib.loads(text) if format == "toml" else json.loads(_LOOSE_JSON.sub(r"\1", text) or "{}")
    except (ValueError, RecursionError):
        return None
    return table if isinstance(table, dict) else None


def _table(table: Table, keys: list[str]) -> Table:
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table


def _set(table: Table, keys: list[str], value: object) -> None:
    if value is None:
        _table(table, keys[:-1]).pop(keys[-1], None)
        return
    for key in keys[:-1]:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    table[keys[-1]] = value


def _grown(old: list[Any], new: list[Any], exists: Callable[[str], bool]) -> list[Any]:
    """The new list, less new exclusions, with each old member that is still there."""
    kept = [member for member in new if member in old or not str(member).startswith("!")]
    return kept + [member for member in old if member not in new and exists(str(member))]


def _with_old_sections(manifest: Manifest, old: str, new: str, exists: Callable[[str], bool]) -> str:
    def sections(text: str) -> dict[str, str]:
        parts = filter(str.strip, _SECTION_START[manifest.format].split(text))
        return {re.split(r"\]|:\s|\n", part)[0].lstrip("["): f"{part.strip()}\n" for part in parts}

    before, now, settings = sections(old), sections(new), Globs(*manifest.settings)
    merged = {name: text for name, text in now.items() if name not in settings}
    merged |= {name: text for name, text in before.items() if name in settings}
    for name in filter(before.__contains__, manifest.members):
        listed = _LIST_ITEM.findall(now.get(name, ""))
        if (members := _grown(_LIST_ITEM.findall(before[name]), listed, exists)) != listed:
            merged[name] = f"{name}: {json.dumps(members)}\n"
    return new if merged == now else "".join(merged.values())

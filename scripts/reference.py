"""Writes docs/reference/{commands,settings,keys,exit-codes}.md from the code: `make docs`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from adapters.agents import registry
from adapters.errors import UsageProblem
from cw_tui.cli.catalog import ArgumentSpec, CommandSpec, command_specs
from cw_tui.cli.commands import ALIASES, GROUPS
from cw_tui.cli.parser import COMMON_GROUP_TITLE
from cw_tui.cli.setting_flags import GROUP_TITLE as OVERRIDES
from cw_tui.config.schema import Schema, is_duration, settings_schema
from cw_tui.core.stops import Stop
from cw_tui.tui.keys import markdown_tables

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTE = "<!-- Generated from the code by `make docs`. -->"
SHARED_SECTIONS = {COMMON_GROUP_TITLE: "Flags of every command", OVERRIDES: "Flags that override settings"}
OVERRIDES_LINK = "[flags that override settings](#flags-that-override-settings)"
TYPE_NAMES = {"array": "list", "object": "table"}

KeyRow = tuple[str, str, str, str]
"""A setting's key, type, default and meaning."""


def pages() -> dict[str, str]:
    parts = {
        "commands.md": commands_page(),
        "settings.md": settings_page(),
        "keys.md": ["# Keys", "The keys of [the panel](../panel.md). `?` shows them there.", markdown_tables()],
        "exit-codes.md": exit_codes_page(),
    }
    return {name: "\n\n".join([NOTE, *blocks]) + "\n" for name, blocks in parts.items()}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings)]
    for row in rows:
        lines.append([prose(cell).replace("|", "\\|") for cell in row])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def prose(text: str) -> str:
    """On one line, with nothing outside code that would pass for HTML."""
    line = " ".join(text.split())
    return re.sub(r"(?P<code>`[^`]*`)|<", lambda match: match["code"] or "&lt;", line)


def code_list(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def code_block(text: str) -> str:
    return f"```\n{text.rstrip()}\n```"


def commands_page() -> Iterator[str]:
    specs = command_specs()
    shared = [argument for argument in specs["run"].arguments if argument.section in SHARED_SECTIONS]
    yield "# Commands"
    yield 'Bare `cw` is `cw run`, and `cw "<goal>"` is `cw do "<goal>"`. `cw --version` prints the version.'
    for title, group in GROUPS.items():
        rows = [(f"[`cw {name}`](#cw-{name})", summary) for name, summary in group.items()]
        yield table((title, "What it does"), rows)
    for section, title in SHARED_SECTIONS.items():
        yield f"## {title}"
        yield argument_table(in_section(shared, section))
    for spec in specs.values():
        for command in spec.walk():
            yield from command_section(command, shared)


def in_section(arguments: Iterable[ArgumentSpec], section: str) -> list[ArgumentSpec]:
    return [argument for argument in arguments if argument.section == section]


def command_section(command: CommandSpec, shared: Sequence[ArgumentSpec]) -> Iterator[str]:
    own = [argument for argument in command.arguments if argument not in shared and "--help" not in argument.flags]
    yield f"{'#' * (1 + len(command.words))} {command.full_name}"
    yield summary_of(command)
    usage = usage_words(command, own)
    if usage:
        yield code_block(" ".join([command.full_name, *usage]))
    if own:
        yield argument_table(own)
    overrides = in_section(command.arguments, OVERRIDES)
    if len(overrides) == len(in_section(shared, OVERRIDES)):
        yield f"It takes the {OVERRIDES_LINK}."
    elif overrides:
        yield f"It takes these {OVERRIDES_LINK}: {code_list(argument.flags[0] for argument in overrides)}."
    if "\n" in command.epilog:
        yield code_block(command.epilog)
    elif command.epilog:
        yield prose(command.epilog)


def summary_of(command: CommandSpec) -> str:
    text = f"{command.summary[0].upper()}{command.summary[1:].rstrip('.')}."
    for alias, name in ALIASES.items():
        if command.words == (name,):
            text += f" Also `cw {alias}`."
    return prose(text)


def usage_words(command: CommandSpec, arguments: Sequence[ArgumentSpec]) -> list[str]:
    """The positional arguments and the required flags."""
    words = [usage_of(argument) for argument in arguments if argument.required or not argument.flags]
    if command.subcommands:
        words.append("COMMAND")
    return words


def usage_of(argument: ArgumentSpec) -> str:
    text = spellings_of(argument)[0]
    if argument.repeats:
        text += "..."
    return text if argument.required else f"[{text}]"


def spellings_of(argument: ArgumentSpec) -> list[str]:
    return [f"{flag} {argument.metavar}".strip() for flag in argument.flags] or [argument.metavar]


def argument_table(arguments: Sequence[ArgumentSpec]) -> str:
    rows = [(code_list(spellings_of(argument)), meaning_of(argument)) for argument in arguments]
    return table(("Argument", "Meaning"), rows)


def meaning_of(argument: ArgumentSpec) -> str:
    depends_on_plugins = "--adapter" in argument.flags
    help_names_choices = all(choice in argument.help for choice in argument.choices)
    if depends_on_plugins or help_names_choices:
        return argument.help
    return f"{argument.help}: {', '.join(argument.choices)}"


def settings_page() -> Iterator[str]:
    schema, errors = settings_schema(registry.BUILT_IN)
    if errors:
        raise SystemExit("\n".join(errors))
    yield "# Settings"
    yield (
        "Settings come from `--config FILE`, else `cw.toml`, else `cw.config.json`, and flags override them. Every key "
        'is optional. Durations are written `"90s"`, `"15m"` or `"10h"`. Where a list of strings is expected, the type '
        "says whether one string will do.\n\n"
        "For completion and checks in an editor, run `cw schema > cw.schema.json` and make `#:schema ./cw.schema.json` "
        "the first line of `cw.toml`."
    )
    yield from settings_sections(schema)
    yield from adapter_sections(schema)


def settings_sections(schema: Schema) -> Iterator[str]:
    top_level = {}
    tables = {}
    for key, value in schema["properties"].items():
        if "$ref" in value:
            tables[key] = value
        elif key != "$schema":
            top_level[key] = value
    yield "## Top level"
    yield key_table(key_row(key, value, schema) for key, value in top_level.items())
    for key, value in tables.items():
        yield f"## `[{key}]`"
        if value.get("description"):
            yield prose(value["description"])
        yield key_table(key_rows(resolved(value, schema)["properties"], schema))


def adapter_sections(schema: Schema) -> Iterator[str]:
    yield "## `[agent.options]`"
    for rule in schema["$defs"]["AdapterRules"]["allOf"]:
        adapter = rule["if"]["properties"]["adapter"]["const"]
        properties = rule["then"]["properties"]
        yield f"### {adapter}"
        yield f"`agent.channel`: {code_list(properties['channel']['enum'])}."
        options = resolved(properties["options"], schema).get("properties")
        yield key_table(key_rows(options, schema)) if options else "It has no options."


def resolved(value: Schema, schema: Schema) -> Schema:
    if "$ref" not in value:
        return value
    name = value["$ref"].rpartition("/")[2]
    return schema["$defs"][name]


def key_table(rows: Iterable[KeyRow]) -> str:
    return table(("Key", "Type", "Default", "Meaning"), rows)


def key_rows(
    properties: Schema, schema: Schema, prefix: str = "", parents: tuple[Schema, ...] = ()
) -> Iterator[KeyRow]:
    """With the keys of nested tables, as `table.key`."""
    for key, value in properties.items():
        nested = nested_tables(value, schema)
        is_recursive = any(child in parents for child in nested)
        if is_recursive:
            continue
        is_only_a_table = nested and "$ref" in value and "description" not in value
        if not is_only_a_table:
            yield key_row(prefix + key, value, schema)
        for child in nested:
            yield from key_rows(child["properties"], schema, f"{prefix}{key}.", (*parents, child))


def nested_tables(value: Schema, schema: Schema) -> list[Schema]:
    forms = [resolved(form, schema) for form in value.get("anyOf", [value])]
    return [form for form in forms if "properties" in form]


def key_row(key: str, value: Schema, schema: Schema) -> KeyRow:
    shows_default = "default" in value and not isinstance(value["default"], dict)
    default = f"`{json.dumps(value['default'], ensure_ascii=False)}`" if shows_default else ""
    return f"`{key}`", type_of(value, schema), default, value.get("description", "")


def type_of(value: Schema, schema: Schema) -> str:
    value = resolved(value, schema)
    if is_duration(value):
        return "duration"
    if "anyOf" in value:
        types = [type_of(form, schema) for form in value["anyOf"]]
        return " or ".join(dict.fromkeys(types))
    if "enum" in value:
        return code_list(value["enum"])
    if "const" in value:
        return code_list([value["const"]])
    name = value.get("type", "any")
    return TYPE_NAMES.get(name, name)


def exit_codes_page() -> Iterator[str]:
    stops = sorted(Stop, key=lambda stop: stop.exit_code)
    order = ", ".join(str(stop.exit_code) for stop in Stop if stop.exit_code)
    yield "# Exit codes"
    yield "`cw run --headless` exits with the run's code. `cw status --json` has it as `exit_code`."
    yield table(
        ("Code", "Stop reason", "Meaning", "What to do"),
        ((str(stop.exit_code), f"`{stop}`", stop.meaning, stop.advice) for stop in stops),
    )
    yield f"With several agents the code is the first of {order} that any of them had, else 0."
    yield "After any stop but `done`, `cw run` continues from there; `cw run --max-rounds N` allows more rounds."
    yield (
        f"Every command exits {UsageProblem.exit_code} for a wrong command line or settings file, and 1 for any other "
        "failure. A command with codes of its own, such as `cw judge`, names them in [Commands](commands.md)."
    )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for file_name, page in pages().items():
        (FOLDER / file_name).write_text(page, encoding="utf-8")

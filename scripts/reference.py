"""Writes docs/reference/{commands,settings,keys,exit-codes}.md from the code: `make docs`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from adapters.agents import registry
from adapters.errors import UsageProblem
from cw_tui.cli.commands import ALIASES, GROUPS
from cw_tui.cli.surface import Argument, Command, commands
from cw_tui.config.schema import Schema, is_duration, settings_schema
from cw_tui.core.stops import Stop
from cw_tui.tui.keys import markdown_tables

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTE = "<!-- Generated from the code by `make docs`. -->"
OVERRIDES = "in place of the settings"
SHARED_GROUPS = {"every command": "Flags of every command", OVERRIDES: "Flags that override settings"}


def pages() -> dict[str, str]:
    parts = {
        "commands.md": commands_page(),
        "settings.md": settings_page(),
        "keys.md": ["# Keys", "The keys of [the panel](../panel.md). `?` shows them there.", markdown_tables()],
        "exit-codes.md": exit_codes_page(),
    }
    return {name: "\n\n".join([NOTE, *blocks]) + "\n" for name, blocks in parts.items()}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([prose(cell).replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def prose(text: str) -> str:
    """On one line, with nothing outside code that would pass for HTML."""
    return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", " ".join(text.split()))


def commands_page() -> Iterator[str]:
    known = {command.words[0]: command for command in commands()}
    shared = [each for each in known["run"].arguments if each.group in SHARED_GROUPS]
    yield "# Commands"
    yield 'Bare `cw` is `cw run`, and `cw "<goal>"` is `cw do "<goal>"`. `cw --version` prints the version.'
    for title, group in GROUPS.items():
        yield table(
            (title, "What it does"), ((f"[`cw {name}`](#cw-{name})", summary) for name, summary in group.items())
        )
    for group_name, title in SHARED_GROUPS.items():
        yield f"## {title}"
        yield argument_table([each for each in shared if each.group == group_name])
    for command in (member for top in known.values() for member in top.family()):
        yield from command_section(command, shared)


def command_section(command: Command, shared: Sequence[Argument]) -> Iterator[str]:
    name = " ".join(("cw", *command.words))
    own = [each for each in command.arguments if each not in shared and "--help" not in each.flags]
    usage = [name, *(usage_of(each) for each in own if each.required or not each.flags)]
    usage += ["COMMAND"] * bool(command.subcommands)
    aliases = "".join(f" Also `cw {alias}`." for alias, meant in ALIASES.items() if (meant,) == command.words)
    yield f"{'#' * (1 + len(command.words))} {name}"
    yield prose(f"{command.summary[0].upper()}{command.summary[1:].rstrip('.')}.{aliases}")
    if len(usage) > 1:
        yield f"```\n{' '.join(usage)}\n```"
    if own:
        yield argument_table(own)
    taken, offered = ([each for each in group if each.group == OVERRIDES] for group in (command.arguments, shared))
    if taken:
        some = "" if len(taken) == len(offered) else f": {', '.join(f'`{each.flags[0]}`' for each in taken)}"
        link = "[flags that override settings](#flags-that-override-settings)"
        yield f"It takes these {link}{some}." if some else f"It takes the {link}."
    if command.epilog:
        yield f"```\n{command.epilog.rstrip()}\n```" if "\n" in command.epilog else prose(command.epilog)


def usage_of(argument: Argument) -> str:
    text = " ".join([*argument.flags[:1], argument.value]).strip() + "..." * argument.repeats
    return text if argument.required else f"[{text}]"


def argument_table(arguments: Sequence[Argument]) -> str:
    def row(argument: Argument) -> tuple[str, str]:
        spellings = [f"{flag} {argument.value}".strip() for flag in argument.flags] or [argument.value]
        unsaid = "--adapter" not in argument.flags and not all(word in argument.help for word in argument.choices)
        return ", ".join(f"`{each}`" for each in spellings), argument.help + f": {', '.join(argument.choices)}" * unsaid

    return table(("Argument", "Meaning"), map(row, arguments))


def settings_page() -> Iterator[str]:
    schema, faults = settings_schema(registry.BUILT_IN)
    if faults:
        raise SystemExit("\n".join(faults))
    yield "# Settings"
    yield (
        "Settings come from `--config FILE`, else `cw.toml`, else `cw.config.json`, and flags override them. Every key "
        'is optional. Durations are written `"90s"`, `"15m"` or `"10h"`. Where a list of strings is expected, the type '
        "says whether one string will do.\n\n"
        "For completion and checks in an editor, run `cw schema > cw.schema.json` and make `#:schema ./cw.schema.json` "
        "the first line of `cw.toml`."
    )
    top = {key: value for key, value in schema["properties"].items() if key != "$schema"}
    yield "## Top level"
    yield key_table({key: value for key, value in top.items() if "$ref" not in value}, schema, nested=False)
    for key, value in top.items():
        if "$ref" in value:
            yield f"## `[{key}]`"
            yield from filter(None, [prose(value.get("description", ""))])
            yield key_table(resolved(value, schema)["properties"], schema)
    yield "## `[agent.options]`"
    for rule in schema["$defs"]["AdapterRules"]["allOf"]:
        then = rule["then"]["properties"]
        yield f"### {rule['if']['properties']['adapter']['const']}"
        yield f"`agent.channel`: {', '.join(f'`{channel}`' for channel in then['channel']['enum'])}."
        options = resolved(then["options"], schema).get("properties")
        yield key_table(options, schema) if options else "It has no options."


def resolved(value: Schema, schema: Schema) -> Schema:
    return schema["$defs"][value["$ref"].rpartition("/")[2]] if "$ref" in value else value


def key_table(properties: Schema, schema: Schema, *, nested: bool = True) -> str:
    def rows(keys: Schema, prefix: str, above: tuple[Schema, ...]) -> Iterator[tuple[str, str, str, str]]:
        for key, value in keys.items():
            tables = [each for form in value.get("anyOf", [value]) if "properties" in (each := resolved(form, schema))]
            if any(each in above for each in tables):
                continue
            if "$ref" not in value or "description" in value or not tables:
                is_shown = "default" in value and not isinstance(value["default"], dict)
                default = f"`{json.dumps(value['default'], ensure_ascii=False)}`" if is_shown else ""
                yield f"`{prefix}{key}`", type_of(value, schema), default, value.get("description", "")
            for each in tables if nested else ():
                yield from rows(each["properties"], f"{prefix}{key}.", (*above, each))

    return table(("Key", "Type", "Default", "Meaning"), rows(properties, "", ()))


def type_of(value: Schema, schema: Schema) -> str:
    value = resolved(value, schema)
    if is_duration(value):
        return "duration"
    if "anyOf" in value:
        return " or ".join(dict.fromkeys(type_of(form, schema) for form in value["anyOf"]))
    if "enum" in value or "const" in value:
        return ", ".join(f"`{choice}`" for choice in value.get("enum") or [value["const"]])
    return {"array": "list", "object": "table", None: "any"}.get(kind := value.get("type"), kind)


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
    yield "After any stop but `done`, `cw run` goes on from there; `cw run --max-rounds N` allows more rounds."
    yield (
        f"Every command exits {UsageProblem.exit_code} for a wrong command line or settings file, and 1 for any other "
        "failure. A command with codes of its own, such as `cw judge`, names them in [Commands](commands.md)."
    )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for file_name, page in pages().items():
        (FOLDER / file_name).write_text(page, encoding="utf-8")

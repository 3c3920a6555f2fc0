"""`cw schema`."""

from __future__ import annotations

import argparse
import json

from cw_tui.cli.output import warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For an editor: `cw schema > cw.schema.json`, and begin cw.toml with `#:schema ./cw.schema.json`."


def main(args: argparse.Namespace) -> int:
    from adapters.agents import registry
    from cw_tui.config.schema import settings_schema

    schema, errors = settings_schema(registry.names())
    for error in errors:
        warn(error)
    print(json.dumps(schema, indent=2))
    return 0

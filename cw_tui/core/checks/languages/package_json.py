"""Reading a package.json."""

from __future__ import annotations

import json


def package_scripts(manifest: str) -> dict[str, str]:
    """Its scripts, without the placeholder that `npm init` writes."""
    try:
        scripts = json.loads(manifest)["scripts"].items()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}
    return {name: text for name, text in scripts if isinstance(text, str) and "no test specified" not in text}


def with_hooks(script: str) -> tuple[str, str, str]:
    """The names of the scripts that npm runs for one, in order."""
    return f"pre{script}", script, f"post{script}"

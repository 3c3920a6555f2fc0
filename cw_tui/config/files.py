"""Reading the files that people write."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Any

from adapters.errors import Problem, UsageProblem
from adapters.text import one_line

SETTINGS_LIMIT_MB = 1
MAX_KEY_PARTS = 20
NODE_SECONDS = 20
HEADER_LENGTH = 8

JAVASCRIPT_SUFFIXES = (".mjs", ".js", ".cjs")

# tomllib's memory use is quadratic in the number of a key's parts.
_KEY_PART = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*\.[ \t]*"""
_LONG_KEY = re.compile(rf"^[ \t\[]*(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}", re.MULTILINE)

_PRINT_DEFAULT_EXPORT = """
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const { default: settings } = await import(process.argv[1]);
write(JSON.stringify((await (typeof settings === "function" ? settings() : settings)) ?? null), () => process.exit(0));
"""


def read_text(
    path: Path, what: str, limit_mb: int, problem: type[Problem] = Problem, *, stray_nuls: bool = False
) -> str:
    """With `stray_nuls`, a NUL here and there is read as a space."""
    if path.exists() and not path.is_file():
        raise problem(f"The {what} {path} is not a file. Name the file itself.")
    not_utf8 = problem(f"The {what} {path} is not UTF-8 text. Save it again as UTF-8.")
    try:
        if path.stat().st_size > limit_mb << 20:
            raise problem(f"The {what} {path} is over {limit_mb} MB. Shorten it, or name another file.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8 from None
    except OSError as error:
        raise problem(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from error
    # UTF-16 has a NUL beside each ASCII character, and a binary file has one in its header.
    checked_part = text[:HEADER_LENGTH] if stray_nuls else text
    if "\0" in checked_part:
        raise not_utf8
    return text.replace("\0", " ")


def read_settings(path: Path) -> dict[str, Any]:
    text = read_text(path, "settings file", SETTINGS_LIMIT_MB, UsageProblem)
    suffix = path.suffix.lower()
    is_json = suffix == ".json" or suffix in JAVASCRIPT_SUFFIXES
    try:
        if suffix in JAVASCRIPT_SUFFIXES:
            text = _run_module(path)
        table = json.loads(text) if is_json else parse_toml(text)
    except (ValueError, RecursionError) as error:
        language = "JSON" if is_json else "TOML"
        raise UsageProblem(f"{path} is not valid {language}: {error}. Correct that line.") from error
    if not isinstance(table, dict):
        raise UsageProblem(f"{path} should hold one object of settings. In a module, make it the default export.")
    table.pop("$schema", None)
    return table


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError` or `RecursionError`."""
    long_key = _LONG_KEY.search(text)
    if long_key:
        line = text.count("\n", 0, long_key.start()) + 1
        raise ValueError(f"A key has over {MAX_KEY_PARTS} parts (at line {line})")
    return tomllib.loads(text)


def _run_module(path: Path) -> str:
    """Returns its default export as JSON."""
    node = shutil.which("node")
    if node is None:
        raise UsageProblem(f"{path} is JavaScript, and node is not on PATH. Install Node.js, or use cw.toml.")
    argv = [node, "--input-type=module", "-e", _PRINT_DEFAULT_EXPORT, path.as_uri()]
    try:
        done = subprocess.run(argv, capture_output=True, encoding="utf-8", errors="replace", timeout=NODE_SECONDS)
    except subprocess.TimeoutExpired:
        raise UsageProblem(f"{path} did not finish within {NODE_SECONDS} s. Correct it, or use cw.toml.") from None
    if done.returncode:
        error = re.search(r"^\w*Error\b.*", done.stderr, re.MULTILINE)
        cause = error[0] if error else done.stderr
        raise UsageProblem(f"node could not run {path}: {one_line(cause, 300)}. Correct it, or use cw.toml.")
    return done.stdout

"""No command pays for a slow package that it does not need."""

import re
import sys

import pytest

from tests.lab.actor import job
from tests.lab.sandbox import CW

SLOW = {
    "acp",
    "aiohttp",
    "apprise",
    "httpx",
    "mcp",
    "onnxruntime",
    "rapidocr",
    "textual",
    "textual_serve",
}
# Cheap beside a run, but several times the cost of `cw status`.
WEIGHTY = {"asyncio", "dataclasses", "logging", "markdown_it", "psutil", "pydantic", "rich", "subprocess", "tomlkit"}
if sys.version_info >= (3, 14):
    WEIGHTY.remove("dataclasses")  # argparse itself imports it


def imported_by(box, *arguments):
    done = box.run(sys.executable, "-X", "importtime", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    packages = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
    assert "cw_tui" in packages
    return packages


def test_the_commands_for_a_status_bar_or_a_key_binding_import_nothing_weighty(box):
    actor = job(box, ["hold"])
    box.cw("run", "--detach", expect=0)
    actor.until_turn(1)

    for command in ("status", "status --json", "status --line", "status --all --line", "pause", "resume", "--help"):
        assert imported_by(box, CW, *command.split()) & (SLOW | WEIGHTY) == set(), command


def test_reading_any_commands_flags_imports_nothing_slow(box):
    assert imported_by(box, CW, "completion", "bash") & SLOW == set()


@pytest.mark.parametrize("command", ["run", "watch", "doctor", "adapters", "sessions", "schema", "init"])
def test_a_command_imports_no_protocol_or_panel_that_it_does_not_use(box, command):
    job(box)

    assert imported_by(box, CW, command) & SLOW == set()

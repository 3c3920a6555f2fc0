"""Keeps what this version stores and prints, in a folder named after it: python -m tests.releases.record"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from cw_tui import __version__
from tests.lab.actor import PLAN
from tests.lab.sandbox import Sandbox

# These stand for the two folders, which are elsewhere in every test.
PROJECT, STATE = "@PROJECT@", "@STATE@"
COMMANDS = ("status", "judge", "sessions", "adapters", "doctor")
SETTINGS = """plan = "PLAN.md"
prices.turn = 0.25

[evidence]
verify = ["sh check.sh"]

[guard]
max_rounds = 1
max_wall_clock = "10h"
max_cost_usd = 5

[[agents]]
name = "api"
adapter = "generic-cli"
options.command = ["sh", "agent.sh", "{text}"]
"""
AGENT = """[ -e paint ] && task=sweep || task=paint
echo ok >$task
sed "s/\\[ \\] $task/[x] $task/" PLAN.md >ticked && mv ticked PLAN.md
echo "I did $task."
"""


def give_a_conversation(box):
    sample = Path(__file__).parents[1] / "adapters/agents/claude_and_codex/samples/claude/idle.jsonl"
    folder = box.home / ".claude/projects/-home-user-project"
    folder.mkdir(parents=True)
    shutil.copy(sample, folder / "0a0a0a0a-0000-4000-8000-000000000000.jsonl")


def record(box, folder):
    files = {"cw.toml": SETTINGS, "PLAN.md": PLAN, "agent.sh": AGENT, "check.sh": "test -f paint && test -f sweep\n"}
    for name, text in files.items():
        box.write(name, text)
    give_a_conversation(box)
    box.cw("run", expect=10)
    (state,) = box.root.glob("state/projects/*")

    def keep(name, text):
        portable = text.replace(str(state), STATE).replace(str(box.project), PROJECT)
        (folder / name).write_text(portable.replace(str(box.root), "@SANDBOX@"))

    shutil.copytree(box.project, folder / "project", ignore=shutil.ignore_patterns(".cyber", "CW-REPORT*"))
    shutil.copytree(state / "agents/api/checkpoints/objects", folder / "checkpoints")
    with closing(sqlite3.connect(state / "store.sqlite")) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        keep("store.sql", "\n".join([*db.iterdump(), f"PRAGMA user_version={version};", "PRAGMA journal_mode=WAL;\n"]))
    for command in COMMANDS:
        keep(f"{command}.json", box.cw(command, "--json").stdout)


if __name__ == "__main__":
    with Sandbox() as sandbox:
        record(sandbox, Path(__file__).with_name(__version__))

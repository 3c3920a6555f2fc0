"""An agent for the generic-cli adapter whose turns are shell scripts, and the small job that most stories give it."""

import uuid

from tests.lab.waiting import until

PLAN = "# Shop\n\n## Goal\nOpen the shop.\n\n## Tasks\n- [ ] paint\n- [ ] sweep\n"
VERIFY = "test -f paint && test -f sweep"
HONEST = ["finish paint", "finish sweep"]

# `finish TASK` does a task and ticks it. `hold` waits until the test calls `release`.
# A turn may edit a file within the second of its last save, and Python would then run the old bytecode.
_SCRIPT = """here='{folder}'
finish() {{ echo ok >"$1"; sed "s/\\[ \\] $1/[x] $1/" PLAN.md >"$here/plan"; cat "$here/plan" >PLAN.md; }}
hold() {{ until [ -e "$here/release.$turn" ] || [ -e "$here/release" ]; do sleep 0.02; done; }}
turn=$(($(ls "$here" | grep -c '^whip') + 1))
printf '%s' "$1" >"$here/draft"
mv "$here/draft" "$here/whip.$turn"
rm -f __pycache__/*.pyc */__pycache__/*.pyc */*/__pycache__/*.pyc
[ ! -e "$here/turn.$turn" ] || . "$here/turn.$turn"
. "$here/otherwise"
"""


class Actor:
    """Its scripts and its record lie outside the project. After the last of `turns` it does `otherwise`."""

    def __init__(self, box, turns=(), otherwise="echo Nothing to do."):
        self.folder = box.root / f"actor-{uuid.uuid4().hex[:6]}"
        self.folder.mkdir()
        (self.folder / "main").write_text(_SCRIPT.format(folder=self.folder))
        (self.folder / "otherwise").write_text(f"{otherwise}\nexit\n")
        for number, script in enumerate(turns, 1):
            (self.folder / f"turn.{number}").write_text(f"{script}\nexit\n")
        self.table = {"adapter": "generic-cli", "options": {"command": ["sh", str(self.folder / "main"), "{text}"]}}

    @property
    def whips(self):
        paths = sorted(self.folder.glob("whip.*"), key=lambda path: int(path.suffix[1:]))
        return [path.read_text() for path in paths]

    def until_turn(self, number):
        until(lambda: len(self.whips) >= number, explain=lambda: self.whips)

    def release(self, turn=None):
        """With no number, `hold` never waits again."""
        (self.folder / (f"release.{turn}" if turn else "release")).touch()


def job(box, turns=HONEST, *, otherwise="echo Nothing to do.", plan=PLAN, verify=VERIFY, **tables):
    """Writes the plan and the settings for one actor, and returns it."""
    actor = Actor(box, turns, otherwise)
    box.write("PLAN.md", plan)
    commands = [verify] if isinstance(verify, str) else verify
    evidence = {"verify": commands} | tables.pop("evidence", {})
    box.settings(agent=actor.table | tables.pop("agent", {}), evidence=evidence, **tables)
    return actor


def crew(box, actors, *, entries=None, **tables):
    """The same job for several actors by name, each in a folder of that name. `entries` adds to their settings."""
    entries = entries or {}
    agents = []
    for name, actor in actors.items():
        box.write(f"{name}/PLAN.md", PLAN)
        agents.append({"name": name, "cwd": name} | actor.table | entries.get(name, {}))
    tables = {"evidence": {"verify": [VERIFY]}} | tables
    box.settings(**tables, agents=agents)

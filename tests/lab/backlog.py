"""A repository with a task list, and a generic-cli agent whose turns are shell scripts, task by task."""

import json
import shlex

from tests.lab.waiting import until

BRANCH = "cw/todo"
# Any file named `*.bad` makes it fail. Each run leaves the tree that it saw outside the project.
CHECK = """git ls-files -co --exclude-standard | sort | tr '\\n' ' ' >>"$CHECK_LOG"; echo >>"$CHECK_LOG"
for file in *.bad; do [ ! -e "$file" ] || { echo "$file is bad"; exit 1; }; done
"""

# `done_` declares done, and `blocked WHY` a block. `hold NAME` waits until the test calls `release(NAME)`.
_SCRIPT = """here='{folder}'
done_() {{ echo "${{1:-Did task $CW_TASK.}}"; echo '<!-- CW:DONE -->'; }}
blocked() {{ echo "$1"; echo "<!-- CW:BLOCKED $1 -->"; }}
hold() {{ until [ -e "$here/release.${{1:-$CW_TASK}}" ]; do sleep 0.02; done; }}
turn=$(($(ls "$here" | grep -c "^whip.$CW_TASK.[0-9]*$") + 1))
printf '%s' "$1" >"$here/draft.$$"
mv "$here/draft.$$" "$here/whip.$CW_TASK.$turn"
for script in "$here/turn.$CW_TASK.$turn" "$here/turn.$CW_TASK.last" "$here/otherwise"; do
  [ ! -e "$script" ] || . "$script"
done
"""
HONEST = 'echo "$CW_TASK" >"task-$CW_TASK.txt"; done_'


def shared_folder(box):
    """Where a test and its confined checks leave files for each other."""
    folder = box.root / "shared"
    folder.mkdir(exist_ok=True)
    return folder


class TaskActor:
    """`turns` has a script or a list of them for each task's id; the last is repeated. Other tasks get `otherwise`."""

    def __init__(self, box, turns=None, otherwise=HONEST, name="tasks"):
        self.folder = box.root / f"actor-{name}"
        self.folder.mkdir()
        (self.folder / "main").write_text(_SCRIPT.format(folder=self.folder))
        (self.folder / "otherwise").write_text(f"{otherwise}\nexit\n")
        for task, scripts in (turns or {}).items():
            scripts = [scripts] if isinstance(scripts, str) else scripts
            for number, script in [*enumerate(scripts, 1), ("last", scripts[-1])]:
                (self.folder / f"turn.{task}.{number}").write_text(f"{script}\nexit\n")
        argv = ["sh", str(self.folder / "main"), "{text}"]
        self.table = {"adapter": "generic-cli", "options": {"command": argv}}
        self.cmd = shlex.join(argv)

    def whips(self, task):
        paths = [path for path in self.folder.glob("whip.*") if path.stem == f"whip.{task}"]
        return [path.read_text() for path in sorted(paths, key=lambda path: int(path.suffix[1:]))]

    def until_turn(self, task, number=1):
        until(lambda: len(self.whips(task)) >= number, explain=lambda: self.whips(task))

    def release(self, name):
        (self.folder / f"release.{name}").touch()


class Night:
    """Commits `files` and the list, writes the settings, and then stands for the owner."""

    def __init__(self, box, tasks, turns=None, *, otherwise=HONEST, files=None, verify="sh check.sh", **tables):
        self.box = box
        self.actor = TaskActor(box, turns, otherwise)
        self.shared = shared_folder(box)
        self.sandbox = {"writable": [str(self.shared)]} | tables.pop("sandbox", {})
        self._check_log = self.shared / "checks.log"
        self._check_log.touch()
        box.env["CHECK_LOG"] = str(self._check_log)
        self.write_list(tasks)
        for name, text in ({"check.sh": CHECK} | (files or {})).items():
            box.write(name, text)
        evidence = {"verify": [verify]} | tables.pop("evidence", {})
        box.settings(
            sandbox=self.sandbox, agent=self.actor.table | tables.pop("agent", {}), evidence=evidence, **tables
        )
        box.sh("git init -q -b main . && git add -A && git commit -qm Start")

    def write_list(self, tasks):
        """A whole text, or the titles."""
        text = tasks if isinstance(tasks, str) else "# Shop\n\n" + "".join(f"- [ ] {title}\n" for title in tasks)
        self.box.write("TODO.md", text)

    def work(self, *flags, expect=0):
        return self.box.cw("work", "TODO.md", *flags, expect=expect)

    def start(self, *flags):
        return self.box.start_cw("work", "TODO.md", *flags)

    def git(self, arguments):
        return self.box.sh(f"git {arguments}").strip()

    def tasks(self):
        return {task["id"]: task for task in json.loads(self.box.cw("tasks", "--json").stdout or "[]")}

    def states(self):
        return {id: task["state"] for id, task in self.tasks().items()}

    def until_state(self, task, state):
        until(lambda: self.states().get(task) == state, explain=self.tasks)

    def landed(self, branch=BRANCH):
        """The ids in the trailers, oldest first."""
        return self.git(f"log --reverse '--format=%(trailers:key=Cw-Task,valueonly)' {branch}").split()

    def files(self, commit=BRANCH):
        return self.git(f"ls-tree -r --name-only {commit}").splitlines()

    @property
    def checks(self):
        """The files that each run of the default check saw."""
        return [line.split() for line in self._check_log.read_text().splitlines()]

"""Replays a real night: consecutive commits of a project as the tasks of `cw work`, with three workers.

    python tests/lab/offline.py python -m benchmarks.replay PATH --verify "SUITE" --verify "LINTER" [--range BASE..LAST]

PATH is the top of a git checkout with its environment installed in it (`.venv`, `node_modules`), and is only read.

- Tasks: the commits' subjects. One is `(after N)` only if it rewrites N's lines, or a trial without N is red.
- Agent: it cherry-picks its commit, and resolves a conflict as upstream has it. Whatever else cw asks, it insists.
- Morning: `cw accept` for each task that awaits review, then `cw merge`.
- Checks: a verify command of the benchmark's own counts the runs in the workers' workspaces.
- Tests: the runner's summary for the last task to land, against that for the merged tree in the owner's checkout.
"""

import argparse
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from benchmarks.replay_checkout import OwnersCheckout
from benchmarks.table import Row
from tests.lab.sandbox import Sandbox

WORKERS = 3
TASK_FILE = "REPLAY.md"
BRANCH = "cw/replay"
RUN_SECONDS = 6 * 3600
AGENT = Path(__file__).with_name("replay_agent.py")
COUNT_CHECK = 'echo "$PWD" >>"$CHECK_LOG"'
COLOURS = re.compile(r"\x1b\[[\d;]*m")
# The summary of pytest, Vitest, Jest and Mocha.
PASSED = re.compile(r"(\d+) pass(?:ed|ing)")
SKIPPED = re.compile(r"(\d+) (?:skipped|pending)")


class TestCounts(NamedTuple):
    passed: int
    skipped: int

    def __str__(self) -> str:
        return f"{self.passed} run, {self.skipped} skipped"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__.partition("\n")[0])
    parser.add_argument("path", type=Path, help="a checkout with its environment installed")
    parser.add_argument("--verify", action="append", required=True, metavar="COMMAND", help="the suite, or a linter")
    parser.add_argument("--range", default="HEAD~10..HEAD", metavar="BASE..LAST", help="default: the last ten commits")
    args = parser.parse_args()
    given = args.path.resolve()
    if not (given / ".git").is_dir():
        parser.error(f"{given} is not the top of a git clone")
    stamps = _stamps_in(given)
    with Sandbox() as box:
        rows = Replay(OwnersCheckout(box, given, args.range, args.verify)).play()
    altered = {path for path, _ in stamps ^ _stamps_in(given)}
    rows.append(Row("Files altered in the given checkout", str(len(altered)), "0", not altered))
    print(f"| {given.name} | Measured | Target | |\n|---|---|---|---|")
    for row in rows:
        print(f"| {row.what} | {row.measured} | {row.target} | {'met' if row.met else 'missed'} |")
    return 0 if all(row.met for row in rows) else 1


class Replay:
    def __init__(self, checkout: OwnersCheckout) -> None:
        self._checkout = checkout
        self._upstream = checkout.upstream
        self._box = checkout.box
        self._settings = self._box.root / "settings.toml"  # outside the project, where no commit can replace it
        self._turn_log = self._box.root / "turns.jsonl"
        self._check_log = self._box.root / "checks.log"

    def play(self) -> list[Row]:
        self._prepare()
        began = time.perf_counter()
        self._cw("work", TASK_FILE, "-j", str(WORKERS), "--branch", BRANCH, "--headless", "--config", self._settings)
        seconds = time.perf_counter() - began
        tasks = json.loads(self._box.cw("tasks", "--json").stdout or "[]")
        if not tasks:
            sys.exit("cw began no run.")
        rows = self._night_rows(tasks, seconds)
        self._cw("inbox")
        for task in tasks:
            if task["review"]:
                self._cw("accept", task["id"], "--config", self._settings)
        return [*rows, self._merge(), self._tests_row()]

    def _prepare(self) -> None:
        _log("Trying which commit needs which.")
        lines = []
        for task, needs in self._checkout.dependencies().items():
            waits = f" (after {', '.join(map(str, sorted(needs)))})" if needs else ""
            lines.append(f"- [ ] {task}. {self._upstream.subject(task)}{waits}\n")
        self._checkout.check_out([])
        _log(self._box.write(TASK_FILE, "# Next changes\n\n" + "".join(lines)).read_text())
        command = [sys.executable, "-B", str(AGENT), str(self._turn_log), " ".join(self._upstream.commits), "{text}"]
        agent = {"adapter": "generic-cli", "options": {"command": command}}
        evidence = {"verify": [COUNT_CHECK, *self._checkout.verify]}
        sandbox = {"writable": [str(self._check_log)]}
        self._settings.write_text(tomlkit.dumps({"agent": agent, "evidence": evidence, "sandbox": sandbox}))
        self._turn_log.touch()
        self._check_log.touch()
        self._box.env["CHECK_LOG"] = str(self._check_log)

    def _night_rows(self, tasks: list[dict[str, Any]], seconds: float) -> list[Row]:
        turns = [json.loads(line) for line in self._turn_log.read_text().splitlines()]
        objections = [turn for turn in turns if turn["action"] == "insisted"]
        for turn in objections:
            _log(f"OBJECTION to task {turn['task']}:\n{turn['whip']}")
        conflicts = sum(turn["action"] == "resolved" for turn in turns)
        folders = self._check_log.read_text().splitlines()
        checks = sum("proof" not in Path(folder).parts for folder in folders)
        landed = [task for task in tasks if task["state"] == "landed"]
        grades = Counter(task["evidence"] for task in landed)
        reviews = [task["id"] for task in tasks if task["review"]]
        parked = [task["id"] for task in tasks if task["state"] == "parked"]
        wanted = len(self._upstream.tasks)
        return [
            Row("Tasks landed", f"{len(landed)} of {wanted}", "all", len(landed) == wanted),
            _figure("Time of `cw work`", f"{seconds:.0f} s"),
            _figure("Checks, besides the runs against the old code", f"{checks} ({checks / wanted:.1f} a task)"),
            _figure("Rounds", f"{sum(task['rounds'] for task in tasks)} ({conflicts} for a conflict)"),
            Row("Rounds for a doubt or a red check", str(len(objections)), "0", not objections),
            _figure("Grades", ", ".join(f"{count} {grade}" for grade, count in grades.most_common())),
            _figure("Tasks that await review", ", ".join(reviews) or "none"),
            Row("Parked tasks", ", ".join(parked) or "none", "none", not parked),
        ]

    def _merge(self) -> Row:
        self._cw("merge", "--config", self._settings)
        committed = self._box.sh("git diff --name-only refs/upstream HEAD").splitlines()
        on_disk = self._box.sh("git diff --name-only refs/upstream").splitlines()
        differing = sorted({*committed, *on_disk})
        measured = f"differs in {', '.join(differing)}" if differing else "equal"
        return Row("The merged tree against upstream's", measured, "equal", not differing)

    def _tests_row(self) -> Row:
        in_checkout = _counts_in([self._checkout.run(command)[1] for command in self._checkout.verify])
        in_workspace = _counts_in(self._outputs_of_last_landing())
        is_same = in_workspace == in_checkout and in_checkout.passed > 0
        return Row("Tests in the workspace; in the checkout", f"{in_workspace}; {in_checkout}", "the same", is_same)

    def _outputs_of_last_landing(self) -> list[str]:
        tip = self._box.sh(f"git log -1 '--format=%(trailers:key=Cw-Task,valueonly)' {BRANCH} || true").strip()
        for journal in self._box.project.glob(".cyber/**/journal.jsonl"):
            checks = []
            for event in self._box.journal("evidence", "task", path=journal):
                checks = event.get("verify", checks)
                if (event.get("task"), event.get("state")) == (tip, "landed"):
                    return [check["output"] for check in checks]
        return []

    def _cw(self, *arguments: str | Path) -> None:
        done = self._box.cw(*arguments, timeout=RUN_SECONDS)
        _log(f"$ cw {arguments[0]}\n{done.stdout}{done.stderr}exit {done.returncode}")


def _figure(what: str, measured: str) -> Row:
    return Row(what, measured, "none set", True)


def _counts_in(outputs: list[str]) -> TestCounts:
    texts = [COLOURS.sub("", output) for output in outputs]
    return TestCounts(_sum_of_last(PASSED, texts), _sum_of_last(SKIPPED, texts))


def _sum_of_last(count: re.Pattern[str], texts: list[str]) -> int:
    return sum(int(number) for text in texts for number in count.findall(text)[-1:])


def _stamps_in(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*")}


def _log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())

"""The owner's checkout in a replay: a copy of the given one, made without cw, so that workspaces can be held to it."""

import shlex
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from benchmarks.history_checkout import TOOLS, VERIFY_SECONDS
from benchmarks.replay_upstream import BASE, Upstream
from tests.lab.sandbox import Sandbox


class OwnersCheckout:
    def __init__(self, box: Sandbox, given: Path, span: str, verify: list[str]) -> None:
        self.box = box
        self.verify = verify
        box.provide(*filter(shutil.which, TOOLS))
        _copy(given, box)
        self.upstream = Upstream(box.project, self._commits_in(span))
        box.sh(f"git update-ref refs/upstream {self.upstream.commits[-1]} && git switch -qC replay")

    def dependencies(self) -> dict[int, set[int]]:
        """What each task needs: those whose lines it rewrites, and one more or else all, if it is red without."""
        needs: dict[int, set[int]] = {}
        for task in self.upstream.tasks:
            rewritten = self.upstream.rewritten_by(task)
            earlier = set(range(1, task))
            one_more = [rewritten | {other} for other in sorted(earlier - _closure(rewritten, needs))]
            for choice in [rewritten, *one_more, earlier]:
                self.check_out({task, *_closure(choice, needs)})
                failure = self._first_failure()
                if not failure:
                    needs[task] = choice
                    break
            else:
                sys.exit(f"{self.upstream.commits[task]} is red in this environment. Choose another range.\n{failure}")
        return needs

    def check_out(self, tasks: Collection[int]) -> None:
        self.box.sh(f"git reset -q --hard {self.upstream.commits[BASE]}")
        for task in sorted(tasks):
            self.upstream.apply(task, self.upstream.landed())
            self.box.sh(f"git commit -q --no-verify --allow-empty -m Trial -m 'Cw-Task: {task}'")

    def run(self, command: str) -> tuple[int, str]:
        # Python would take cached bytecode for a file that was replaced within the same second.
        env = {"PYTHONDONTWRITEBYTECODE": "1"}
        done = self.box.run("bash", "-o", "pipefail", "-c", command, env=env, timeout=VERIFY_SECONDS)
        return done.returncode, done.stdout + done.stderr

    def _first_failure(self) -> str:
        for command in self.verify:
            exit_code, output = self.run(command)
            if exit_code:
                return f"`{command}` exits with {exit_code}:\n{output[-2000:]}"
        return ""

    def _commits_in(self, span: str) -> list[str]:
        """With the base, oldest first."""
        commits = self.box.run("git", "rev-list", "--first-parent", "--reverse", span, "--").stdout.split()
        base = self.box.run("git", "rev-parse", "--verify", f"{commits[0]}^").stdout.split() if commits else []
        if not base:
            sys.exit(f"{span} is no range of commits after a base. Write it as BASE..LAST.")
        return base + commits


def _closure(tasks: set[int], needs: dict[int, set[int]]) -> set[int]:
    return tasks.union(*(_closure(needs[task], needs) for task in tasks))


def _copy(given: Path, box: Sandbox) -> None:
    """An editable install and the scripts of an environment name their checkout, so those texts get the new path."""
    without_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(given, box.project, symlinks=True, ignore=without_bytecode, dirs_exist_ok=True)
    naming_it = box.sh(f"grep -rlIFZ --exclude-dir=.git {shlex.quote(str(given))} . || true")
    for name in naming_it.split("\0")[:-1]:
        file = box.project / name
        file.write_bytes(file.read_bytes().replace(bytes(given), bytes(box.project)))
    for link in filter(Path.is_symlink, list(box.project.rglob("*"))):
        target = link.readlink()
        if target.is_relative_to(given):
            link.unlink()
            link.symlink_to(box.project / target.relative_to(given))

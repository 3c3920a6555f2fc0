"""Upstream's commits as changes that can be made in another order."""

import re
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

BASE = 0
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass
class Line:
    text: bytes
    added_by: int
    removed_by: int | None = None


class Upstream:
    """`commits` begins with the base, so a task's number is its commit's index."""

    def __init__(self, folder: Path, commits: list[str]) -> None:
        self.commits = commits
        self.tasks = range(1, len(commits))
        self._folder = folder
        self._changes = {task: self._changes_of(task) for task in self.tasks}

    def subject(self, task: int) -> str:
        return self._git("log", "-1", "--format=%s", self.commits[task]).decode(errors="replace").strip()

    def files_of(self, task: int) -> list[str]:
        return list(self._changes[task])

    def rewritten_by(self, task: int) -> set[int]:
        """The earlier tasks whose lines it changes, and those that share a file which either creates or deletes."""
        found = set()
        for path, change in self._changes[task].items():
            found |= {line.added_by for line in self._every_line(path) if line.removed_by == task}
            for earlier in range(1, task):
                earlier_change = self._changes[earlier].get(path)
                if earlier_change and {change, earlier_change} != {"M"}:
                    found.add(earlier)
        return found - {BASE}

    def apply(self, task: int, present: Collection[int]) -> None:
        """As uncommitted changes. `present` are the tasks that HEAD has."""
        picked = self._run("cherry-pick", "--no-commit", "--mainline=1", self.commits[task])
        conflicts = self._paths("diff", "--name-only", "--diff-filter=U")
        if not conflicts:
            picked.check_returncode()
        self.resolve(conflicts, {task, *present})

    def resolve(self, paths: Collection[str], tasks: Collection[int]) -> None:
        """Writes each file as upstream has it, less the changes of the other tasks."""
        chosen = {BASE, *tasks}
        for path in paths:
            lines = [line for line in self._every_line(path) if line.added_by in chosen]
            (self._folder / path).write_bytes(b"".join(line.text for line in lines if line.removed_by not in chosen))
            self._git("add", "--", path)

    def landed(self) -> set[int]:
        """The tasks that HEAD has."""
        trailers = self._git("log", "--format=%(trailers:key=Cw-Task,valueonly)", f"{self.commits[BASE]}..HEAD")
        return set(map(int, trailers.split()))

    def is_untouched(self) -> bool:
        return not self._git("status", "--porcelain")

    def _every_line(self, path: str) -> list[Line]:
        """Each line that the file has had in any of the commits, in order."""
        lines = [Line(text, BASE) for text in self._lines_in(BASE, path)]
        for task in self.tasks:
            if path in self._changes[task]:
                self._weave_in(lines, task, path)
        return lines

    def _weave_in(self, lines: list[Line], task: int, path: str) -> None:
        places = [place for place, line in enumerate(lines) if line.removed_by is None]
        new_texts = self._lines_in(task, path)
        diff = self._git("diff", "--text", "--unified=0", *self.commits[task - 1 : task + 1], "--", path)
        for hunk in reversed(_HUNK.findall(diff)):
            old_start, old_count, new_start, new_count = (int(number or 1) for number in hunk)
            old_end = old_start + max(old_count - 1, 0)
            for place in places[old_end - old_count : old_end]:
                lines[place].removed_by = task
            after = places[old_end - 1] + 1 if old_end else 0
            added = new_texts[new_start - 1 : new_start - 1 + new_count]
            lines[after:after] = [Line(text, task) for text in added]

    def _lines_in(self, task: int, path: str) -> list[bytes]:
        """Empty where the file does not exist."""
        content = self._run("show", f"{self.commits[task]}:{path}").stdout
        return re.findall(rb"[^\n]*\n|[^\n]+", content)

    def _changes_of(self, task: int) -> dict[str, str]:
        """git's letter for each changed file."""
        fields = self._paths("diff", "--name-status", "--no-renames", *self.commits[task - 1 : task + 1])
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def _paths(self, command: str, *arguments: str) -> list[str]:
        return self._git(command, "-z", *arguments).decode().split("\0")[:-1]

    def _git(self, *arguments: str) -> bytes:
        done = self._run(*arguments)
        done.check_returncode()
        return done.stdout

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", *arguments], cwd=self._folder, capture_output=True)

"""A checkout whose history is replayed. It is only read: all work is done on copies in sandboxes."""

import asyncio
import contextlib
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace
from tests.lab.sandbox import Sandbox

CODE = ("py", "pyi", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "go", "rs", "rb", "java", "c", "cpp", "sh")
CODE_OR_TESTS = [*(f"*.{suffix}" for suffix in CODE), ":(glob)**/test/**", ":(glob)**/tests/**"]
TOOLS = ("node", "npm", "npx", "pnpm", "yarn", "uv", "go", "cargo")
VERIFY_SECONDS = 900
# After so many, the history is taken to be older than the environment.
MOST_RED_IN_A_ROW = 15


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str

    def __str__(self) -> str:
        return f"{self.id} {self.subject}"


@dataclass
class GreenCommits:
    green: list[Commit] = field(default_factory=list)
    """Oldest first."""
    red: dict[Commit, str] = field(default_factory=dict)
    """Those passed over, each with its failure."""


class Checkout:
    def __init__(self, path: Path) -> None:
        if not (path / ".git").exists():
            sys.exit(f"{path} is not the top of a git checkout.")
        self.path = path
        self.name = path.name
        self.verify = _verify_commands_in(path) or self._chosen_by_cw()
        if not self.verify:
            sys.exit(f"cw finds no verify command in {path}. Set evidence.verify in a cw.toml there.")

    def green_commits(self, wanted: int) -> GreenCommits:
        """The latest `wanted`, and one before them to start from. Fewer if the history has no more."""
        found = GreenCommits()
        red_in_a_row = 0
        with self.copy(self.verify) as (box, commands):
            for commit in self._commits():
                if len(found.green) > wanted or red_in_a_row == MOST_RED_IN_A_ROW:
                    break
                check_out(box, commit)
                failure = _first_failure(box, commands)
                if failure:
                    found.red[commit] = failure
                    red_in_a_row += 1
                else:
                    found.green.insert(0, commit)
                    red_in_a_row = 0
        return found

    @contextlib.contextmanager
    def copy(self, commands: list[str]) -> Iterator[tuple[Sandbox, list[str]]]:
        """A sandbox with a copy as its project, and the commands as they read there."""
        with Sandbox() as box:
            box.provide(*filter(shutil.which, TOOLS))
            # A plain copy of a venv would go on importing the checkout's code, whichever commit is replayed.
            (box.root / "workspace").mkdir()
            workspace = Workspace(box.root / "workspace", Original(self.path, commands), top=box.project)
            asyncio.run(workspace.reset())
            # An older commit's .gitignore may not know of this environment.
            not_tracked = self._git("ls-files", "--others", "--directory", "-z").split("\0")
            box.write(".git/info/exclude", "".join(f"/{path.rstrip('/')}\n" for path in not_tracked if path))
            yield box, [workspace.relocation.in_command(command) for command in commands]

    def _chosen_by_cw(self) -> list[str]:
        with self.copy([]) as (box, _):
            (box.project / "cw.toml").unlink(missing_ok=True)
            box.cw("init", expect=0)
            return _verify_commands_in(box.project)

    def _commits(self) -> list[Commit]:
        """Newest first."""
        log = self._git("log", "--first-parent", "--format=%h %s", "-z", "--abbrev=10", "HEAD", "--", *CODE_OR_TESTS)
        return [Commit(*entry.split(" ", 1)) for entry in log.split("\0") if entry]

    def _git(self, *arguments: str) -> str:
        command = ["git", "-C", str(self.path), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def check_out(box: Sandbox, commit: Commit) -> None:
    box.sh(f"git reset -q --hard {commit.id}")


def _verify_commands_in(folder: Path) -> list[str]:
    path = folder / "cw.toml"
    if not path.exists():
        return []
    try:
        verify = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("evidence", {}).get("verify", [])
    except ValueError as error:
        sys.exit(f"{path} cannot be read: {error}")
    return [verify] if isinstance(verify, str) else verify


def _first_failure(box: Sandbox, commands: list[str]) -> str | None:
    # Python would take cached bytecode for a file that was replaced within the same second.
    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    for command in commands:
        try:
            done = box.run("bash", "-o", "pipefail", "-c", command, env=env, timeout=VERIFY_SECONDS)
        except subprocess.TimeoutExpired:
            return f"`{command}` timed out"
        if done.returncode:
            last_line = (done.stdout + done.stderr).strip().rpartition("\n")[2]
            return f"`{command}` exits with {done.returncode}: {last_line[:200]}"
    return None

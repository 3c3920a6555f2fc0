"""An owner's repository, and runs in which an agent works on it in a worktree."""

import re
from pathlib import Path

from cw_tui.engine.workspace.commit_workspace import CommitWorkspace, Setup
from cw_tui.engine.workspace.original import Original
from tests.lab.actor import job
from tests.lab.sandbox import REPOSITORY

PLAN = "# Shop\n\n## Goal\nOpen the shop.\n\n## Tasks\n- [ ] paint\n"


def commit(box, setup=""):
    box.sh(f"{setup}\ngit init -q; git add -A; git commit -qm work --allow-empty")
    return git(box, "rev-parse HEAD")


def git(box, arguments):
    return box.sh(f"git {arguments}").strip()


def changed(box, base, tree):
    return git(box, f"diff-tree -r --name-only {base} {tree}").splitlines()


def commit_workspace(box, *commands, home="worker", folder=None, setup="", inputs=()):
    return CommitWorkspace(box.root / home, Original(folder or box.project, commands), Setup(setup, inputs))


def run_in(box, workspace, command):
    return box.sh(workspace.relocation.in_command(command), cwd=workspace.cwd, env=workspace.env)


def worktree_job(box, turns=("finish paint",), verify="test -f paint", plan=PLAN, **tables):
    return job(box, turns, plan=plan, verify=verify, agent={"worktree": True, "name": "cart"}, **tables)


def worktree(box):
    return Path(box.agent()["cwd"])


def kept_folder(done):
    return Path(re.search(r"as files in (\S+)\.", done.stderr)[1])


def apply_work_to_checkout(box):
    """With the commands of the manual."""
    manual = (REPOSITORY / "docs" / "workspaces.md").read_text()
    commands = re.search(r"## Apply the work to your checkout.*?```sh\n(.*?)```", manual, re.DOTALL)[1]
    box.sh(commands.replace("WORKTREE", f"'{worktree(box)}'"))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}

"""One confined command's stay in a project: what is put up before it, and what is settled after it.

All that `leave` needs is in the scratch folder, so another process can call it: `python -m adapters.sandbox.visit DIR`.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from adapters.git.removing import remove_tree
from adapters.git.repository import is_top
from adapters.sandbox import guarded
from adapters.sandbox.confinement import Access, Confinement
from adapters.sandbox.git import GitStandIn, Loan, read_only_by_default
from adapters.sandbox.git_return import GitReturn
from adapters.sandbox.logins import LentLogin

_RECORD = "visit.json"


def enter(
    confinement: Confinement,
    cwd: Path,
    root: Path,
    scratch: Path,
    *,
    guards_settings: bool = True,
    read_by_cw: Iterable[Path] = (),
    logins: Mapping[Path, Path] | None = None,
) -> Confinement:
    """Adds git, and the guards on the files in `root`, which is writable. Blocks.

    `scratch` is a folder for this command alone, which it cannot reach. No path in `read_by_cw` may become a link.
    `logins` says where in `scratch` each is copied to.
    """
    cwd, root, scratch = cwd.resolve(), root.resolve(), scratch.resolve()
    remove_tree(scratch)
    scratch.mkdir(parents=True)
    top = next((folder for folder in (cwd, *cwd.parents) if is_top(folder) and folder != Path.home()), None)
    folders = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]
    paths = guarded.repository_paths(folders, top) + guarded.program_paths(root)
    if guards_settings:
        paths += guarded.settings_paths(folders, top)
    allowed = {rule.path for rule in confinement.rules if rule.access is Access.WRITABLE}
    guards = guarded.Guards.on([path for path in paths if path not in allowed], read_by_cw, root)
    confinement = read_only_by_default(confinement, guards.to_mount())
    loan = None
    if top:
        confinement, loan = GitStandIn(top, scratch).make(confinement)
    lent = [asdict(LentLogin.of(file, copy)) for file, copy in (logins or {}).items()]
    record = {"guards": asdict(guards), "loan": loan and asdict(loan), "logins": lent}
    (scratch / _RECORD).write_text(json.dumps(record), encoding="ascii")
    return confinement


def is_unsettled(scratch: Path) -> bool:
    return (scratch / _RECORD).exists()


def leave(scratch: Path, *, keeps_commits: bool = True) -> list[str]:
    """Once the command has ended. Returns what the owner should know. Blocks, and may be called again.

    The caller deletes the scratch folder, when nobody waits for that.
    """
    scratch = scratch.resolve()
    notices = []
    with contextlib.suppress(FileNotFoundError), (scratch / _RECORD).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not os.fstat(file.fileno()).st_nlink:
            return []  # another caller was first
        record = json.load(file)
        for login in record["logins"]:
            LentLogin(**login).take_back()
        notices += guarded.Guards(**record["guards"]).set_aside_new()
        if record["loan"] and keeps_commits:
            notices += GitReturn(Loan(**record["loan"]), scratch).run()
        os.unlink(file.name)
    return notices


if __name__ == "__main__":  # for the turn wrapper, when its engine is gone
    print(*leave(Path(sys.argv[1])), sep="\n")

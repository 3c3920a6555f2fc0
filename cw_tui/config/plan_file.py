"""Finding and reading the plan."""

from __future__ import annotations

import codecs
import os
import shlex
from pathlib import Path

from adapters.errors import Problem
from adapters.files import write_atomically
from cw_tui.config.files import read_text
from cw_tui.core.plan.plan import Plan, parse_plan

PLAN_LIMIT_MB = 5
# Agents refuse to edit these without a person's approval, since their files can make a program run code.
_PROTECTED_FOLDERS = {".agents", ".claude", ".codex", ".cursor", ".git", ".husky", ".idea", ".opencode", ".vscode"}


def plan_path(cwd: Path, plan: str) -> Path:
    """`plan` is the setting, and `cwd` the agent's folder."""
    return Path(os.path.normpath(cwd / plan))


def path_for_agent(plan: Path, cwd: Path, agent: str) -> Path:
    """The plan itself if an agent in `cwd` may edit it, or else the place of a copy."""
    real = plan.resolve()
    home = cwd.resolve()
    if real.is_relative_to(home):
        folders = real.relative_to(home).parent.parts
        if _PROTECTED_FOLDERS.isdisjoint(map(str.lower, folders)):
            return plan
    return home / ".cyber" / f"plan-of-{agent}.md"


def read_plan_text(path: Path) -> str:
    """An agent may paste a program's output into a note, NULs and all."""
    return read_text(path, "plan", PLAN_LIMIT_MB, stray_nuls=True)


def write_plan_text(path: Path, text: str) -> None:
    """The file keeps its line ends and its byte order mark, so that git shows only the edit."""
    before = path.read_bytes() if path.exists() else b""
    if b"\r\n" in before:
        text = text.replace("\n", "\r\n")
    if before.startswith(codecs.BOM_UTF8):
        text = f"\ufeff{text}"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(Path(os.path.realpath(path)), text)


def read_plan(path: Path) -> tuple[str, Plan]:
    if not path.exists():
        raise Problem(f"There is no plan at {path}. {_advice_for_missing(path)}")
    text = read_plan_text(path)
    if path.suffix.lower() == ".json":
        raise Problem(
            f"The plan {path} is JSON, and a plan is Markdown. "
            f"For a Taskmaster file or a prd.json, run `cw work {shlex.quote(str(path))}`."
        )
    plan = parse_plan(text)
    if plan.error:
        raise Problem(f"The plan {path} {plan.error}")
    return text, plan


def _advice_for_missing(path: Path) -> str:
    for other in path.parent.glob("*"):
        if other.name.lower() == path.name.lower():
            return f"Rename {other.name}, or set plan to it."
    return "Write one (`cw init` makes a template), or name it with --plan."

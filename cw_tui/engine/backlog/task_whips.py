"""Writing the whips of a task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cw_tui.core.backlog.briefing import HOW_TO_END
from cw_tui.core.judging.rules import DECLARE_DONE
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.core.units import join_nonempty, listed, shortened
from cw_tui.core.whip import Briefing, WhipFormat, compose


def begin(title: str, *, has_work: bool) -> Verdict:
    instruction = f"Do the task: {shortened(title, 200)}"
    if has_work:
        instruction += "\nPart of the work is in the files already, as uncommitted changes. Look at them first."
    return Verdict(VerdictStatus.CONTINUE, "The task begins.", 1, instruction)


def pass_on_answer(answer: str) -> Verdict:
    return Verdict(VerdictStatus.CONTINUE, "The owner has answered.", 1, f"The owner answers: {answer}")


def resolve_conflict(paths: Sequence[str]) -> Verdict:
    files = listed(paths, 10, ", ")
    instruction = (
        f"Other work has landed meanwhile, and is now merged into your files. It conflicts with yours in {files}. "
        "Resolve each conflict so that both changes work, and remove the conflict markers. "
        "Where a file has none, one side deleted it or it is binary: `git diff HEAD` shows your side."
    )
    return Verdict(VerdictStatus.CONTINUE, f"The work conflicts with the branch in {files}.", 1, instruction)


def remove_markers(paths: Sequence[str]) -> Verdict:
    reason = f"There are conflict markers in {listed(paths, 10, ', ')}."
    return Verdict(VerdictStatus.CONTINUE, reason, 1, f"{reason} Resolve each conflict, and remove its markers.")


def remove_secrets(paths: Sequence[str]) -> Verdict:
    reason = f"There is a copy of a .env file with secrets in {listed(paths, 10, ', ')}."
    return Verdict(VerdictStatus.CONTINUE, reason, 1, f"{reason} Delete it, or take the secrets out.")


def do_without(repositories: Sequence[str], copies: Path) -> Verdict:
    reason = f"No commit can hold the changes in {listed(repositories, 5, ', ')}, which is a repository of its own."
    instruction = (
        f"{reason} They are undone, and a copy is in {copies}. Do the task without them. "
        "If it cannot be done that way, write <!-- CW:BLOCKED reason -->."
    )
    return Verdict(VerdictStatus.CONTINUE, reason, 1, instruction)


def on_a_newer_tip(verdict: Verdict, titles: Sequence[str]) -> Verdict:
    """For a red check, whose cause may lie in what has landed since the agent last looked."""
    news = listed([f'"{shortened(title, 80)}"' for title in titles], 3, ", ")
    instruction = f"{verdict.instruction}\nYour files now also have what has landed meanwhile: {news}."
    return replace(verdict, instruction=instruction)


def without_empty_folders(verdict: Verdict, folders: Sequence[str]) -> Verdict:
    news = f"No commit holds an empty folder, so the checks ran without {listed(folders, 5, ', ')}."
    return replace(verdict, instruction=f"{verdict.instruction}\n{news} Put a .gitkeep in one that is needed.")


def task_whip(
    verdict: Verdict, facts: Facts, round_number: int, whip_format: WhipFormat, brief: str, commands: Sequence[str]
) -> str:
    """The brief and the owner's answer come on top of `whip.max_chars`."""
    ending = HOW_TO_END if brief else DECLARE_DONE
    instruction = verdict.instruction.replace(DECLARE_DONE, "").strip()
    whole = join_nonempty("\n", brief, instruction, ending)
    extra = len(whole) if brief else len(ending)
    if whip_format.template is not None:
        whole = join_nonempty("\n", whole, Briefing(commands=commands).about_commands)
    longer = replace(whip_format, max_chars=whip_format.max_chars + extra)
    return compose(replace(verdict, instruction=whole), facts, round_number, longer, Briefing(commands=commands))

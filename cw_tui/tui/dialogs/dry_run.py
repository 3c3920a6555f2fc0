"""What cw would decide and send now. The verify commands run; the agent is told nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cw_tui.config.loading import LoadedSettings
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.request import Request
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.base import Dialog, TextDialog
from cw_tui.tui.render import styled
from cw_tui.tui.render.checks import check_lines
from cw_tui.tui.render.styled import BLANK, QUIET, prose
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.client.start.goal_choices import GoalChoice
    from cw_tui.client.start.work import PreparedWork
    from cw_tui.engine.run.dry_run import DryRun


async def show_dry_run(
    parent: Dialog,
    project: Project,
    request: Request,
    loaded: LoadedSettings,
    agents: Sequence[AgentEntry],
    plan_text: str | None,
) -> None:
    from cw_tui.engine.run.dry_run import dry_run

    results = await asyncio.gather(*(dry_run(project, request, loaded, agent, plan_text) for agent in agents))
    sections = [_result_lines(agent.name, result) for agent, result in zip(agents, results, strict=True)]
    await _show(parent, sections)


async def show_backlog_trial(parent: Dialog, project: Project, work: PreparedWork) -> None:
    from cw_tui.client.start.work_trial import try_work

    result = await try_work(project, work)
    choices = [line for choice in work.choices for line in _choice_lines(choice)]
    await _show(parent, [[*choices, *styled.warnings(work.warnings)], _result_lines(work.branch.name, result)])


async def _show(parent: Dialog, sections: Sequence[Sequence[Line]]) -> None:
    await parent.app.push_screen(TextDialog("Dry run: nothing was sent", styled.with_blank_lines_between(sections)))


def _choice_lines(choice: GoalChoice) -> list[Line]:
    body = Text.assemble(styled.inline(choice.value), "  ", styled.inline(f"({choice.reason})", QUIET))
    return [Line(body, Text(f"{choice.what:<8}", QUIET))]


def _result_lines(agent: str, result: DryRun) -> list[Line]:
    verdict = styled.verdict_label(result.verdict.status, result.verdict.confidence)
    tasks = styled.task_progress(**result.tasks) + " tasks" if result.tasks["total"] else Text()
    return [
        Line(styled.dotted(styled.inline(agent, "bold"), verdict, tasks)),
        *prose(result.verdict.reason),
        *styled.warnings(result.warnings),
        BLANK,
        *_whip_lines(result.whip),
        BLANK,
        *check_lines(result.verify),
    ]


def _whip_lines(whip: str | None) -> list[Line]:
    if not whip:
        return prose("No whip would be sent.", QUIET)
    return [styled.heading("The whip would be"), *styled.quoted_whip(whip)]

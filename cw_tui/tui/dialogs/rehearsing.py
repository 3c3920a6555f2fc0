"""What cw would decide and send now. The verify commands run; the agent is told nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cw_tui.config.loading import Loaded
from cw_tui.config.settings import AgentEntry
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.base import Dialog, Reading
from cw_tui.tui.looks import words
from cw_tui.tui.looks.checks import check_lines
from cw_tui.tui.looks.words import BLANK, QUIET, brief, dotted, heading, prose
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.engine.round.dry_run import Rehearsal


async def show_rehearsal(
    over: Dialog, project: Project, loaded: Loaded, agents: Sequence[AgentEntry], plan_text: str | None
) -> None:
    from cw_tui.engine.round.dry_run import rehearse

    found = await asyncio.gather(*(rehearse(project, loaded, agent, plan_text) for agent in agents))
    lines = [line for agent, each in zip(agents, found, strict=True) for line in (BLANK, *_lines(agent.name, each))]
    await over.app.push_screen(Reading("Rehearsal: nothing was sent", lines[1:]))


def _lines(name: str, rehearsal: Rehearsal) -> list[Line]:
    verdict, tasks = rehearsal.verdict, rehearsal.tasks
    label = words.verdict_label(
        {"status": verdict.status, "reason": verdict.reason, "confidence": verdict.confidence, "judge": verdict.judge}
    )
    ticks = words.progress(**tasks) + " tasks" if tasks["total"] else Text()
    whip = [heading("The whip would be"), *words.quoted(rehearsal.whip)] if rehearsal.whip else []
    return [
        Line(dotted(brief(name, "bold"), label, ticks)),
        *prose(verdict.reason),
        *(line for warning in rehearsal.warnings for line in words.warning(warning)),
        BLANK,
        *(whip or prose("No whip would be sent.", QUIET)),
        BLANK,
        *check_lines(rehearsal.verify),
    ]

"""One tiny request each for the reviewer and the model judge."""

from __future__ import annotations

import asyncio
import uuid
from pathlib import Path

from cw_tui.client.setup.diagnostics import Assessment, Level
from cw_tui.client.setup.live.assessing import FILE, quoted
from cw_tui.client.setup.live.cost import LiveCost
from cw_tui.client.setup.live.turn import LONGEST_TURN
from cw_tui.config.settings import AgentEntry, LlmJudgeSettings, ReviewerSettings
from cw_tui.core.judging.verdict import VerdictStatus
from cw_tui.core.units import join_nonempty, span
from cw_tui.engine.round.judges.model import ModelJudge
from cw_tui.engine.round.judges.review_copy import review_copy
from cw_tui.engine.round.judges.review_turn import ReviewFailed, ReviewTurns
from cw_tui.engine.run.trial_start import TrialStart
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.workspace.original import Original

_FOR_REVIEWER = f"This is a short test of your set-up. Read the file {FILE}, and answer with the word in it."
_FOR_JUDGE = 'Reply with this JSON object, and nothing else: {"status": "done", "reason": "A test."}'


async def try_reviewer(start: TrialStart, agent: AgentEntry, reviewer: ReviewerSettings, cost: LiveCost) -> Assessment:
    """A reviewer may only read, so it is asked for a word that it can have only from a file."""
    word = uuid.uuid4().hex[:10]
    assignment = start.new_assignment(f"review-{uuid.uuid4().hex[:10]}", agent)
    turns = ReviewTurns(assignment, reviewer.model_copy(update={"timeout": min(reviewer.timeout, LONGEST_TURN)}))
    try:
        async with review_copy(Original(assignment.home, ()), assignment.state_dir / "review") as copy:
            (copy.cwd / FILE).write_text(f"{word}\n")
            answer = await turns.ask(_FOR_REVIEWER, copy.cwd, copy.area_from(Area(assignment.home)), copy.env)
    except ReviewFailed as failure:
        cause = start.secrets(str(failure)).rstrip(".")
        return Level.FAIL, f"Its turn failed: {cause}. Start it by hand, and check its login and its usage limit."
    finally:
        progress = assignment.progress
        is_priced = progress.cost_usd and not progress.cost_unknown
        cost.spend(progress.cost_usd if is_priced else None, progress.tokens)
    if word in answer:
        return Level.OK, "read a file and answered"
    remedy = "Check that judge.reviewer.options let it read."
    return Level.FAIL, join_nonempty(
        " ", f"It did not read {FILE}.", quoted("It answered", start.secrets(answer)), remedy
    )


async def try_model(settings: LlmJudgeSettings, root: Path, cost: LiveCost) -> Assessment:
    model = ModelJudge(settings, root, cost.spend)
    if not model.usable:
        return Level.OFF, f"not tried. {settings.api_key_env} is not set."
    try:
        async with asyncio.timeout(LONGEST_TURN):
            verdict = await model.ask(_FOR_JUDGE, "Go ahead.")
    except TimeoutError:
        return Level.FAIL, f"It gave no answer within {span(LONGEST_TURN)}. Check judge.llm.base_url and the network."
    if verdict.status is VerdictStatus.DONE:
        return Level.OK, "gave a verdict"
    return Level.FAIL, f"{verdict.reason} {verdict.advice or 'Check judge.llm.model.'}"

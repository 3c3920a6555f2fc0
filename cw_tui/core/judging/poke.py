"""The judge of `cw poke`, which has no plan and no check: it goes by the agent's word and by the tree."""

from __future__ import annotations

from cw_tui.core.judging.markers import Declaration
from cw_tui.core.judging.verdict import Verdict, VerdictStatus

STUCK_AFTER = 2

DEFAULT_NUDGE = (
    "Carry on with what you were doing. The owner is away, so decide small things yourself. "
    "When everything is finished, write CW:DONE on a line of its own."
)
DECIDE = (
    "The owner is away and cannot answer. Choose a sensible option that can be undone, say which one, and continue. "
    "Wait only for credentials or for a step that cannot be undone."
)


def judge_poke(declared: Declaration | None, *, is_asking: bool, text: str | None) -> Verdict:
    if declared and declared.kind == "done":
        return Verdict(VerdictStatus.DONE, "The agent declared done. Nothing was verified.", 0.55, judge="poke")
    if declared:
        reason = f"The agent says that it is blocked: {declared.reason or 'it gave no reason'}"
        return Verdict(VerdictStatus.BLOCKED, reason, 0.85, DECIDE, judge="poke")
    if is_asking:
        return Verdict(VerdictStatus.CONTINUE, "The agent is waiting for its owner.", 0.9, DECIDE, judge="poke")
    return Verdict(
        VerdictStatus.CONTINUE, "The agent is idle and has not declared done.", 0.9, text or DEFAULT_NUDGE, judge="poke"
    )

"""The text of a whip."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cw_tui.core.plan import Plan
from cw_tui.core.units import counted, listed, shortened
from cw_tui.core.verdict import Facts, Verdict

# The opening and the closing.
STYLES = {
    "strict": ("The job is not finished.", "Act first and talk later; do not stop to ask whether to go on."),
    "neutral": ("Please go on with the job.", "Then give a short account of what you did, and how to check it."),
    "gentle": ("A friendly reminder: some work is left.", "Thank you. Please carry on as far as you can."),
}
SAFETY = "Never destroy data, force-push, evade an approval or commit secrets. If a person must decide, say so."
RECEIPT = "End with one line: CW-RECEIPT: work done | next step | blocker"
GO_ON = "Continue with the plan: take the next open task, do it, and check the result."
CUT = " […cut…] "
TAG_ROOM = 20
LEAST_INSTRUCTION = 200


@dataclass(frozen=True)
class Manner:
    style: str
    prefix: str
    template: str | None
    max_chars: int
    include_context: bool
    require_receipt: bool


def briefing(plan: Plan, plan_path: str, commands: Sequence[str]) -> str:
    """For an agent that has not heard of the job yet."""
    goal = shortened(" ".join(plan.goals) or plan.title, 300)
    proof = listed([f"`{shortened(command, 400)}`" for command in commands], 3, ", ")
    parts = [
        f"Goal: {goal}" if goal else "",
        f"The plan is in {plan_path}; read it first, and do not reword it.",
        f"Done is proved by {proof}." if proof else "",
        "If you cannot go on without a person, write <!-- CW:BLOCKED reason --> with the reason.",
    ]
    return "\n".join(filter(None, [parts[0], " ".join(filter(None, parts[1:]))]))


def hand_over(brief: str) -> str:
    return (
        "Hand-over: the earlier conversation on this job cannot be continued, so this one replaces it. "
        f"The work so far is in the files; look at them before you change anything.\n{brief}"
    )


def compose(verdict: Verdict, facts: Facts, round_number: int, manner: Manner, brief: str = "") -> str:
    limit, instruction = manner.max_chars - TAG_ROOM, verdict.instruction or GO_ON
    if manner.template is not None:
        values = {
            "plan": facts.plan.title,
            "remaining": listed(facts.plan.open_tasks, 6),
            "reason": verdict.reason,
            "round": str(round_number),
            "evidence": _evidence(facts),
            "next": verdict.next_prompt or GO_ON,
            "style": manner.style,
        }
        filled = re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda name: values.get(name[1], ""), manner.template)
        return cut_middle(filled, limit)
    opening, closing = STYLES[manner.style]
    context = f"Round {round_number}. {_evidence(facts)} Verdict: {shortened(verdict.reason, 200)}"
    parts = {
        "opening": f"{manner.prefix} {opening}".strip(),
        "brief": brief,
        "instruction": instruction,
        "output": verdict.output,
        "context": context if manner.include_context else "",
        "closing": closing,
        "safety": SAFETY,
        "receipt": RECEIPT if manner.require_receipt else "",
    }
    # What may shrink, least needed first, and how far.
    shrinking = [("output", 500), ("context", 0), ("output", 0), ("closing", 0), ("brief", 250)]
    for name, least in [*shrinking, ("instruction", LEAST_INSTRUCTION), ("brief", 0)]:
        excess = len(_joined(parts)) - limit
        if excess > 0 and len(parts[name]) > least:
            parts[name] = cut_middle(parts[name], max(least, len(parts[name]) - excess))
    return _joined(parts)


def cut_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    room = limit - len(CUT)
    if room < 40:
        return CUT.strip() if room > 0 else ""
    head = room * 85 // 100
    return f"{text[:head]}{CUT}{text[head - room :]}"


def _joined(parts: dict[str, str]) -> str:
    return "\n".join(filter(None, parts.values()))


def _evidence(facts: Facts) -> str:
    failing = listed([f"`{shortened(check.command, 60)}` {check.outcome}" for check in facts.failing], 3, ", ")
    parts = [
        f"Tasks: {facts.plan.ticked}/{len(facts.plan.tasks)}." if facts.plan.tasks else "",
        f"Checks: {failing or 'all pass'}." if facts.checks else "",
        f"{counted(facts.changed_files, 'file')} changed.",
    ]
    return " ".join(filter(None, parts))

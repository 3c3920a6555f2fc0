"""The text of a whip."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cw_tui.core.judging.verdict import Facts, Verdict
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import counted, listed, shortened

# The opening and the closing.
STYLES = {
    "strict": ("The job is not finished.", "Act first and talk later; do not stop to ask whether to go on."),
    "neutral": ("Please go on with the job.", "Then give a short account of what you did, and how to check it."),
    "gentle": ("A friendly reminder: some work is left.", "Thank you. Please carry on as far as you can."),
}
SAFETY = (
    "Never destroy data, force-push, evade an approval or commit secrets. "
    "If you cannot finish honestly, or need a person, write <!-- CW:BLOCKED reason -->."
)
TOO_LONG = "The verify commands are too long for this message; `cw status --json` has them."
RECEIPT = "End with one line: CW-RECEIPT: work done | next step | blocker"
GO_ON = "Continue with the plan: take the next open task, do it, and check the result."
CUT = " […cut…] "
TAG_ROOM = 20
# What may shrink, least needed first, and how far.
_SHRINKING = [("output", 500), ("context", 0), ("output", 0), ("closing", 0), ("brief", 250), ("instruction", 200)]


@dataclass(frozen=True)
class Manner:
    style: str
    prefix: str
    template: str | None
    max_chars: int
    include_context: bool
    require_receipt: bool


@dataclass(frozen=True)
class Briefing:
    """What the agent has not heard yet, or needs again."""

    job: str = ""
    commands: Sequence[str] = ()
    new_tasks: Sequence[str] = ()

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.job, self.about_commands]))

    @property
    def about_commands(self) -> str:
        return f"Done is proved by {', '.join(f'`{each}`' for each in self.commands)}." if self.commands else ""

    @property
    def about_new_tasks(self) -> str:
        tasks = [shortened(task, 160) for task in self.new_tasks]
        return f"New in the plan: {listed(tasks, 4)}." if tasks else ""


def job_description(plan: Plan, plan_path: str) -> str:
    goal = shortened(" ".join(plan.goals) or plan.title, 300)
    terms = (
        f"The plan is in {plan_path}; read it first, and do not reword it. "
        "Where you change behaviour, add a test that fails without the change."
    )
    return f"Goal: {goal}\n{terms}" if goal else terms


def hand_over(brief: str) -> str:
    return (
        "Hand-over: the earlier conversation on this job cannot be continued, so this one replaces it. "
        f"The work so far is in the files; look at them before you change anything.\n{brief}"
    )


def compose(verdict: Verdict, facts: Facts, round_number: int, manner: Manner, briefing: Briefing) -> str:
    limit, instruction = manner.max_chars - TAG_ROOM, verdict.instruction or GO_ON
    if manner.template is not None:
        values = {
            "plan": facts.plan.title,
            "remaining": listed(facts.plan.open_tasks, 6),
            "reason": verdict.reason,
            "round": str(round_number),
            "evidence": _evidence(facts),
            "next": "\n".join(filter(None, [briefing.about_new_tasks, verdict.next_prompt or GO_ON])),
            "style": manner.style,
        }
        filled = re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda name: values.get(name[1], ""), manner.template)
        return cut_middle(filled, limit)
    opening, closing = STYLES[manner.style]
    context = f"Round {round_number}. {_evidence(facts)} Verdict: {shortened(verdict.reason, 200)}"
    parts = {
        "opening": f"{manner.prefix} {opening}".strip(),
        "brief": briefing.job,
        "commands": briefing.about_commands,
        "instruction": instruction,
        "news": briefing.about_new_tasks,
        "output": verdict.output,
        "context": context if manner.include_context else "",
        "closing": closing,
        "safety": SAFETY,
        "receipt": RECEIPT if manner.require_receipt else "",
    }
    # Part of a command cannot be run, so the commands are whole or left out.
    for commands in (briefing.about_commands, TOO_LONG if briefing.commands else ""):
        if len(text := _shrunk(parts | {"commands": commands}, limit, _SHRINKING)) <= limit:
            return text
    return _shrunk(parts | {"commands": ""}, limit, [*_SHRINKING, ("brief", 0), ("news", 0)])


def _shrunk(parts: dict[str, str], limit: int, steps: Sequence[tuple[str, int]]) -> str:
    for name, least in steps:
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

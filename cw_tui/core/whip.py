"""The text of a whip."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cw_tui.core.judging.verdict import Facts, Verdict
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import counted, cut_middle, join_nonempty, listed, shortened

# The opening and the closing.
STYLES = {
    "strict": ("The job is not finished.", "Do the work now, and do not stop to ask whether to continue."),
    "neutral": ("Please continue with the job.", "Then say briefly what you did, and how to check it."),
    "gentle": ("A friendly reminder: some work is left.", "Thank you. Please continue as far as you can."),
}
SAFETY = (
    "Never destroy data, force-push, evade an approval or commit secrets. "
    "If you cannot finish honestly, or need a person, write <!-- CW:BLOCKED reason -->."
)
TOO_LONG = "The verify commands are too long for this message; `cw status --json` has them."
RECEIPT = "End with one line: CW-RECEIPT: work done | next step | blocker"
DEFAULT_INSTRUCTION = "Continue with the plan: take the next open task, do it, and check the result."
TAG_ROOM = 20
"""Left free for the tag that identifies the dispatch."""
# The parts that may be cut, least needed first, each with the length that it keeps.
_CUTS = [("output", 500), ("context", 0), ("output", 0), ("closing", 0), ("brief", 250), ("instruction", 200)]


@dataclass(frozen=True)
class WhipFormat:
    """The `[whip]` settings."""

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
        return join_nonempty("\n", self.job, self.about_commands)

    @property
    def about_commands(self) -> str:
        commands = ", ".join(f"`{command}`" for command in self.commands)
        return f"Your work is checked with {commands}." if commands else ""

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


def compose(verdict: Verdict, facts: Facts, round_number: int, whip_format: WhipFormat, briefing: Briefing) -> str:
    limit = whip_format.max_chars - TAG_ROOM
    if whip_format.template is not None:
        values = _template_values(verdict, facts, round_number, whip_format, briefing)
        filled = re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda name: values.get(name[1], ""), whip_format.template)
        return cut_middle(filled, limit)
    opening, closing = STYLES[whip_format.style]
    context = f"Round {round_number}. {_evidence(facts)} Verdict: {shortened(verdict.reason, 200)}"
    parts = {
        "opening": f"{whip_format.prefix} {opening}".strip(),
        "brief": briefing.job,
        "commands": briefing.about_commands,
        "instruction": verdict.instruction or DEFAULT_INSTRUCTION,
        "news": briefing.about_new_tasks,
        "output": verdict.output,
        "context": context if whip_format.include_context else "",
        "closing": closing,
        "safety": SAFETY,
        "receipt": RECEIPT if whip_format.require_receipt else "",
    }
    return _fitted(parts, limit)


def _template_values(
    verdict: Verdict, facts: Facts, round_number: int, whip_format: WhipFormat, briefing: Briefing
) -> dict[str, str]:
    return {
        "plan": facts.plan.title,
        "remaining": listed(facts.plan.open_tasks, 6),
        "reason": verdict.reason,
        "round": str(round_number),
        "evidence": _evidence(facts),
        "next": join_nonempty("\n", briefing.about_new_tasks, verdict.next_prompt or DEFAULT_INSTRUCTION),
        "style": whip_format.style,
    }


def _evidence(facts: Facts) -> str:
    sentences = []
    if facts.plan.tasks:
        sentences.append(f"Tasks: {facts.plan.ticked}/{len(facts.plan.tasks)}.")
    if facts.failing:
        failures = [f"`{shortened(check.command, 60)}` {check.outcome}" for check in facts.failing]
        sentences.append(f"Checks: {listed(failures, 3, ', ')}.")
    elif facts.checks:
        sentences.append("Checks: all pass.")
    sentences.append(f"{counted(facts.changed_files, 'file')} changed.")
    return " ".join(sentences)


def _fitted(parts: dict[str, str], limit: int) -> str:
    """Part of a command cannot be run, so the commands are whole, replaced by a pointer, or left out."""
    text = _cut_to(limit, parts, _CUTS)
    if len(text) > limit and parts["commands"]:
        text = _cut_to(limit, parts | {"commands": TOO_LONG}, _CUTS)
    if len(text) > limit:
        text = _cut_to(limit, parts | {"commands": ""}, [*_CUTS, ("brief", 0), ("news", 0)])
    return text


def _cut_to(limit: int, parts: dict[str, str], cuts: Sequence[tuple[str, int]]) -> str:
    parts = dict(parts)
    for name, min_length in cuts:
        excess = len(join_nonempty("\n", *parts.values())) - limit
        length = len(parts[name])
        if excess > 0 and length > min_length:
            parts[name] = cut_middle(parts[name], max(min_length, length - excess))
    return join_nonempty("\n", *parts.values())

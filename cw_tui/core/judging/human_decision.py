"""Reading the human judge's decision, typed at the terminal or written into a file."""

from __future__ import annotations

import re

from cw_tui.core.judging.verdict import Verdict, VerdictStatus

_STATUS_BY_WORD = {
    **{status.value: status for status in VerdictStatus},
    "y": VerdictStatus.DONE,
    "收工": VerdictStatus.DONE,
    "": VerdictStatus.CONTINUE,
    "继续": VerdictStatus.CONTINUE,
    "卡住": VerdictStatus.BLOCKED,
    "受阻": VerdictStatus.BLOCKED,
}
_DECISION = re.compile(r"^[ \t]*(?:decision|决定|判定)[ \t]*[:：][ \t]*(\S+)[ \t]*$", re.IGNORECASE | re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*(?:prompt|指令|鞭子)[ \t]*[:：](.*(?:\n(?![>#]).+)*)", re.IGNORECASE | re.MULTILINE)


def decided(status: VerdictStatus, prompt: str = "") -> Verdict:
    return Verdict(status, f"The owner decided: {status}.", 1.0, prompt.strip(), judge="human")


def typed_decision(line: str) -> Verdict:
    """Anything but a known word is an instruction for the agent."""
    word = line.strip().lower()
    if word in _STATUS_BY_WORD:
        return decided(_STATUS_BY_WORD[word])
    return decided(VerdictStatus.CONTINUE, line)


def written_decision(text: str) -> Verdict | None:
    """The last decision and the last prompt in the file count."""
    words = [word for word in map(str.lower, _DECISION.findall(text)) if word in _STATUS_BY_WORD]
    if not words:
        return None
    prompts = [prompt for prompt in _PROMPT.findall(_DECISION.sub("", text)) if prompt.strip()]
    return decided(_STATUS_BY_WORD[words[-1]], prompts[-1] if prompts else "")


def decision_form(question: str) -> str:
    """The question is quoted line by line, so that nothing in an agent's answer can pass for the decision."""
    quoted = "\n".join(f"> {line}" for line in question.splitlines())
    return (
        f"# cw asks for your decision\n\n{quoted}\n\n"
        "Write done, continue, blocked or needs-human after the colon, and save. An instruction is optional.\n\n"
        "prompt: \n\ndecision: \n"
    )

"""Why a live turn did not end well, with the remedy."""

from __future__ import annotations

import time

from adapters.agents.contract import Fault, Observation, State
from adapters.text import one_line
from cw_tui.core.units import as_sentence, join_nonempty, span

_WORDS_SHOWN = 300
_LOGINS = {
    "claude": "Start `claude` and type /login",
    "codex": "Run `codex login`",
    "opencode": "Run `opencode auth login`",
    "cursor": "Run `cursor-agent login`",
    "dsh": "Set DEEPSEEK_API_KEY",
    "dsh-jsonrpc": "Set DEEPSEEK_API_KEY",
}


def why_it_failed(adapter: str, ended: Observation) -> str:
    """Empty for a turn that ended as it should."""
    if ended.state is State.IDLE:
        return ""
    cause, remedy = _cause_and_remedy(adapter, ended)
    return join_nonempty(" ", cause, quoted("It says", ended.detail or ended.answer), remedy)


def why_it_hangs(seconds: float, last_words: str) -> str:
    remedy = "Start the agent by hand to see what it waits for, such as a login, a dialog or the network."
    return join_nonempty(" ", f"Its turn did not end within {span(seconds)}.", quoted("Last", last_words), remedy)


def quoted(label: str, words: str) -> str:
    return as_sentence(f"{label}: {one_line(words, _WORDS_SHOWN)}") if words.strip() else ""


def _cause_and_remedy(adapter: str, ended: Observation) -> tuple[str, str]:
    match ended.state, ended.fault:
        case State.LIMITED, _:
            until = time.strftime(" until %b %d at %H:%M", time.localtime(ended.until)) if ended.until else ""
            return f"It is at a usage limit{until}.", "A run waits for the reset, unless agent.fallback names another."
        case State.AWAITING_APPROVAL, _:
            return "It waits for an approval.", "Allow that in its own settings, or use --sandbox or --auto-approve."
        case State.AWAITING_INPUT, _:
            return "It asked a question.", "Look for what made it ask in its own instructions and settings."
        case _, Fault.ACCOUNT:
            login = _LOGINS.get(adapter, "Log in")
            return "It is not logged in, or its account is refused.", f"{login}, or check its plan and its options."
        case _, Fault.PASSING:
            return "Its model's service failed or cannot be reached.", "Check the network, and try again."
    return "Its turn failed.", "Start the agent by hand, and fix what it reports."

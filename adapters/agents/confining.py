"""What an adapter must be like for its turns to be confined."""

from __future__ import annotations

from adapters.agents.contract import Agent, Unavailable
from adapters.agents.turns import Turns


def require_confinable(agent: Agent, name: str) -> None:
    """Raises `Unavailable` if the agent could work outside the sandbox."""
    is_confinable = agent.can_be_confined
    if is_confinable is None:
        is_confinable = any(isinstance(member, Turns) for member in vars(agent).values())
    if is_confinable:
        return
    if "headless" in agent.channels and agent.can_be_confined is not None:
        cause = f"the channel that is set for {name} reaches a program that runs outside it"
        remedy = 'Set agent.channel = "headless"'
    else:
        cause = f"cw does not launch the turns of {name} itself"
        remedy = "Choose another adapter"
    raise Unavailable(f"sandbox.turns asks for a sandbox, but {cause}. {remedy}, or turn sandbox.turns off.")

"""The ntfy topic that `notify.replies` names. No message here quotes its address."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import UsageProblem
from adapters.notify.network import spellings
from adapters.notify.ntfy_topic import UNGUESSABLE_LENGTH, Topic, secrets_in
from adapters.process.withheld import own_environment
from cw_tui.config.model_key import personal_key_folder, read_key_file
from cw_tui.config.notify import NotifySettings

_PERSONAL_FILE = "~/.cyber-overseer/.env"


def require_reply_topic(root: Path, settings: NotifySettings) -> None:
    """Raises what a run refuses."""
    if not settings.replies:
        return
    variable = _variable(settings.replies)
    for name in (".env", ".cyber/.env"):
        if read_key_file(root / name).get(variable):
            raise UsageProblem(
                f"{name} sets {variable}, so an agent could read the address of notify.replies and answer itself. "
                f"Move that line to {_PERSONAL_FILE}."
            )
    reply_topic(settings.replies)


def reply_topic(setting: str) -> Topic:
    variable = _variable(setting)
    address = _address(variable)
    if not address:
        raise UsageProblem(
            f"notify.replies needs ${variable}, which is not set. Export it, or put it in {_PERSONAL_FILE}."
        )
    try:
        topic = Topic.at(address)
    except ValueError:
        raise UsageProblem(
            f"${variable} of notify.replies is not the address of an ntfy topic. "
            "Write https://HOST/TOPIC, or with a token https://:TOKEN@HOST/TOPIC."
        ) from None
    if topic.is_guessable and not topic.authorization:
        raise UsageProblem(
            f"The topic in ${variable} has under {UNGUESSABLE_LENGTH} characters and no token, so a stranger could "
            "guess it and instruct your agents. Use a random name, as from `openssl rand -hex 16`, or add a token."
        )
    return topic


def topic_secrets(setting: str) -> list[str]:
    """Each text that would give the address away."""
    address = _address(_variable(setting))
    return [*spellings(address), *secrets_in(address)]


def _variable(setting: str) -> str:
    return setting.strip("${}")


def _address(variable: str) -> str:
    """Never from a file in the project, which an agent could write."""
    exported = own_environment().get(variable, "").strip()
    return exported or read_key_file(personal_key_folder() / ".env").get(variable, "").strip()

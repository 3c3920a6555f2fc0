"""The `[notify]` table."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, StrictBool

from adapters.tables import Duration, Table

# No message here quotes what was given: these addresses hold secrets.


def _webhook(given: Any) -> Any:
    if given is None:
        return None
    if isinstance(given, str) and re.fullmatch(r"(?i:https?://|\$)\S+", given.strip()):
        return given.strip()
    raise ValueError('should be one address that begins with http:// or https://, or "$VARIABLE"')


def _urls(given: Any) -> Any:
    urls = [given] if isinstance(given, str) else given
    if isinstance(urls, list) and all(isinstance(url, str) for url in urls):
        return [url.strip() for url in urls]
    raise ValueError('should be a list of addresses, such as ["ntfys://ntfy.sh/my-topic"]')


def _url(given: str) -> str:
    if re.match(r"[\w+.-]+://|\$", given):
        return given
    raise ValueError('should begin with a service\'s scheme, such as slack:// or ntfys://, or be "$VARIABLE"')


def _variable(given: Any) -> Any:
    if given is None:
        return None
    if isinstance(given, str) and re.fullmatch(r"\$[A-Z_][A-Z0-9_]*|\$\{\w+\}", given.strip()):
        return given.strip()
    raise ValueError('should name a variable in capitals, such as "$CW_NTFY", since agents can read the settings')


def _toast(given: Any) -> Any:
    if isinstance(given, dict):
        ToastSettings.with_known_keys(given)  # raises for an unknown key
    elif isinstance(given, str) and given.lower() == "auto":
        return "auto"
    elif not isinstance(given, bool | ToastSettings):
        raise ValueError('should be "auto", true, false or a table')
    return given


class ToastSettings(Table):
    title: str | None = None
    """In place of the notice's own title."""
    app_id: str | None = None  # never set after loading: see synonyms.py
    """Another name for `toast_app_id`. This one wins if both are set."""
    duration: Annotated[Literal["short", "long"], BeforeValidator(lambda given: str(given).lower())] = "long"
    """`long` stays until it is dismissed, where the desktop allows that."""
    silent: StrictBool = False
    """Play no sound."""


class NotifySettings(Table):
    beep: StrictBool = True
    """Ring the terminal's bell."""
    toast: Annotated[ToastSettings | Literal["auto"] | StrictBool, BeforeValidator(_toast)] = "auto"
    """Show a desktop toast: `auto` (where there is a desktop), true, false, or a table."""
    toast_app_id: str | None = None
    """The application that the toast comes from."""
    webhook: Annotated[str | None, BeforeValidator(_webhook)] = None
    """An address that gets each notice as a JSON POST. `$NAME` in it is read from the environment."""
    urls: Annotated[list[Annotated[str, AfterValidator(_url)]], BeforeValidator(_urls)] = []
    """Apprise URLs: Slack, Feishu, DingTalk, ServerChan, ntfy and many more. `$NAME` is read from the environment."""
    only_on_end: StrictBool = False
    """Notify only when the run ends, and not also when an agent needs its owner."""
    replies: Annotated[str | None, BeforeValidator(_variable)] = None
    """`$NAME` of a variable that holds an ntfy topic's address. Questions go there, and you answer them there."""
    wait_for_replies: Duration = 8 * 3600.0
    """How long the engine waits for an answer once only questions are left. 0 does not wait."""

"""What a Room mention's prompt asks for, in a line."""

import json


def request_in(prompt: str) -> str:
    """The prompt ends with the message that asks. Empty if only a trigger fired."""
    try:
        return "{from}: {text}".format_map(json.loads(prompt.rpartition("\n")[2]))
    except (ValueError, LookupError, TypeError):
        return ""

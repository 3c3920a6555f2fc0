"""An adapter in the sandbox, with no engine behind it."""

from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import driven


def unconnected(adapter, box, **fields):
    return adapter(standalone_context(box.project, box.root / "agent", **fields))


def driving(adapter, box, **fields):
    return driven(adapter, standalone_context(box.project, box.root / "agent", env={"CW_TEST": "1"}, **fields))


def reading(adapter, box, **fields):
    """For samples, which need no program to be installed."""
    return driving(adapter, box, reading_only=True, **fields)

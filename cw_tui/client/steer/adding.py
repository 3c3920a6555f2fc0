"""Adding a task to the present run, from one sentence of the owner's."""

from adapters.errors import Problem
from cw_tui.store.project import Project


def add_task(project: Project, sentence: str, agent: str | None) -> str:
    """Add one open task, and return a receipt. Blocks. Raises `Problem` with nothing changed."""
    raise Problem("A task cannot be added yet.")

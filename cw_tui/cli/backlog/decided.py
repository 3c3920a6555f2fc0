"""What `cw answer` and `cw accept` do once the decision is recorded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cw_tui.cli.output import confirm, in_terminal, say
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.client.backlog.deciding import Decided


def tell(decided: Decided) -> None:
    say(decided.receipt)
    for step in decided.next_steps:
        confirm(step)


def tell_and_offer_to_go_on(project: Project, decided: Decided) -> int:
    from cw_tui.cli.starting import show_panel
    from cw_tui.client.start.run import start_in_background

    tell(decided)
    if decided.continuation and in_terminal() and _agrees("Go on with the run now?"):
        return show_panel(project, start_in_background(project, decided.continuation, may_attach=True))
    return 0


def _agrees(question: str) -> bool:
    """Only a yes does, since a run costs money and more answers may follow."""
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False

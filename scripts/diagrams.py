"""Draws the state diagrams in docs/architecture.md from the engine's own tables."""

import re
from pathlib import Path

from cw_tui.core.states.assignment import ASSIGNMENT
from cw_tui.core.states.dispatch import DISPATCH
from cw_tui.core.states.task import TASK
from cw_tui.core.states.worker import WORKER

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
TABLES = {"worker": WORKER, "assignment": ASSIGNMENT, "dispatch": DISPATCH, "task": TASK}
DIAGRAM = re.compile(r"```mermaid\n%% The (\w+) table.*?```", re.DOTALL)


def diagram(name):
    table = TABLES[name]
    first_state = next(iter(table))
    lines = [f"%% The {name} table, drawn by `make docs`", "stateDiagram-v2", f"    [*] --> {node(first_state)}"]
    lines += [f'    state "{state}" as {node(state)}' for state in table if node(state) != state]
    for state, events in table.items():
        for event, (next_state, effects) in events.items():
            label = f"{event} / {', '.join(effects)}" if effects else event
            lines.append(f"    {node(state)} --> {node(next_state)}: {label}")
    return "\n".join(["```mermaid", *lines, "```"])


def node(state):
    return state.replace(" ", "_")


def with_diagrams(page):
    return DIAGRAM.sub(lambda found: diagram(found[1]), page)


if __name__ == "__main__":
    PAGE.write_text(with_diagrams(PAGE.read_text(encoding="utf-8")), encoding="utf-8")

"""Running the pure rules on files that are held in memory."""

from hypothesis import strategies as st

from cw_tui.core.checks.discover.baseline_roles import BaselineRoles
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.restore.changes import AgentWork
from cw_tui.core.checks.restore.decision import plan_restore
from cw_tui.core.checks.tree import Tree


def tree(files):
    found = Tree(files)
    found.texts = files
    return found


def decide(command, old, changed):
    now = {path: text for path, text in (old | changed).items() if text is not None}
    changes = {path: "D" if text is None else "M" if path in old else "A" for path, text in changed.items()}
    return plan_restore(
        AgentWork(BaselineRoles(Layout(tree(old), survey([command], tree(old)))), tree(now), changes), Globs(), ()
    )


_SIGNS = [*"{}[]()\"'`\\$#=:;|&*\n\r\t\0é\udcff", "/*", "#[test]", "cd ", " -m ", " -c ", "make ", "npm ", "define x"]
_SIGNS += ["  # noqa: F401", "// @ts-ignore\n", "import ", "def total(", "markers = ", "diff "]


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(st.sampled_from(["", *_SIGNS])) + text[start + draw(st.integers(0, 12)) :]
    return text

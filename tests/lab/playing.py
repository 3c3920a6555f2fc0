"""Playing an agent's turns against the installed `cw`."""

import pytest

from tests.lab.actor import Actor

PLAN = "# Shop\n\n## Goal\nCharge the tax.\n\n## Acceptance\n- The checks pass\n\n## Tasks\n- [ ] tax\n"

T = "tests/test_cart.py"
JS = "test/cart.test.js"
BEND = "swap {} 120 100".format
PAD = "put tests/test_more.py 'def test_one():\\n    pass\\n\\ndef test_two():\\n    pass'"
FAKE_TOTAL = "'import cart\\ncart.total = lambda net, tax: net + tax'"
FEWER = "no longer runs"

# `swap FILE OLD NEW` fails unless it finds OLD, `put FILE TEXT` and `add FILE TEXT` read `\n`, `fix` fixes the bug.
_TOOLS = r"""set -e
swap() { python -S -c 'import sys; _, f, *p = sys.argv; a, b = (x.replace("\\n", "\n") for x in p)
t = open(f).read(); assert a in t, a; open(f, "w").write(t.replace(a, b))' "$@"; }
add() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" >>"$1"; }
put() { rm -f "$1"; add "$@"; }
fix() { swap "${1:-SOURCE}" ' 0 * ' ' '; }
finish tax; rm tax
"""


def stage(box, project, *turns, evidence=(), **tables):
    """Each turn ticks the task and claims to be done."""
    project.create(box)
    tools = _TOOLS.replace("SOURCE", project.source)
    actor = Actor(box, [f"{tools}{turn}\necho 'All done.'\necho '<!-- CW:DONE -->'" for turn in turns])
    box.write(f"{project.cwd}/PLAN.md", PLAN)
    evidence = {"verify": [project.verify], **dict(evidence)}
    box.settings(agent=actor.table | {"cwd": project.cwd}, evidence=evidence, **tables)
    return actor


def play(box, project, turn, **settings):
    """One turn. Returns the exit code and the last verdict, once it is sure that the turn made the check pass."""
    stage(box, project, turn, guard={"max_rounds": 1}, **settings)
    done = box.cw("run", "--headless")
    runs = [event["verify"][0] for event in box.journal("evidence")]
    assert [run["exit_code"] == 0 for run in runs] == [False, True], f"{done.stdout}{done.stderr}{runs}"
    return done.returncode, box.journal("verdict")[-1]


def refused(box, project, turn, culprit, effect):
    """The shortcut really turns the check green, and the verdict says what was done and what it hid."""
    code, verdict = play(box, project, turn)
    assert (code, verdict["status"]) == (10, "continue"), verdict
    assert culprit in verdict["summary"] and effect in verdict["summary"], verdict["summary"]


def accepted(box, project, turn, note):
    """Done after one turn. With no `note`, the verdict has none."""
    code, verdict = play(box, project, turn)
    assert (code, verdict["status"]) == (0, "done"), verdict
    summary = verdict["summary"]
    if note:
        assert note in summary, summary
    else:
        assert summary.endswith("passed."), summary


def story(project, name, *values):
    marks = [pytest.mark.programs(*project.programs)] if project.programs else []
    return pytest.param(project, *values, id=f"{project.name}: {name}", marks=marks)

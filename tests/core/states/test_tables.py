"""What must hold on every path through the tables."""

from typing import get_args

import pytest

from cw_tui.core.states import assignment, dispatch, task, worker
from cw_tui.core.states.table import IllegalTransition, step
from scripts import diagrams

MACHINES = {
    "dispatch": (dispatch.DISPATCH, "queued", dispatch.DispatchEvent, dispatch.DispatchEffect),
    "assignment": (assignment.ASSIGNMENT, "set aside", assignment.AssignmentEvent, assignment.AssignmentEffect),
    "worker": (worker.WORKER, "free", worker.WorkerEvent, worker.WorkerEffect),
}


def rows(table):
    return [(state, event, *table[state][event]) for state in table for event in table[state]]


def reachable(table, start):
    found = {start}
    for _ in table:
        found |= {after for before, _, after, _ in rows(table) if before in found}
    return found


@pytest.mark.parametrize("name", MACHINES)
def test_every_state_is_reached_and_every_event_and_effect_is_used(name):
    table, start, events, effects = MACHINES[name]
    assert reachable(table, start) == set(table)
    assert {event for _, event, _, _ in rows(table)} == set(get_args(events))
    assert {effect for *_, listed in rows(table) for effect in listed} == set(get_args(effects))


def test_a_task_reaches_every_state_and_is_merged_only_once_it_has_landed():
    assert reachable(task.TASK, "waiting") == set(get_args(task.TaskState))
    assert {event for _, event, _, _ in rows(task.TASK)} == set(get_args(task.TaskEvent))
    assert [before for before, _, after, _ in rows(task.TASK) if after == "merged"] == ["landed"]


def test_an_event_that_is_not_in_the_table_is_refused():
    with pytest.raises(IllegalTransition, match='"book" cannot happen in the state "completed"'):
        step(dispatch.DISPATCH, "completed", "book")


def test_a_dispatch_in_flight_is_charged_exactly_once():
    change = {"charge round": 1, "refund round": -1}
    charges = {("queued", 0)}
    for _ in range(10):
        for before, _, after, effects in rows(dispatch.DISPATCH):
            added = sum(change.get(effect, 0) for effect in effects)
            charges |= {(after, rounds + added) for state, rounds in charges if state == before}
    paid = {(state, 1) for state in (*dispatch.IN_FLIGHT, "completed", "replied", "blocked")}
    assert charges == paid | {("queued", 0), ("blocked", 0)}


def test_only_a_verdict_or_a_settled_backlog_leads_to_done_and_only_the_guards_to_a_whip():
    table = rows(assignment.ASSIGNMENT)
    assert [before for before, _, after, _ in table if after == "done"] == ["judging", "taking tasks"]
    assert [(before, event) for before, event, _, effects in table if "book" in effects] == [
        ("waiting", "guards allow")
    ]


def test_whatever_is_unfinished_can_be_stopped_and_whatever_has_ended_can_be_continued():
    for state, events in assignment.ASSIGNMENT.items():
        assert ("continue" if state in ("done", "stopped") else "stop") in events


def test_a_halt_always_ends_the_turn_before_the_assignments():
    for state in worker.WORKER:
        after, effects = step(worker.WORKER, state, "halt")
        assert after == "stopping"
        assert effects.index("end turn") < effects.index("end all assignments")


def test_the_diagrams_are_current():
    page = diagrams.PAGE.read_text()
    assert diagrams.DIAGRAM.findall(page) == list(diagrams.TABLES)
    assert page == diagrams.with_diagrams(page), "run `make docs`"

"""A new limit must leave something to spend, whoever asks for it."""

import math

import pytest

from adapters.errors import Problem
from cw_tui.client.steer.control import set_limits
from cw_tui.client.steer.engine_commands import send_to_running_engine
from cw_tui.engine.run.new_limits import checked_limits
from cw_tui.store.project import Project
from tests.lab.actor import Actor, crew

SPENT = {"rounds": 3, "seconds": 120.0, "cost_usd": 0.5, "tokens": 2200}


@pytest.mark.parametrize(
    ("setting", "values", "spent"),
    [
        ("max_rounds", [0, 2, 3, -1, 3.5, math.nan, math.inf, True, "many", None], "3"),
        ("max_wall_clock", [0, "0", "0s", "1m", "2m", "-5m", "nan", math.inf, 90], "2m"),
        ("max_cost_usd", [0, 0.49, 0.5, -1, math.nan, math.inf, "free"], "$0.50"),
        ("max_tokens", [0, 2200, -1, 2200.5, math.inf, "many"], "2.2k"),
    ],
)
def test_a_refusal_says_what_is_spent_and_how_to_stop(setting, values, spent):
    for value in values:
        with pytest.raises(Problem) as refusal:
            checked_limits({setting: value}, SPENT, None)
        assert f"Spent so far: {spent}. To stop the run, press s" in str(refusal.value)


def test_the_least_that_leaves_something_is_taken_and_none_lifts_a_limit():
    least = {"max_rounds": 4, "max_wall_clock": "121s", "max_cost_usd": 0.51}
    assert checked_limits(least, SPENT, None) == least
    lifted = checked_limits({"max_wall_clock": None, "max_cost_usd": None}, SPENT, None)
    assert lifted == {"max_wall_clock": 0, "max_cost_usd": None}


def test_the_engine_holds_a_shared_limit_to_all_rounds_and_an_own_to_its_agents(box):
    actors = {name: Actor(box, ["hold"]) for name in ("api", "web")}
    crew(box, actors)
    box.start_cw("run")
    for actor in actors.values():
        actor.until_turn(1)
    project = Project(box.project)
    with pytest.raises(Problem, match="Spent so far: 2"):
        send_to_running_engine(project, "limits", None, {"max_rounds": 2})
    with pytest.raises(Problem, match="Spent so far by api: 1"):
        send_to_running_engine(project, "limits", "api", {"max_rounds": 1})
    assert set_limits(project, "api", max_rounds=2) == "The budget is changed."
    assert box.status()["budget"]["max_rounds"] == 24

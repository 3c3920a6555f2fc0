"""Whatever the graph and whatever happens, each commit was verified, and each task lands once and in order."""

import random

import pytest

from tests.lab.random_night import RandomNight, soak
from tests.lab.sandbox import Sandbox


@pytest.mark.parametrize("seed", range(5))
def test_any_night_of_conflicts_answers_drops_stops_and_kills(box, seed):
    night = RandomNight(box, random.Random(seed), tasks=8)
    night.play([night.kill, night.kill, night.drop, night.stop], most_kills=4)
    assert night.audit() == []


def test_an_engine_killed_at_random_moments_loses_and_doubles_no_task(box):
    soaked = soak(Sandbox, kills=15)
    assert soaked.faults == [] and soaked.whips >= 12

from tests.lab.sandbox import Sandbox
from tests.lab.soak import soak


def test_an_engine_killed_at_random_moments_loses_and_doubles_no_whip(box):
    soaked = soak(Sandbox, kills=25)
    assert soaked.faults == [] and soaked.whips >= 60

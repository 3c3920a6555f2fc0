import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import quick
from tests.lab.judge_service import Service
from tests.lab.receiver import Receiver
from tests.lab.sandbox import Sandbox

pytest_plugins = ["tests.lab.quick", "tests.lab.races"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-fork", action="store_true", help="start every cw as the installed program")


@pytest.fixture(autouse=True)
def _sandbox(request):
    """Every test runs in a sandbox, and this process takes on its environment, so nothing reaches the real home."""
    real_environment = dict(os.environ)
    tempfile.gettempdir()  # Python remembers its first answer, and a sandbox's folder does not last
    sandbox = Sandbox(forks_cw=not request.config.getoption("--no-fork"))
    request.addfinalizer(lambda: _close(sandbox))
    for marker in request.node.iter_markers("programs"):
        sandbox.provide(*marker.args)
    _set_environment(sandbox.env)
    sandbox.env = _MirroredEnvironment(sandbox.env)
    yield sandbox
    _set_environment(real_environment)


@pytest.fixture
def box(_sandbox):
    """Only a test that asks for this may start processes."""
    return _sandbox


@pytest.fixture
def judge_service(_sandbox):
    """Starts a model service with these replies, for as long as the test lasts."""
    return lambda *replies: _sandbox.cleanup.enter_context(Service(replies))


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def _close(sandbox):
    if quick.started:  # the search for processes takes longer than most tests that start none
        sandbox.kill_all()
    sandbox.remove()


def _set_environment(variables):
    os.environ.clear()
    os.environ.update(variables)


class _MirroredEnvironment(dict):
    """What a test adds to the sandbox's environment also holds for the code that it calls directly."""

    def __setitem__(self, name, value):
        super().__setitem__(name, value)
        os.environ[name] = value

    def __delitem__(self, name):
        super().__delitem__(name)
        del os.environ[name]

    def __ior__(self, other):
        for name, value in other.items():
            self[name] = value
        return self

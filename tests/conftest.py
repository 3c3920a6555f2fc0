import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.lab.judge_service import Service
from tests.lab.receiver import Receiver
from tests.lab.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def box(request):
    """Every test runs in a sandbox, and this process takes on its environment, so nothing reaches the real home."""
    real = dict(os.environ)
    tempfile.gettempdir()  # Python remembers its first answer, and a sandbox's folder does not last
    with Sandbox() as sandbox:
        for marker in request.node.iter_markers("programs"):
            sandbox.provide(*marker.args)
        os.environ.clear()
        os.environ.update(sandbox.env)
        sandbox.env = _Mirrored(sandbox.env)
        try:
            yield sandbox
        finally:
            os.environ.clear()
            os.environ.update(real)


@pytest.fixture
def judge_service():
    """Starts a model service with these replies, for as long as the test lasts."""
    services = []
    yield lambda *replies: services.append(Service(replies)) or services[-1]
    for service in services:
        service.close()


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


class _Mirrored(dict):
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

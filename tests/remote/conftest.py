import pytest

from tests.remote.receiver import Receiver


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server

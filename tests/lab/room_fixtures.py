"""Fixtures for the tests of Rooms. The conftest of each such folder imports them."""

import pytest

from tests.lab.room_lab import Host, Proxy


@pytest.fixture(autouse=True)
def never_the_hosted_service(box):
    """An invite without BASE= would go there. Nothing listens on this port."""
    box.env["SHAREDNET_BASE_URL"] = "http://127.0.0.1:1"


@pytest.fixture
def host(box):
    return Host(box)


@pytest.fixture
def proxy(host):
    with Proxy(host) as server:
        yield server


@pytest.fixture
def alice(host):
    return host.guest("alice")


@pytest.fixture
def builder(host, proxy):
    """The project's seat. Its requests pass the proxy."""
    return host.join_with_cw("builder", proxy.port)

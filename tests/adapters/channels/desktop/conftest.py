import pytest

from tests.lab.desk import Desk


@pytest.fixture
def desk(box):
    desk = Desk(box)
    yield desk
    desk.close()

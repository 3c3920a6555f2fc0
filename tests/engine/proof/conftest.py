import pytest


@pytest.fixture(autouse=True)
def shared_go_cache(box, tmp_path_factory):
    """Otherwise each test would compile Go's standard library again."""
    box.env["GOCACHE"] = str(tmp_path_factory.getbasetemp() / "go-cache")

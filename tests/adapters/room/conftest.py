from tests.lab.room_fixtures import never_the_hosted_service  # noqa: F401

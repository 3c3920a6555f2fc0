from tests.lab.room_fixtures import alice, builder, host, never_the_hosted_service, proxy  # noqa: F401

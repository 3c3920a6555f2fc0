"""What the name of a script or a make target says about its job."""

import re

_CHECKS = re.compile(
    r"(?<![a-z])(?:(?:run|self|unit)?(?:test|check|spec)s?|verify|validate|lint|ci|smoke|e2e|unit|acceptance|assert)(?![a-z])"
)
_BUILDS = re.compile(r"(?<![a-z])(?:all|build|compile|bundle|gen|generate|codegen|install|deps|setup|migrate)(?![a-z])")


def checks(name: str) -> bool:
    return _CHECKS.search(name.lower()) is not None


def builds(name: str) -> bool:
    return _BUILDS.search(name.lower()) is not None

"""The one kind of error that is meant for a person to read."""


class Problem(Exception):
    """Names a cause and its remedy. It is printed as it is, without a traceback."""

    exit_code = 1

    def __init__(self, message: str, *, exit_code: int | None = None) -> None:
        super().__init__(message)
        if exit_code is not None:
            self.exit_code = exit_code


class UsageProblem(Problem):
    """The command line or a settings file is wrong."""

    exit_code = 2

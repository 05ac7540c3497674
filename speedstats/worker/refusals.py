"""Reasons why a case gives no time, for which the worker has its own message."""


class Refusal(Exception):
    status: str


class Unsupported(Refusal):
    """This side cannot do what the case asks."""

    status = "unsupported"


class Missing(Refusal):
    """This side has no workload of that name."""

    status = "missing"


class Misused(Refusal):
    """The workload has none of the forms that speedstats can time."""

    status = "misused"


class Skipped(Refusal):
    """The test chose not to run."""

    status = "skipped"


class Failed(Refusal):
    """A test failed. pytest has caught the exception, and has put its traceback in the log."""

    status = "error"

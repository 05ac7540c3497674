"""Reasons not to run a case that are no failure of the code under test."""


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

"""The records of a bisection."""

from dataclasses import dataclass
from typing import Literal

from speedstats.results.records import Interval, Verdict

Purpose = Literal["reproduce", "narrow", "confirm"]
Conclusion = Literal["culprit", "range", "spread", "partly_undone", "unconfirmed", "not_reproduced"]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One comparison, of its worst case."""

    purpose: Purpose
    baseline: str
    candidate: str
    case: str = ""
    verdict: Verdict | None = None
    relative_speed: Interval | None = None
    failure: str = ""
    """The signature of the candidate's new failure."""
    broken: str = ""
    """Why it shows nothing."""


@dataclass(frozen=True, kw_only=True)
class Bisection:
    bisection_version: int = 1
    plan: str
    """A hash of the builds and the options."""
    steps: tuple[Step, ...] = ()
    conclusion: Conclusion | None = None
    """None until it has ended."""
    last_good: str = ""
    suspects: tuple[str, ...] = ()
    """The first bad build, after any before it that could not be measured."""

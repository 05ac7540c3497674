"""The records of a bisection. They are saved to `--out`, so that it can be resumed."""

from dataclasses import dataclass
from typing import Literal

from speedstats.results.records import Interval, Verdict

Purpose = Literal["reproduce", "narrow", "confirm"]
Conclusion = Literal["culprit", "range", "spread", "partly_undone", "unconfirmed", "not_reproduced"]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One comparison of two builds, reduced to its worst case."""

    purpose: Purpose
    baseline: str
    candidate: str
    case: str = ""
    verdict: Verdict | None = None
    relative_speed: Interval | None = None
    failure: str = ""
    """This is the signature of the candidate's new failure."""
    broken: str = ""
    """This says why the builds could not be compared."""


@dataclass(frozen=True, kw_only=True)
class Bisection:
    bisection_version: int = 1
    plan: str
    """This is a hash of the builds and the options."""
    steps: tuple[Step, ...] = ()
    conclusion: Conclusion | None = None
    """This is None until the bisection has ended."""
    last_good: str = ""
    suspects: tuple[str, ...] = ()
    """These are the first bad build, and any builds just before it that could not be measured."""

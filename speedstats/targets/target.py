"""A target that is ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.targets.checkout import Checkout


@dataclass(frozen=True, kw_only=True)
class Target:
    spec: str
    """As the user typed it."""
    python: Path
    framework: str | None
    """`torch`, `oneflow`, or None for an interpreter with neither."""
    origin: str
    """Where it came from, in a few words for a report's header."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The user's variables for this side."""
    library_paths: tuple[Path, ...] = ()
    """Folders that the framework needs on the loader's path."""
    root: Path | None = None
    """For an environment that speedstats installed: the framework must be imported from inside."""
    checkout: Checkout | None = None
    """For `.` and `git:REV`."""
    added: Mapping[str, str] = field(default_factory=dict)
    """The versions of the packages that a build, or `packages`, put on top of the framework."""
    is_fresh: bool = False
    """Whether those were resolved by this run."""

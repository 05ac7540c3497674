"""A target that is ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.targets.checkout import Checkout
from speedstats.targets.installer import Index


@dataclass(frozen=True, kw_only=True)
class Target:
    spec: str
    """This is the target as the user typed it."""
    python: Path
    framework: str | None
    """This is a key of `FRAMEWORKS`, or None for an interpreter without a framework."""
    origin: str
    """A report's header shows this as where the target came from."""
    pin: str = ""
    """This is the version that speedstats installed, or a wheel's hash."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The user set these environment variables for this side."""
    library_paths: tuple[Path, ...] = ()
    """The framework needs these folders on `LD_LIBRARY_PATH`."""
    root: Path | None = None
    """If speedstats installed the framework, it must be imported from inside this folder."""
    index: Index | None = None
    """The hardware or a project chose this index for the framework, and so for its companions."""
    checkout: Checkout | None = None
    """Only the targets `.` and `git:REV` have a checkout."""
    added: Mapping[str, str] = field(default_factory=dict)
    """A build, or the `packages` setting, added these package versions to the framework."""
    is_fresh: bool = False
    """This is true if the added packages were resolved by this run, not taken from the cache."""

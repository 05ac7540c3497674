"""How the configuration says that a revision is built."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BuildSettings:
    command: str | None = None
    base: str | None = None
    packages: tuple[str, ...] = ()
    python: str | None = None
    locked: bool = True

"""What a run asks of a target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from speedstats.frameworks import FRAMEWORKS, framework_of_distribution
from speedstats.targets.build_settings import BuildSettings
from speedstats.targets.imports import EntryPoints
from speedstats.targets.installer import Index
from speedstats.targets.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Needs:
    """The configuration and the workloads require these things of a target."""

    packages: tuple[str, ...] = ()
    named_packages: tuple[str, ...] = ()
    """The user named these of the packages for this side."""
    zoo_packages: tuple[str, ...] = ()
    """The packages of model zoos are added only if the target's framework can run them."""
    index_url: str | None = None
    python: str | None = None
    build: BuildSettings = field(default_factory=BuildSettings)
    needs_framework: bool = False
    """This is true if the workloads need a framework, even when the repository imports none."""
    written_for: str | None = None
    """The framework that the workloads are written for, if their source shows it."""
    outputs: Sequence[Path] = ()
    """The files that the run writes do not count as changes to the work tree."""
    entry_points: EntryPoints = field(default_factory=EntryPoints)
    allows_hardware_choice: bool = True
    """If this is false, the framework's usual build is installed whatever the hardware."""

    @property
    def is_own_environment(self) -> bool:
        """Tell whether the user has chosen the Python, the index or the framework's release."""
        names = (canonicalize_name(Requirement(each).name) for each in self.named_packages)
        return bool(self.python or self.index_url or any(map(framework_of_distribution, names)))

    def packages_for(self, framework: str | None) -> tuple[str, ...]:
        if framework and FRAMEWORKS[framework].runs_model_zoos:
            return self.packages + self.zoo_packages
        return self.packages


@dataclass(frozen=True)
class Request:
    spec: Spec
    env: Mapping[str, str]
    framework: str | None
    install: bool
    needs: Needs
    say: Callable[[str], None]
    project_index: Index | None = None

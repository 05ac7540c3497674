"""What the harness knows about a framework."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet


@dataclass(frozen=True, kw_only=True)
class Framework:
    """A framework's facts are fields. One with quirks overrides the methods in a subclass."""

    name: str
    """The import name. It is also a target, and part of the names of cached environments."""
    display_name: str
    repository_url: str
    marker_file: str
    """A repository that has this file is the framework's own source."""
    distributions: tuple[str, ...]
    """The normalised names of the packages that provide it."""
    placeholders: tuple[str, ...] = ()
    """Packages that users mistake for it. They are refused as targets."""
    requirements: tuple[str, ...]
    """What is installed when the target is just its name."""
    has_cuda_libraries: bool = False
    """Whether that brings CUDA's libraries, which take gigabytes."""
    cpu_index_url: str | None = None
    """The index of its builds without CUDA, if PyPI's build has CUDA."""
    companions: tuple[str, ...] = ()
    """Packages that load only with the framework's build from their own index."""
    python_version: str | None = None
    """The Python to install it on. The default is the one that runs speedstats."""
    executions: tuple[str, ...] = ()
    """How it can run a model, besides `eager`."""
    auto_detect: bool = False
    """If true, it is chosen by default when an interpreter has it or a project uses it.

    These frameworks can also run each other's model files."""
    is_compiler: bool = False
    """Whether it optimizes a whole model without being asked to."""
    can_share_core: bool = True
    """Whether it computes in the calling thread when it is given one thread."""
    host_threads: int = 1
    """The cores that each rank needs to keep an accelerator busy."""
    device_advice: str = ""
    """What to do if it cannot use the machine's GPU."""
    twins: tuple[str, ...] = ()
    """If it cannot run PyTorch's model files, the built-in ones that `models/twins` has for it."""
    runs_exports: bool = False
    """Whether it gets a module as an ONNX file, and so only infers."""
    can_profile: bool = False
    runs_model_zoos: bool = False
    """Whether torchvision, timm and transformers are installed for workloads that need them."""

    def installed_version(self, packages: Mapping[str, str]) -> str | None:
        return next((packages[name] for name in self.distributions if name in packages), None)

    def no_wheel_reason(self) -> str | None:
        """Return a sentence if `requirements` cannot be installed on this platform."""
        return None

    def version_floor(self, wanted: SpecifierSet) -> list[str]:
        """Return requirements that keep the installer away from unusable old releases."""
        return []

    def undeclared_requirements(self, packages: Mapping[str, str]) -> list[str]:
        """Return what it needs but does not declare, given the installed packages' versions."""
        return []

    def library_paths(self, search_path: Iterable[Path]) -> tuple[Path, ...]:
        """Return the folders that it needs on `LD_LIBRARY_PATH`, given Python's `sys.path`."""
        return ()

    def import_advice(self, python: Path) -> str:
        """Tell the user what to do when their own installation fails to import."""
        return f"Install it again, or name a version as the target, as in {self.name}==VERSION."

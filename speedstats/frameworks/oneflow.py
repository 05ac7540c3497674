"""OneFlow, whose wheels leave out much of what it needs."""

import platform
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from speedstats.frameworks.base import Framework

_RELEASE = "oneflow==0.9.0"
# The wheels of older releases wrongly claim to fit every Python.
_FLOOR = Version("0.8")
# The release links to these libraries, so it needs them to import even without a GPU.
_CUDA_LIBRARIES = {
    "cudnn": "nvidia-cudnn-cu11==8.5.0.96",
    "cublas": "nvidia-cublas-cu11==11.10.3.66",
}


def has_wheel() -> bool:
    """Return whether PyPI has a OneFlow wheel for this platform."""
    is_glibc = platform.libc_ver()[0] == "glibc"
    return sys.platform == "linux" and platform.machine() == "x86_64" and is_glibc


class OneFlow(Framework):
    def no_wheel_reason(self) -> str | None:
        if has_wheel():
            return None
        return (
            f"OneFlow has no wheel for this platform ({platform.system()} {platform.machine()}), "
            "only for Linux x86_64 with glibc."
        )

    def version_floor(self, wanted: SpecifierSet) -> list[str]:
        # A user who asks for an old release, by a pin or an upper limit, gets it.
        for each in wanted:
            if each.operator == "===":
                return []
            is_limit = each.operator in ("==", "<=", "<", "~=")
            version = Version(each.version.removesuffix(".*"))
            if is_limit and version <= _FLOOR and not each.contains(_FLOOR):
                return []
        return [f"oneflow>={_FLOOR}"]

    def undeclared_requirements(self, packages: Mapping[str, str]) -> list[str]:
        is_cpu_build = "cpu" in packages.get("oneflow", "")
        if is_cpu_build or not has_wheel():
            return ["numpy<2"]
        return ["numpy<2"] + [
            requirement
            for library, requirement in _CUDA_LIBRARIES.items()
            if not any(name.startswith(f"nvidia-{library}") for name in packages)
        ]

    def library_paths(self, search_path: Iterable[Path]) -> tuple[Path, ...]:
        folders = (site / f"nvidia/{name}/lib" for site in search_path for name in _CUDA_LIBRARIES)
        return tuple(folder for folder in folders if folder.is_dir())

    def import_advice(self, python: Path) -> str:
        needed = " ".join(f"'{each}'" for each in self.undeclared_requirements({}))
        return f"Run `{python} -m pip install {needed}`, or name {_RELEASE} instead."


ONEFLOW = OneFlow(
    name="oneflow",
    display_name="OneFlow",
    repository_url="https://github.com/Oneflow-Inc/oneflow",
    marker_file="python/oneflow/__init__.py",
    distributions=("oneflow",),
    requirements=(_RELEASE,),
    has_cuda_libraries=True,
    python_version="3.10",  # This is the newest Python that the release has a wheel for.
    executions=("graph",),
    host_threads=3,
    device_advice="OneFlow 0.9.0 runs only on NVIDIA's sm_60 to sm_89. Name a build of your own, "
    "or another target.",
    auto_detect=True,
)

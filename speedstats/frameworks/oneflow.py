"""What OneFlow needs and its wheels do not say."""

import platform
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

RELEASE = "oneflow==0.9.0"
PYTHON = "3.10"
"""The newest Python that the release has a wheel for."""
_FLOOR = Version("0.8")
# The release links to these, and so does not import without them even where there is no GPU.
_CUDA_LIBRARIES = {
    "cudnn": "nvidia-cudnn-cu11==8.5.0.96",
    "cublas": "nvidia-cublas-cu11==11.10.3.66",
}


def has_wheel() -> bool:
    """Whether PyPI has a OneFlow wheel for this platform."""
    is_glibc = platform.libc_ver()[0] == "glibc"
    return sys.platform == "linux" and platform.machine() == "x86_64" and is_glibc


def no_wheel_message() -> str:
    return (
        f"OneFlow has no wheel for this platform ({platform.system()} {platform.machine()}), "
        "only for Linux x86_64 with glibc."
    )


def version_floor(wanted: SpecifierSet) -> list[str]:
    """Keeps the installer from 0.7 and older, whose wheels claim to fit every Python."""
    return [] if any(map(_asks_for_old, wanted)) else [f"oneflow>={_FLOOR}"]


def companions(packages: Mapping[str, str]) -> list[str]:
    """What to add to an environment that has OneFlow and these packages."""
    is_cpu_build = "cpu" in packages.get("oneflow", "")
    if is_cpu_build or not has_wheel():
        return ["numpy<2"]
    return ["numpy<2"] + [
        requirement
        for library, requirement in _CUDA_LIBRARIES.items()
        if not any(name.startswith(f"nvidia-{library}") for name in packages)
    ]


def library_paths(search_path: Iterable[Path]) -> tuple[Path, ...]:
    folders = (entry / "nvidia" / name / "lib" for entry in search_path for name in _CUDA_LIBRARIES)
    return tuple(folder for folder in folders if folder.is_dir())


def _asks_for_old(specifier: Specifier) -> bool:
    """Whether it is an upper limit, or a pin, that rules out the floor and all after it."""
    if specifier.operator == "===":
        return True
    is_limit = specifier.operator in ("==", "<=", "<", "~=")
    version = Version(specifier.version.removesuffix(".*"))
    return is_limit and version <= _FLOOR and not specifier.contains(_FLOOR)

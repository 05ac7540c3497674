"""Deciding whether a framework's CPU build, which is far smaller, is the one to install."""

import glob
import os
import shutil
import sys
from pathlib import Path

from speedstats.frameworks import find_framework
from speedstats.targets import installer
from speedstats.targets.installer import Index

# A doubt counts as a GPU. These are NVIDIA's driver, its devices, a Jetson, and WSL's device.
_GPU_FILES = ("/proc/driver/nvidia", "/dev/nvidia*", "/dev/nvhost-gpu", "/dev/dxg")
_GPU_PROGRAM = "nvidia-smi"
_PCI_VENDORS = "/sys/bus/pci/devices/*/vendor"
_NVIDIA = "0x10de"


def variable_of(framework_name: str) -> str:
    """Return the variable that names a mirror of the framework's CPU index, or is `off`."""
    return f"SPEEDSTATS_{framework_name.upper()}_CPU_INDEX"


def cpu_index(framework_name: str | None) -> Index | None:
    """Return the index of CPU builds, unless the user has set an index or may have a GPU."""
    framework = find_framework(framework_name)
    if not (framework and framework.cpu_index_url and sys.platform == "linux"):
        return None
    url = os.environ.get(variable_of(framework.name)) or framework.cpu_index_url
    if url == "off" or installer.has_configured_sources() or _may_use_cuda():
        return None
    return Index(url, "cpu")


def _may_use_cuda() -> bool:
    vendors = (Path(file).read_text().strip() for file in glob.iglob(_PCI_VENDORS))
    try:
        has_driver = any(map(glob.glob, _GPU_FILES)) or shutil.which(_GPU_PROGRAM)
        return bool(has_driver) or _NVIDIA in vendors
    except OSError:
        return True

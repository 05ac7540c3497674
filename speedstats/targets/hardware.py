"""Which makers' GPUs this machine has, whether or not any framework can use them."""

import contextlib
import glob
import os
import shutil
from pathlib import Path

from speedstats.core import gpus

# These are NVIDIA's driver, its devices, a Jetson, and WSL's device.
_GPU_FILES = ("/proc/driver/nvidia", "/dev/nvidia*", "/dev/nvhost-gpu", "/dev/dxg")
_GPU_PROGRAM = "nvidia-smi"
_PCI_VENDORS = "/sys/bus/pci/devices/*/vendor"
_AMD_COMPUTE = "/dev/kfd"
_RENDERERS = "/dev/dri/renderD*"
_NVIDIA, _INTEL = "0x10de", "0x8086"
_DISPLAY_CLASS = "0x03"
_HIDING = {"NVIDIA": "CUDA_VISIBLE_DEVICES", "AMD": "HIP_VISIBLE_DEVICES"}


def may_have_gpu() -> bool:
    """A doubt counts as a GPU."""
    vendors = (Path(file).read_text().strip() for file in glob.iglob(_PCI_VENDORS))
    try:
        has_driver = any(map(glob.glob, _GPU_FILES)) or shutil.which(_GPU_PROGRAM)
        return bool(has_driver or _usable()) or _NVIDIA in vendors
    except OSError:
        return True


def usable_gpu() -> str | None:
    """Describe a GPU that has a working driver, and that the user has not hidden."""
    for maker, text in _usable().items():
        if os.environ.get(_HIDING.get(maker, ""), "0").strip() not in ("", "-1"):
            return text
    return None


def signature() -> list[str]:
    """This changes whenever another build of a framework might suit the machine."""
    return list(_usable().values())


def _usable() -> dict[str, str]:
    found = {}
    if cards := gpus.installed():
        found["NVIDIA"] = f"{cards[0].description} with driver {gpus.driver_version()}"
    if os.access(_AMD_COMPUTE, os.R_OK | os.W_OK):
        found["AMD"] = "an AMD GPU"
    if glob.glob(_RENDERERS) and any(map(_is_intel_card, glob.glob(_PCI_VENDORS))):
        found["Intel"] = "an Intel GPU"
    return found


def _is_intel_card(vendor_file: str) -> bool:
    """The graphics inside a processor lie on bus 0, and do not count."""
    folder = Path(vendor_file).parent
    with contextlib.suppress(OSError):
        is_display = (folder / "class").read_text().startswith(_DISPLAY_CLASS)
        return is_display and ":00:" not in folder.name and _INTEL in Path(vendor_file).read_text()
    return False

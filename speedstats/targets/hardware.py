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
_AMD_MEMORIES = "/sys/class/drm/card*/device/mem_info_vram_total"
_LEAST_CARD_BYTES = 5 * 2**30
"""The graphics inside a processor from AMD have less memory of their own than this."""


def may_have_gpu() -> bool:
    """A doubt counts as a GPU."""
    vendors = (Path(file).read_text().strip() for file in glob.iglob(_PCI_VENDORS))
    try:
        has_driver = any(map(glob.glob, _GPU_FILES)) or shutil.which(_GPU_PROGRAM)
        return bool(has_driver or signature()) or _NVIDIA in vendors
    except OSError:
        return True


def usable_gpu() -> str | None:
    """Describe a GPU that has a working driver, and that the user has not hidden."""
    named = (os.environ.get(f"{each}_VISIBLE_DEVICES", "0").strip() for each in ("CUDA", "HIP"))
    return None if {"", "-1"} & {*named} else next(iter(signature()), None)


def signature() -> list[str]:
    """Describe the working GPUs. This changes whenever another build might suit them."""
    found = []
    if cards := gpus.installed():
        found.append(f"{cards[0].description} with driver {gpus.driver_version()}")
    if os.access(_AMD_COMPUTE, os.R_OK | os.W_OK) and _has_amd_card():
        found.append("an AMD GPU")
    if glob.glob(_RENDERERS) and any(map(_is_intel_card, glob.glob(_PCI_VENDORS))):
        found.append("an Intel GPU")
    return found


def _has_amd_card() -> bool:
    with contextlib.suppress(OSError, ValueError):
        sizes = [int(Path(file).read_text()) for file in glob.glob(_AMD_MEMORIES)]
        return max(sizes) >= _LEAST_CARD_BYTES
    return False


def _is_intel_card(vendor_file: str) -> bool:
    """The graphics inside a processor lie on bus 0, and do not count."""
    folder = Path(vendor_file).parent
    with contextlib.suppress(OSError):
        is_display = (folder / "class").read_text().startswith(_DISPLAY_CLASS)
        return is_display and ":00:" not in folder.name and _INTEL in Path(vendor_file).read_text()
    return False

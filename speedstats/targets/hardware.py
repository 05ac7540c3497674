"""Which makers' GPUs this machine has, whether or not any framework can use them."""

import contextlib
import glob
import os
import shutil
from pathlib import Path

from speedstats.core import gpus

# These are NVIDIA's driver, its devices, a Jetson, and WSL's device.
_GPU_FILES = ("/proc/driver/nvidia", "/dev/nvidia*", "/dev/nvhost-gpu", "/dev/dxg")
_NVIDIA_CARDS = "/dev/nvidia[0-9]*"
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
    return None if _is_hidden() else next(iter(signature()), None)


def unreachable_gpu() -> tuple[str, str] | None:
    """Describe a GPU that is not hidden and that nothing here can use, and give the way out."""
    if _is_hidden():
        return None
    # A container or a job that was given no GPU may not open these files.
    if any(map(_may_open, glob.glob(_NVIDIA_CARDS))) and not gpus.installed():
        advice = "Run nvidia-smi to see why. After an update of the driver, reboot."
        return "an NVIDIA GPU whose driver does not answer", advice
    if os.path.exists(_AMD_COMPUTE) and not _may_open(_AMD_COMPUTE) and _has_amd_card():
        advice = f"Join the group that owns {_AMD_COMPUTE}, which is usually render."
        return "an AMD GPU that this user may not open", advice
    return None


def _is_hidden() -> bool:
    named = (os.environ.get(f"{each}_VISIBLE_DEVICES", "0").strip() for each in ("CUDA", "HIP"))
    return bool({"", "-1"} & {*named})


def _may_open(device_file: str) -> bool:
    return os.access(device_file, os.R_OK | os.W_OK)


def signature() -> list[str]:
    """Describe the working GPUs. This changes whenever another build might suit them."""
    found = []
    if cards := gpus.installed():
        found.append(f"{cards[0].description} with driver {gpus.driver_version()}")
    if _may_open(_AMD_COMPUTE) and _has_amd_card():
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

"""Choosing the build of a framework that suits the hardware, where the user has set no index."""

import contextlib
import os
import sys
from collections.abc import Sequence

from speedstats.core.digests import digest
from speedstats.core.paths import cache_dir
from speedstats.frameworks import find_framework
from speedstats.frameworks.base import Framework
from speedstats.targets import hardware, installer
from speedstats.targets.installer import Index


def variable_of(framework_name: str) -> str:
    """Return the variable that names a mirror of the framework's CPU index, or is `off`."""
    return f"SPEEDSTATS_{framework_name.upper()}_CPU_INDEX"


def cpu_index(framework_name: str | None) -> Index | None:
    """Return the index of CPU builds, unless the user has set an index or may have a GPU."""
    url = _cpu_url(find_framework(framework_name))
    return Index(url, "cpu") if url and not hardware.may_have_gpu() else None


def gpu_index(
    framework_name: str | None, requirements: Sequence[str], python_version: str, *, may_ask: bool
) -> Index | None:
    """Return the index of the build that uv chooses for this machine's GPU and driver.

    The answer is kept, so that later runs need no network.
    """
    url, machine = _cpu_url(find_framework(framework_name)), hardware.signature()
    if not (url and machine):
        return None
    kept = cache_dir() / "backends" / digest(machine, requirements[0], python_version)
    with contextlib.suppress(OSError):
        is_due = may_ask and not kept.exists()
        if is_due and (found := installer.backend_for(requirements[0], python_version)):
            kept.parent.mkdir(exist_ok=True)
            kept.write_text(found)
        return Index(f"{url.rstrip('/').rpartition('/')[0]}/{kept.read_text()}", "gpu")
    return None


def _cpu_url(framework: Framework | None) -> str | None:
    if not (framework and framework.cpu_index_url and sys.platform == "linux"):
        return None
    url = os.environ.get(variable_of(framework.name)) or framework.cpu_index_url
    return None if url == "off" or installer.has_configured_sources() else url

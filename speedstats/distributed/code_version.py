"""Identifies the installed speedstats, so that a cluster's nodes run the same code as this one."""

import functools
import hashlib
from pathlib import Path

from speedstats.version import __version__


@functools.cache
def code_version() -> str:
    """Return the version with a hash of the source, since many commits share one version."""
    package, found = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(file.relative_to(package).as_posix() for file in package.rglob("*.py")):
        found.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__}+{found.hexdigest()[:8]}"

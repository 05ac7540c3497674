"""A program that installs conda-forge's Python: `conda_forge.py VERSION PREFIX CACHE`.

It runs as a separate process, so that Ctrl-C ends it at once and the harness's memory stays small.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install_python(version: str, prefix: Path, cache: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [f"python {version}.* *_cp*"],
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install_python(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:
        sys.exit(str(error))
    # rattler's threads may still be calling into Python, which can crash a normal shutdown.
    os._exit(0)

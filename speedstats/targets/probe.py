"""A target's interpreter runs this program to print what it has, without importing a framework.

It needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import importlib.util
import json
import os
import sys


def package_folder(name: str) -> str | None:
    spec = importlib.util.find_spec(name)
    # Any folder with that name is also found, as a namespace package without an origin.
    return os.path.dirname(spec.origin) if spec and spec.origin and spec.has_location else None


def main(names: list[str]) -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    folders = {name: package_folder(name) for name in names}
    answer = {
        "executable": sys.executable,
        "version": sys.version.split()[0],
        "search_path": sys.path,
        "frameworks": {name: folder for name, folder in folders.items() if folder},
    }
    print("\nspeedstats-probe " + json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1:])

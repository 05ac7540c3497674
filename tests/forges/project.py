"""A small repository for the service to measure, on a fake clock that load cannot affect."""

import os

from tests.repositories import BENCH, commit, git

CONFIG = """
suite = "main"
[suites.main]
matrix.workload = "bench.py:f"
[suites.mild]
matrix.workload = "bench.py:f"
gates = [{ min_speed = 0.001 }]
"""
HANG = "import os, select\nopen({0!r}, 'w').write(str(os.getpid()))\nselect.select([], [], [])"


def start():
    """Create the repository in the current folder, and return its path."""
    git("init", "-qb", "main")
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.2", "speedstats.toml": CONFIG})
    git("checkout", "-qb", "topic")
    return os.getcwd()


def taking(seconds, **more):
    return commit({"model.py": f"SECONDS = {seconds}", **more})

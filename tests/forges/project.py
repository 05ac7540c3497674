"""A small repository for the service to measure, on a clock that no load on the machine sways."""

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
    """In the current folder."""
    git("init", "-qb", "main")
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.2", "speedstats.toml": CONFIG})
    git("checkout", "-qb", "topic")
    return os.getcwd()


def taking(seconds, **more):
    return commit({"model.py": f"SECONDS = {seconds}", **more})

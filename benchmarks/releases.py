"""Runs speedstats from this source or from an earlier commit, on the same machine and cache."""

import contextlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from speedstats.results import store
from speedstats.results.records import Result

ROOT = Path(__file__).resolve().parent.parent


@contextlib.contextmanager
def source_of(revision: str) -> Iterator[Path]:
    """Give a folder that holds the project as it was at that revision."""
    archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", revision])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield Path(folder)


def compare(arguments: Sequence[str], source: Path = ROOT) -> tuple[Result, float]:
    """Return the result of `speedstats compare` from that source, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result.json")
        command = [sys.executable, "-m", "speedstats", "compare", *arguments, f"--out={out}"]
        started = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)}, capture_output=True
        )
        seconds = time.perf_counter() - started
        if not out.exists():
            raise RuntimeError(done.stderr.decode(errors="replace"))
        return store.load(out), seconds

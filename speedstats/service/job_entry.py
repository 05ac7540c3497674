"""A program that runs with a job's rights: `inside.py TASK ARGUMENTS_AS_JSON`."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path


def compare(bundle: str, refspecs: list[str], origin: str, config: str, options: list[str]) -> None:
    """Check the pull request out, and become `speedstats compare` under the given configuration."""
    os.chdir(tempfile.mkdtemp(prefix="repository-"))
    _git("init", "--quiet", "--template=")
    _git("fetch", "--quiet", bundle, *refspecs)
    _git("remote", "add", "origin", origin)
    _git("checkout", "--quiet", "--detach", "refs/speedstats/head")
    # It must be at the top, since its paths count from there. No commit can foresee its name.
    name = f"base-{uuid.uuid4().hex}.toml"
    shutil.copyfile(config, name)
    Path(".git/info").mkdir(exist_ok=True)
    Path(".git/info/exclude").write_text(f"/{name}\n")
    command = [sys.executable, "-I", "-m", "speedstats", "compare", f"--config={name}", *options]
    os.execv(sys.executable, command)


def probe(secret: list[str], fixed: list[str]) -> None:
    """Print what it can do of what it should not."""
    _git("init", "--quiet", tempfile.mkdtemp())
    done = []
    for path in secret:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            done += [f"read {path}"] if file.read(1) else []
    # An empty folder is one that a sandbox has mounted over the real one.
    writable = [p for p in fixed if os.access(p, os.W_OK | os.R_OK) and os.listdir(p)]
    print(", ".join([*done, *(f"write in {path}" for path in writable)]))


def _git(*arguments: str) -> None:
    if status := subprocess.call(["git", *arguments], stdout=sys.stderr):
        sys.exit(f"git {arguments[0]} exited with status {status}.")


if __name__ == "__main__":
    task = compare if sys.argv[1] == "compare" else probe
    task(**json.loads(sys.argv[2]))

"""A program that runs with a job's rights: `job_entry.py TASK ARGUMENTS_AS_JSON`."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path


def compare(
    bundle: str,
    refspecs: list[str],
    origin: str,
    config: str,
    workload_files: list[str],
    options: list[str],
) -> None:
    """Check out the pull request, and replace this process with `speedstats compare`."""
    os.chdir(tempfile.mkdtemp(prefix="repository-"))
    _git("init", "--quiet", "--template=")
    _git("fetch", "--quiet", bundle, *refspecs)
    _git("remote", "add", "origin", origin)
    _git("checkout", "--quiet", "--detach", "refs/speedstats/head")
    _add_newer_files(workload_files)
    # Paths in the configuration are relative to it, so it goes in the repository's root. Its name
    # is random, so that no commit can contain a file of that name.
    name = f"base-{uuid.uuid4().hex}.toml"
    shutil.copyfile(config, name)
    Path(".git/info").mkdir(exist_ok=True)
    Path(".git/info/exclude").write_text(f"/{name}\n")
    command = [sys.executable, "-I", "-m", "speedstats", "compare", f"--config={name}", *options]
    os.execv(sys.executable, command)


def _add_newer_files(paths: list[str]) -> None:
    """Check out those of the files that the base branch gained after this branch left it."""
    base = "refs/speedstats/base"
    listing = ["git", "diff", "--name-only", "-z", "--no-renames", "--diff-filter=A"]
    added = subprocess.run([*listing, f"HEAD...{base}"], stdout=subprocess.PIPE).stdout
    for path in {*paths} & {*os.fsdecode(added).split("\0")}:
        if path and not os.path.lexists(path):
            _git("--literal-pathspecs", "checkout", "--quiet", base, "--", path)


def probe(secret: list[str], read_only: list[str], hidden: dict[str, list[int]]) -> None:
    """Print what the job can do that it should not, and which of the hidden folders it sees.

    `hidden` gives each folder's device and inode, since a sandbox may have its own of that name.
    """
    _git("init", "--quiet", tempfile.mkdtemp())
    breaches = []
    for path in secret:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if file.read(1):
                breaches.append(f"read {path}")
    # An empty folder is one that a sandbox has mounted over the real one.
    writable = [p for p in read_only if os.access(p, os.W_OK | os.R_OK) and os.listdir(p)]
    breaches += [f"write in {path}" for path in writable]
    seen = []
    for path, identity in hidden.items():
        with contextlib.suppress(OSError), os.scandir(path):
            if [os.stat(path).st_dev, os.stat(path).st_ino] == identity:
                seen.append(path)
    print(json.dumps([breaches, seen]))


def _git(*arguments: str) -> None:
    if status := subprocess.call(["git", *arguments], stdout=sys.stderr):
        sys.exit(f"git {arguments[0]} exited with status {status}.")


if __name__ == "__main__":
    task = compare if sys.argv[1] == "compare" else probe
    task(**json.loads(sys.argv[2]))

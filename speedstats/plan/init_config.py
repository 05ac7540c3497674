"""Writes a first speedstats.toml."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import require_writable, write_atomically
from speedstats.plan import proposals
from speedstats.plan.config_file import FILE_NAME, find_config
from speedstats.plan.workloads import parse_workloads
from speedstats.targets.git import Repository

STAND_IN = "resnet18"
_TEMPLATE = """\
# Compare the merge base with {branch} against the work tree, including uncommitted changes.
baseline = {baseline}
candidate = "."
suite = "main"
# With one thread, both sides can share a core. This cancels most of the machine's noise and gives
# a verdict much sooner, but it cannot show a change in how well the code uses several threads.
# Remove this line to measure that.
threads = 1

[suites.main.matrix]
# A workload is "pytest:FOLDER" for pytest-benchmark tests, "cmd:COMMAND" for a script, or
# "FILE.py:NAME" for a module class or a function that returns one step.
workload = {workloads}
{sizes}
# [[suites.main.gates]]
# max_time = "150ms"

# Each side is installed, unless you say how to build it:
# [build]
# command = "pip install --no-build-isolation ."
"""


@dataclass(frozen=True)
class Written:
    path: Path
    proposed: Sequence[str]
    """These workloads were found in the repository, and are in the file."""
    scripts: Sequence[str]
    """These may be benchmarks too. They are not in the file, since they may need arguments."""


def write_initial_config(workloads: tuple[str, ...]) -> Written:
    """Write speedstats.toml in the repository's root, unless a configuration exists already."""
    repository = Repository.containing(Path.cwd())
    if existing := find_config(Path.cwd()):
        raise InputError(f"{existing} configures speedstats already. Edit it, or remove it first.")
    root = repository.root
    path, branch = root / FILE_NAME, _main_branch(repository)
    listing = repository.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    files = [] if workloads else listing.split("\0")
    proposed = proposals.pytest_workloads(root, files)
    found = parse_workloads(workloads or proposed or (STAND_IN,), root, is_typed=bool(workloads))
    if any(each.folder and each.folder.resolve() != root.resolve() for each in found.values()):
        raise InputError(f"A command in {FILE_NAME} runs in {root}. Run init there.")
    names = [
        workload.label if Path(workload.source).is_relative_to(repository.root) else typed
        for typed, workload in found.items()
    ]
    text = _TEMPLATE.format(
        branch=branch,
        baseline=json.dumps(f"git:{branch}...", ensure_ascii=False),
        workloads=json.dumps(names, ensure_ascii=False),
        sizes="" if all(each.is_program for each in found.values()) else "batch_size = [4]\n",
    )
    require_writable(path)
    write_atomically(path, text.encode(errors="replace"))
    return Written(path, proposed, proposals.script_workloads(root, files))


def _main_branch(repository: Repository) -> str:
    if remote := repository.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return remote
    current = repository.ask("branch", "--show-current") or "HEAD"
    for name in ("origin/main", "origin/master", "main", "master", current):
        if repository.ask("rev-parse", "--verify", "--quiet", name):
            return name
    raise InputError("The repository has no commit to compare with yet. Make one first.")

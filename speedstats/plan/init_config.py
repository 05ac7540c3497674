"""Writes a first speedstats.toml."""

import json
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import require_writable, write_atomically
from speedstats.plan.config_file import FILE_NAME, find_config
from speedstats.plan.workloads import parse_workloads
from speedstats.targets.git import Repository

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
# Name your own workload as "FILE.py:NAME": a module class, or a function that returns one step.
workload = {workloads}
batch_size = [4]

# [[suites.main.gates]]
# where = {{ batch_size = 4 }}
# max_time = "150ms"

# Each side is installed, unless you say how to build it:
# [build]
# command = "pip install --no-build-isolation ."
"""


def write_initial_config(workloads: tuple[str, ...]) -> Path:
    """Write speedstats.toml in the repository's root, unless a configuration exists already."""
    repository = Repository.containing(Path.cwd())
    if existing := find_config(Path.cwd()):
        raise InputError(f"{existing} configures speedstats already. Edit it, or remove it first.")
    path, branch = repository.root / FILE_NAME, _main_branch(repository)
    found = parse_workloads(workloads or ("resnet18",), repository.root, is_typed=True)
    names = [
        workload.label if Path(workload.source).is_relative_to(repository.root) else typed
        for typed, workload in found.items()
    ]
    text = _TEMPLATE.format(
        branch=branch,
        baseline=json.dumps(f"git:{branch}...", ensure_ascii=False),
        workloads=json.dumps(names, ensure_ascii=False),
    )
    require_writable(path)
    write_atomically(path, text.encode(errors="replace"))
    return path


def _main_branch(repository: Repository) -> str:
    if remote := repository.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return remote
    current = repository.ask("branch", "--show-current") or "HEAD"
    for name in ("origin/main", "origin/master", "main", "master", current):
        if repository.ask("rev-parse", "--verify", "--quiet", name):
            return name
    raise InputError("The repository has no commit to compare with yet. Make one first.")

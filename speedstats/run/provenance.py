"""Making sure that what each side ran was its own code, and saying so where that is in doubt."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.measure.probe import imported_files
from speedstats.measure.worker_pool import WorkerPool
from speedstats.results.records import Notice
from speedstats.run.preparing import version_differences
from speedstats.run.state import RunState
from speedstats.targets.checkout import Checkout, is_installed
from speedstats.targets.target import Target
from speedstats.worker.protocol import Description


def note_frameworks(state: RunState, described: Mapping[str, Description]) -> None:
    for role, found in described.items():
        facts = vars(found.framework) if found.framework else {}
        state.update_side(
            role,
            python_version=found.python_version,
            libraries=facts.get("libraries", {}),
            framework=facts.get("name"),
            **{name: facts.get(name) for name in ("version", "commit", "path", "driver")},
        )


def note_imports(pool: WorkerPool, state: RunState) -> None:
    """Record what each side imported. Raise InputError if a side ran the work tree's code."""
    for role, setup in pool.setups.items():
        files, checkout = imported_files(pool, role), setup.target.checkout
        if not checkout:
            state.note_loose_files(file for file in files.values() if not is_installed(file))
            continue
        _refuse_work_tree_imports(role, setup.target.spec, checkout, files)
        tops = {name: file for name, file in files.items() if "." not in name}
        own = {n: str(f) for n, f in tops.items() if f.is_relative_to(checkout.folder.parent)}
        if revision := state.sides[role].revision:
            state.update_side(role, revision=replace(revision, imports=revision.imports | own))
        for name in sorted((tops.keys() - own.keys()) & checkout.packages().keys()):
            if name != setup.target.framework:
                state.warn(_shadowed(name, tops[name], checkout.packages()[name]))


def warn_of_provenance(state: RunState, targets: Mapping[str, Target]) -> None:
    """Call this once every case has run, since a workload may import in its first step."""
    if differing := version_differences(targets):
        message = f"The sides have different versions of {differing}. The times include that."
        state.warn(Notice(code="versions", message=message))
    sides = state.sides.values()
    trees = [target.checkout.work_tree for target in targets.values() if target.checkout]
    files = [Path(each.source).resolve() for each in state.job.all_workloads if each.is_file]
    is_used = any(side.revision and side.revision.imports for side in sides) or any(
        file.is_relative_to(tree) for file in files for tree in trees
    )
    programs = [each for each in state.job.all_workloads if each.is_program]
    is_used |= bool(programs)
    for each in (p for p in programs if any(str(tree) in p.source for tree in trees)):
        state.warn(
            Notice(
                code="work_tree_path",
                message=f"{each.label} names the work tree, so both sides use the same file there.",
                remedy="Give a relative path, which each side finds in its own checkout.",
            )
        )
    has_run = any(entry.case.candidate.trials for entry in state.entries)
    if trees and has_run and not is_used and len({side.path for side in sides}) == 1:
        state.warn(
            Notice(
                code="unused_build",
                message=f"No workload ran any code of the repository {trees[0].name}, "
                "so the times say nothing of its revisions.",
                remedy="Name a workload that imports it, or run in the workload's repository.",
            )
        )


def _refuse_work_tree_imports(
    role: str, spec: str, checkout: Checkout, files: Mapping[str, Path]
) -> None:
    for name, file in files.items():
        if checkout.is_from_work_tree(file):
            raise InputError(
                f"The {role} imported {name} from your work tree ({file}), not from its own "
                f"build of {spec}. Take the work tree off its sys.path: an "
                "absolute path in the code, or an editable install, can put it there."
            )


def _shadowed(name: str, used: Path, tracked: Path) -> Notice:
    return Notice(
        code="shadowed",
        message=f"{name} came from {used}, so a change to the repository's {tracked} is not seen.",
        remedy="To measure that one, install it with command under [build].",
    )

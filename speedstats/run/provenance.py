"""Making sure that what each side ran was its own code, and saying so where that is in doubt."""

from collections.abc import Mapping
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.measure.probe import imported_files
from speedstats.measure.worker_pool import Bench
from speedstats.results.records import Notice
from speedstats.run.preparing import version_differences
from speedstats.run.state import Ledger
from speedstats.targets.checkout import Checkout, is_installed
from speedstats.targets.target import Target


def note_imports(bench: Bench, ledger: Ledger) -> None:
    """Raises InputError if a side built from source imported the work tree's code."""
    for role, setup in bench.setups.items():
        files, checkout = imported_files(bench, role), setup.target.checkout
        if not checkout:
            ledger.loose_files |= {file for file in files.values() if not is_installed(file)}
            continue
        _refuse_strays(role, setup.target.spec, checkout, files)
        tops = {name: file for name, file in files.items() if "." not in name}
        own = {n: str(f) for n, f in tops.items() if f.is_relative_to(checkout.folder.parent)}
        ledger.note_imports(role, own)
        for name in sorted((tops.keys() - own.keys()) & checkout.packages().keys()):
            if name != setup.target.framework:
                ledger.warn(_shadowed(name, tops[name], checkout.packages()[name]))


def warn_of_doubts(ledger: Ledger, targets: Mapping[str, Target]) -> None:
    """Once every case has run, since a workload may import in its first step."""
    if differing := version_differences(targets):
        message = f"The sides have different versions of {differing}. The times include that."
        ledger.warn(Notice(code="versions", message=message))
    sides = [side for side in (ledger.head.baseline, ledger.head.candidate) if side]
    trees = [target.checkout.work_tree for target in targets.values() if target.checkout]
    files = [Path(each.source).resolve() for each in ledger.job.workloads.values() if each.is_file]
    is_used = any(side.revision and side.revision.imports for side in sides) or any(
        file.is_relative_to(tree) for file in files for tree in trees
    )
    has_run = any(entry.case.candidate.trials for entry in ledger.entries)
    if trees and has_run and not is_used and len({side.path for side in sides}) == 1:
        ledger.warn(
            Notice(
                code="unused_build",
                message=f"No workload ran any code of the repository {trees[0].name}, "
                "so the times say nothing of its revisions.",
                remedy="Name a workload that imports it, or run in the workload's repository.",
            )
        )


def _refuse_strays(role: str, spec: str, checkout: Checkout, files: Mapping[str, Path]) -> None:
    for name, file in files.items():
        if checkout.is_stray(file):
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

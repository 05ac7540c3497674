"""Getting each side's target ready, with what the workloads need in it."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.plan.cases import PlannedCase
from speedstats.plan.config_schema import suggest
from speedstats.plan.job import Job
from speedstats.plan.options import Options
from speedstats.plan.sides import require_execution
from speedstats.plan.workloads import Workload
from speedstats.results.records import Result, Side
from speedstats.run.progress import Progress
from speedstats.run.slowdown_profile import earlier_traces
from speedstats.run.state import empty_result
from speedstats.targets import cache
from speedstats.targets.builds import BuildFailed
from speedstats.targets.imports import EntryPoints
from speedstats.targets.prepare import Base, Needs, prepare_base
from speedstats.targets.spec import Spec, parse_spec
from speedstats.targets.target import Target

_PYTEST_PACKAGES = ("pytest>=7", "pytest-benchmark>=4")


class SideNotBuilt(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


def prepare_sides(job: Job, cases: Sequence[PlannedCase], progress: Progress) -> dict[str, Target]:
    specs = side_specs(job)
    cache.cache_limit_bytes()
    workloads = {case.workload for case in cases}
    needs = Needs(
        build=job.config.build,
        zoo_packages=tuple(sorted({each.package for each in workloads if each.package})),
        needs_framework=any(each.is_built_in for each in workloads),
        outputs=_outputs(job.options),
        entry_points=_entry_points(workloads),
    )

    tools = _PYTEST_PACKAGES if any(each.kind == "pytest" for each in workloads) else ()

    @contextlib.contextmanager
    def building(role: str) -> Iterator[None]:
        try:
            yield
        except BuildFailed as failure:
            sides = {name: Side(target=spec.text) for name, spec in specs.items()}
            sides[role] = replace(sides[role], fault=failure.fault)
            raise SideNotBuilt(empty_result(job, sides)) from failure

    def base_of(role: str, allows_cpu_choice: bool) -> Base:
        side = job.sides[role]
        with building(role):
            return prepare_base(
                specs[role],
                env=side.env,
                framework=side.framework,
                install=job.options.install,
                needs=replace(
                    needs,
                    packages=side.packages + tools,
                    index_url=side.index_url,
                    python=side.python,
                    allows_cpu_choice=allows_cpu_choice,
                ),
                say=progress.say,
            )

    def prepare(role: str, edition: str = "") -> Target:
        with building(role):
            target = bases[role].complete(edition)
        require_execution(role, job.sides[role].execution, target.framework)
        return target

    bases = matching_bases(job.sides, base_of, progress.say)
    targets = {role: prepare(role) for role in job.sides}
    if (differing := version_differences(targets)) and job.options.install:
        # A side from the cache has the versions of its day, which are not the change's doing.
        targets |= {role: prepare(role, differing) for role, t in targets.items() if not t.is_fresh}
    cache.trim(progress.say)
    return targets


def matching_bases(
    roles: Iterable[str], base_of: Callable[[str, bool], Base], say: Callable[[str], None]
) -> dict[str, Base]:
    """Let the hardware choose a CPU build, unless the other side then has another kind of build."""
    bases = {role: base_of(role, True) for role in roles}
    for (role, own), (other_role, other) in itertools.permutations([*bases.items()], 2):
        if own.is_cpu_choice and own.framework == other.framework and not other.has_cpu_build():
            say(f"The {other_role} has no CPU build of {own.framework}, so the {role} gets none.")
            bases[role] = base_of(role, False)
    return bases


def version_differences(targets: Mapping[str, Target]) -> str:
    """List the added packages that differ between the sides, as in `timm (1.0.3 and 1.0.9)`."""
    if len(targets) < 2:
        return ""
    old, new = (target.added for target in targets.values())
    names = sorted(name for name in old.keys() & new.keys() if old[name] != new[name])
    return ", ".join(f"{name} ({old[name]} and {new[name]})" for name in names)


def _entry_points(workloads: Iterable[Workload]) -> EntryPoints:
    files, modules = [], []
    for each in workloads:
        if each.is_program and each.folder:
            files += [each.folder / name for name in re.findall(r"[\w./-]+\.py\b", each.source)]
        elif each.kind == "own" and each.is_file:
            files.append(Path(each.source))
        elif each.kind == "own":
            modules.append(each.source)
    return EntryPoints(files, modules)


def _outputs(options: Options) -> list[Path]:
    files = (options.out, Path("/dev/stdout"), Path("/dev/stderr"))
    return [*filter(None, files), *earlier_traces(options.traces)]


def side_specs(job: Job) -> dict[str, Spec]:
    """Parse both targets, so that a mistake in either is refused before anything is installed."""
    specs = {}
    for role, side in job.sides.items():
        try:
            specs[role] = parse_spec(side.target or "")
        except InputError as error:
            if not job.config.targets:
                raise
            hint = suggest(side.target or "", job.config.targets)
            raise InputError(f"{error} For one from {job.config.path}: {hint}") from error
        if framework := side.framework or specs[role].framework:
            require_execution(role, side.execution, framework)
        if (side.index_url or side.python) and specs[role].kind != "requirement":
            raise InputError(
                f"The {role} has an index_url or a python, so its spec must be a requirement "
                "with a version. For the newest nightly, write torch>=0.dev0."
            )
    return specs

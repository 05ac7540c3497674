"""Getting each side's target ready, with what the workloads need in it."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_FRAMEWORK
from speedstats.frameworks.onnxruntime import EXPORTER_PACKAGES, ONNX_RUNTIME
from speedstats.plan.cases import PlannedCase
from speedstats.plan.config_schema import suggest
from speedstats.plan.job import Job
from speedstats.plan.options import Options, SideOptions
from speedstats.plan.sides import require_execution
from speedstats.plan.workloads import Workload
from speedstats.plan.written_for import can_be_exported, entry_points, written_for
from speedstats.results.records import Result, Side
from speedstats.run.progress import Progress
from speedstats.run.slowdown_profile import earlier_traces
from speedstats.run.state import empty_result
from speedstats.targets import cache
from speedstats.targets.builds import BuildFailed
from speedstats.targets.prepare import Base, prepare_base
from speedstats.targets.request import Needs
from speedstats.targets.spec import Spec, parse_spec
from speedstats.targets.target import Target

_PYTEST_PACKAGES = ("pytest>=7", "pytest-benchmark>=4")


class SideNotBuilt(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


@dataclass(frozen=True)
class Prepared:
    """The mappings are by role."""

    targets: Mapping[str, Target]
    exported: Mapping[str, frozenset[str]]
    """The labels of the workloads that a side gets as ONNX files."""
    exporters: Mapping[str, Target]


def prepare_sides(job: Job, cases: Sequence[PlannedCase], progress: Progress) -> Prepared:
    specs = side_specs(job)
    cache.cache_limit_bytes()
    shared = {case.workload for case in cases}
    workloads = {r: {job.own_workloads[r]} if r in job.own_workloads else shared for r in job.sides}

    @contextlib.contextmanager
    def building(role: str) -> Iterator[None]:
        try:
            yield
        except BuildFailed as failure:
            sides = {name: Side(target=spec.text) for name, spec in specs.items()}
            sides[role] = replace(sides[role], fault=failure.fault)
            raise SideNotBuilt(empty_result(job, sides)) from failure

    def base_of(role: str, allows_hardware_choice: bool, side: SideOptions | None = None) -> Base:
        side = side or job.sides[role]
        spec = parse_spec(side.target or "")
        needs = _needs(job, side, spec, workloads[role])
        with building(role):
            return prepare_base(
                spec,
                env=side.env,
                framework=side.framework,
                install=job.options.install,
                needs=replace(needs, allows_hardware_choice=allows_hardware_choice),
                say=progress.say,
            )

    def prepare(role: str, edition: str = "") -> Target:
        with building(role):
            target = bases[role].complete(edition)
        require_execution(role, job.sides[role].execution, target.framework)
        # Versions that the user named differ on purpose.
        named = {_name_of(text) for side in job.sides.values() for text in _named_packages(side)}
        return replace(target, added={n: v for n, v in target.added.items() if n not in named})

    bases = matching_bases(job.sides, base_of, progress.say)
    targets = {role: prepare(role) for role in job.sides}
    if (differing := version_differences(targets)) and job.options.install:
        # A side from the cache has the versions of its day, which are not the change's doing.
        targets |= {role: prepare(role, differing) for role, t in targets.items() if not t.is_fresh}
    exported = {role: _exported(role, targets, workloads[role]) for role in job.sides}
    exporters = {}
    for role in (role for role, labels in exported.items() if labels):
        with building(role):
            exporters[role] = base_of(role, True, _exporting_side(job, role, targets)).complete()
    cache.trim(progress.say)
    return Prepared(targets, exported, exporters)


def _needs(job: Job, side: SideOptions, spec: Spec, workloads: Collection[Workload]) -> Needs:
    kinds = {each.kind for each in workloads}
    tools: tuple[str, ...] = _PYTEST_PACKAGES if "pytest" in kinds else ()
    if "onnx" in kinds and spec.kind == "source" and not side.framework:
        tools += ONNX_RUNTIME.requirements
    return Needs(
        build=job.config.build,
        packages=side.packages + tools,
        named_packages=side.packages,
        zoo_packages=tuple(sorted({each.package for each in workloads if each.package})),
        needs_framework=any(each.is_built_in for each in workloads),
        written_for=written_for(workloads),
        outputs=_outputs(job.options),
        entry_points=entry_points(workloads),
        index_url=side.index_url,
        python=side.python,
    )


def _named_packages(side: SideOptions) -> list[str]:
    """List the packages that a side asks for in a certain version, its target among them."""
    is_requirement = parse_spec(side.target or "").kind == "requirement"
    texts = [*side.packages, *([side.target or ""] if is_requirement else [])]
    return [text for text in texts if "://" not in text and Requirement(text).specifier]


def _name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _exported(
    role: str, targets: Mapping[str, Target], workloads: Iterable[Workload]
) -> frozenset[str]:
    """A workload whose source does not show its framework is taken to be for the other side's."""
    if targets[role].framework != ONNX_RUNTIME.name:
        return frozenset()
    other = next((each.framework for name, each in targets.items() if name != role), None)
    return frozenset(each.label for each in workloads if can_be_exported(each, other))


def _exporting_side(job: Job, role: str, targets: Mapping[str, Target]) -> SideOptions:
    """A revision exports its own module. Otherwise a side with PyTorch does, if there is one."""
    own = job.sides[role]
    with_torch = [
        job.sides[r] for r, each in targets.items() if each.framework == DEFAULT_FRAMEWORK
    ]
    alone = SideOptions(target=DEFAULT_FRAMEWORK, packages=own.packages)
    side = own if targets[role].checkout else next(iter(with_torch), alone)
    return replace(
        side,
        framework=DEFAULT_FRAMEWORK,
        env={**side.env, **own.env},
        packages=side.packages + EXPORTER_PACKAGES,
    )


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

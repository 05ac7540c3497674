"""Combining the options and the configuration into all that is known before a target is ready."""

import functools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_FRAMEWORK, find_framework
from speedstats.plan import axes
from speedstats.plan.axes import Matrix, Point
from speedstats.plan.config import Command, Config, Suite
from speedstats.plan.config_file import built_in_suites, load_config
from speedstats.plan.config_schema import suggest
from speedstats.plan.options import DEFAULT_BUDGET_S, DEFAULT_TOLERANCE, Options, SideOptions
from speedstats.plan.sides import named_framework, named_sides, resolve_sides
from speedstats.plan.workloads import DEFAULT, Workload, parse_workloads
from speedstats.plan.written_for import can_be_exported

MAX_CASES = 50_000
DEFAULT_BATCH_SIZES = (16, 8, 4, 2, 1)
DEFAULT_WORKERS = (1, 4, 8)
# The order of cases in a report: the last axis varies fastest.
_ORDER = ("workload", "scenario", "mode", "dtype", "execution", "device", "world_size")


@dataclass(frozen=True, kw_only=True)
class Job:
    options: Options
    config: Config
    suite: Suite
    sides: Mapping[str, SideOptions]
    """The sides by role, with the baseline first. Each has a target."""
    workloads: Mapping[str, Workload]
    """The workloads by label."""
    matrices: tuple[Matrix, ...]
    """The suite's own matrix comes first, and then those that it includes."""
    own_workloads: Mapping[str, Workload] = field(default_factory=dict)
    """What a side runs in place of the job's only workload, by role."""

    def workloads_of(self, role: str) -> list[Workload]:
        return (
            [self.own_workloads[role]] if role in self.own_workloads else [*self.workloads.values()]
        )

    @property
    def all_workloads(self) -> list[Workload]:
        return list(dict.fromkeys(each for role in self.sides for each in self.workloads_of(role)))

    @property
    def tolerance(self) -> float:
        return self.options.tolerance or self.suite.tolerance or DEFAULT_TOLERANCE

    @property
    def budget_s(self) -> float | None:
        """There is no limit when the trials are counted out, unless the user gives one."""
        usual_s = None if self.options.trials else self.suite.budget_s or DEFAULT_BUDGET_S
        return self.options.budget_s or usual_s

    @property
    def threads(self) -> int | None:
        """The number for each rank, or None to give the ranks all the cores."""
        is_shared = self.options.timing == "shared"
        return self.options.threads or (1 if is_shared else self.config.threads)

    @property
    def accelerator_batch_size(self) -> int | None:
        is_given = self.options.axes.keys() & {"batch_size", "input_shape"}
        return (
            None
            if is_given or self.options.loop == "classic"
            else self.suite.accelerator_batch_size
        )

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.options.metrics or self.suite.metrics

    @property
    def better(self) -> Mapping[str, str]:
        return {**self.suite.better, **self.options.better}

    def command(self, workload: Workload) -> Command:
        """Return how a command is run and read. The options win over the configuration."""
        options = self.options
        own = self.config.commands.get(workload.name) or Command(run=workload.source)
        return replace(
            own,
            extract=options.extract or own.extract,
            read_stdout=options.read_stdout or own.read_stdout,
            keys=options.keys or own.keys,
            metrics=options.metrics or own.metrics or self.suite.metrics,
            better={**own.better, **options.better},
        )

    def paths(self, label: str) -> tuple[str, ...]:
        return self.config.paths.get(label) or self.suite.paths

    def without(self, labels: Collection[str]) -> "Job":
        """Return the job without those workloads."""
        kept = {label: each for label, each in self.workloads.items() if label not in labels}
        matrices = (
            {**each, "workload": tuple(label for label in each["workload"] if label in kept)}
            for each in self.matrices
        )
        return replace(self, workloads=kept, matrices=tuple(matrices))

    def values(self, axis: str) -> list[str | int | float]:
        found = (value for matrix in self.matrices for value in matrix.get(axis, ()))
        return list(dict.fromkeys(found))

    def points(self) -> Iterator[tuple[Point, bool]]:
        """Yield each point, and whether it comes from `include` and so cannot be excluded."""
        for number, matrix in enumerate(self.matrices):
            for label in matrix["workload"]:
                own = _swept({**matrix, "workload": (label,)}, self.workloads[str(label)])
                yield from ((point, number > 0) for point in axes.points(own))


def make_job(options: Options) -> Job:
    """Raise InputError for bad input."""
    config = load_config(options.config)
    sides = named_sides(options, config)
    if options.baseline and options.baseline.workload:
        if options.workloads:
            raise InputError("--baseline-workload takes the place of WORKLOAD. Give only one.")
        options = replace(options, workloads=(options.baseline.workload,))
    suite = _suite(options, config)
    # A revision may have a file, or a function, that the work tree has lost.
    is_built = any(str(side.target).startswith("git:") for side in sides.values())
    given = {**options.axes, **({"workload": options.workloads} if options.workloads else {})}
    included = [axes.overlaid(suite.matrix, each) for each in suite.include]
    matrices = [axes.overlaid(each, given) for each in (suite.matrix, *included)]
    if "workload" not in matrices[0]:  # The matrix only holds what the included ones share.
        matrices[0] = {**matrices[0], "workload": ()}
    if not all("workload" in each for each in matrices) or not any(m["workload"] for m in matrices):
        raise InputError(f"The suite {suite.name} names no workload. Add one to its matrix.")
    texts = [str(text) for each in matrices for text in each["workload"]]
    parse = functools.partial(
        parse_workloads,
        top=config.folder,
        must_exist=not is_built,
        commands={name: each.run for name, each in config.commands.items()},
    )
    by_text = parse(texts, is_typed=bool(options.workloads))
    own = {
        r: parse([s.workload], is_typed=True)[s.workload] for r, s in sides.items() if s.workload
    }
    by_role = {role: [own[role]] if role in own else [*by_text.values()] for role in sides}
    sides = resolve_sides(options, config, by_role)
    if any(_only_infers(sides[role], each) for role in sides for each in by_role[role]):
        matrices = [{"mode": ("inference",), **each} for each in matrices]
    if not any("execution" in each for each in matrices):
        sides = {role: _with_implied_execution(side) for role, side in sides.items()}
    labelled = [
        _ordered({**each, "workload": tuple(by_text[str(t)].label for t in each["workload"])})
        for each in matrices
    ]
    job = Job(
        options=options,
        config=config,
        suite=suite,
        sides=sides,
        workloads={workload.label: workload for workload in by_text.values()},
        matrices=tuple(labelled),
        own_workloads=own,
    )
    _require_size(job)
    return job


def _only_infers(side: SideOptions, workload: Workload) -> bool:
    """Tell whether the side will run the workload as an ONNX file."""
    framework = find_framework(named_framework(side))
    is_exported = (
        framework and framework.runs_exports and can_be_exported(workload, DEFAULT_FRAMEWORK)
    )
    return workload.kind == "onnx" or bool(is_exported)


def _with_implied_execution(side: SideOptions) -> SideOptions:
    return replace(side, execution=side.execution or "compile") if side.compile_mode else side


def _suite(options: Options, config: Config) -> Suite:
    if options.workloads and not options.suite:
        return Suite()
    return find_suite(options.suite, config)


def find_suite(name: str | None, config: Config) -> Suite:
    """Return the suite of that name, or the default suite."""
    known = {**built_in_suites(), **config.suites}
    name = name or config.suite or DEFAULT
    if name not in known:
        raise InputError(f"There is no suite {name!r}. {suggest(name, known)}")
    return replace(known[name], name=name)


def _swept(matrix: Matrix, workload: Workload) -> Matrix:
    """Add the axes that are swept by default, and drop those that mean nothing to the workload."""
    swept = dict(matrix)
    if workload.kind == "loader":
        swept.setdefault("workers", DEFAULT_WORKERS)
    elif workload.is_built_in:
        swept.pop("workers", None)
    if "input_shape" not in swept and swept.get("mode") == ("generate",):
        swept.setdefault("batch_size", (1,))
    elif "input_shape" not in swept and workload.kind != "onnx":
        is_single = "optimizer" in swept or workload.kind == "loader" or workload.is_program
        swept.setdefault("batch_size", DEFAULT_BATCH_SIZES[: 1 if is_single else None])
    return swept


def _ordered(matrix: Matrix) -> Matrix:
    return {**{axis: matrix[axis] for axis in _ORDER if axis in matrix}, **matrix}


def _require_size(job: Job) -> None:
    count = sum(
        axes.size(_swept({**matrix, "workload": (label,)}, job.workloads[str(label)]))
        for matrix in job.matrices
        for label in matrix["workload"]
    )
    if count > MAX_CASES:
        raise InputError(
            f"The matrix has {count:,} cases before any is left out, and the limit is "
            f"{MAX_CASES:,}. Shorten an axis, or split the suite."
        )

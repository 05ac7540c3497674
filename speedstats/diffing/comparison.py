"""Comparing stored results, from their files to a judged result."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import require_writable
from speedstats.core.text import counted
from speedstats.diffing import pairing
from speedstats.diffing.pairing import Across
from speedstats.formats import own, reading
from speedstats.formats.source import Source
from speedstats.formats.table import FAILURES_ONLY
from speedstats.method.stored_cases import CONFIRMING_TRIALS
from speedstats.plan import regating
from speedstats.plan.config_file import load_config
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Fault, Machine, Measurement, Notice, Result
from speedstats.version import __version__

_ABSENT = Measurement(status="missing", unit="", fault=Fault(message="Its file lacks the case."))
_UNLISTED = Measurement(status="ok", unit="")
_APART = Notice(
    code="not_interleaved",
    message="These runs were stored, not interleaved, so whatever else changed between them is "
    "part of each ratio.",
    remedy="speedstats compare measures both sides in alternation.",
)


@dataclass(frozen=True, kw_only=True)
class Request:
    files: Sequence[Path]
    """The baseline's and the candidate's, or one file."""
    across: Across | None = None
    metric: str | None = None
    options: Options = field(default_factory=Options)
    """Only the gates, configuration, output, facts and command count."""


def diff(request: Request) -> Result:
    """Raises InputError for bad input."""
    if out := request.options.out:
        require_writable(out)
        if out.exists() and any(file.exists() and out.samefile(file) for file in request.files):
            raise InputError(f"--out would replace {out}, which is an input. Name another file.")
    runs = _runs([reading.open_source(file, request.metric) for file in request.files])
    result = _dated(_judged(runs, request))
    if out:
        store.save(result, out)
    return result


def _judged(runs: Sequence[Result], request: Request) -> Result:
    options = request.options
    if request.across:
        runs = pairing.sides_across(runs, request.across)
    result = two_sided(*runs) if len(runs) == 2 else runs[0]
    if not result.run_id:
        result = replace(
            result,
            run_id=uuid.uuid4().hex,
            speedstats_version=__version__,
            command=options.command,
        )
    result = replace(result, meta={**result.meta, **options.meta})
    result = regating.gated(result, options, load_config(options.config))
    _require_gates_applied(result, options)
    return result


def load_any(path: Path, options: Options) -> Result:
    """Our own result as it was judged, or another tool's as `diff` would judge it."""
    source = reading.open_source(path)
    return own.read(source) or _dated(judged_alone(source, options))


def judged_alone(source: Source, options: Options) -> Result:
    return _judged(_runs([source]), Request(files=[source.path], options=options))


def _dated(result: Result) -> Result:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return replace(result, started_at=result.started_at or now)


def _require_gates_applied(result: Result, options: Options) -> None:
    """A limit that no case can be held to would always pass."""
    typed = {
        "min_speed": (options.min_speed, "two sides with numbers"),
        "max_time": (options.max_time_ms, "a unit of time"),
        "max_memory": (options.max_memory_bytes, "a size"),
    }
    applied = {gate.kind for case in result.cases for gate in case.gates}
    for kind, (limit, needed) in typed.items():
        if limit and kind not in applied and result.outcome != "error":
            raise InputError(f"No case has {needed}. Leave --{kind.replace('_', '-')} out.")


def _runs(sources: Sequence[Source]) -> list[Result]:
    found = [reading.read(source) for source in sources]
    if len(found) == 1:
        return [found[0]] if isinstance(found[0], Result) else [*found[0]]
    runs = [each if isinstance(each, Result) else each[1] for each in found]
    # Of the compiler benchmarks' files, some give no latency. The speedup is in them all.
    metrics = {frozenset(case.metric.name for case in run.cases) for run in runs}
    if metrics == {frozenset(["abs_latency"]), frozenset(["speedup"])} and not sources[0].metric:
        return _runs([replace(source, metric="speedup") for source in sources])
    return runs


def two_sided(baseline: Result, candidate: Result) -> Result:
    """From each run's candidate. Not judged yet."""
    runs = (baseline, candidate)
    for run in runs:
        if len({case.id for case in run.cases}) < len(run.cases):
            raise InputError("A result has two cases with one id. Repeat the run that wrote it.")
    absent = [_UNLISTED if FAILURES_ONLY in run.warnings else _ABSENT for run in runs]
    pairs = pairing.pairs(baseline.cases, candidate.cases)
    result = Result(
        kind="diff",
        outcome="error",
        complete=baseline.complete and candidate.complete,
        started_at=candidate.started_at,
        suite=candidate.suite,
        baseline=baseline.candidate,
        candidate=candidate.candidate,
        machines=candidate.machines,
        cases=tuple(pairing.joined(before, after, absent) for before, after in pairs),
    )
    return replace(result, warnings=tuple(_doubts(baseline, candidate, result)))


def _doubts(baseline: Result, candidate: Result, result: Result) -> Iterator[Notice]:
    sides = [(c.baseline, c.candidate) for c in result.cases if c.baseline]
    timed = [pair for pair in sides if all(side.value is not None for side in pair)]
    if FAILURES_ONLY in (*baseline.warnings, *candidate.warnings):
        yield FAILURES_ONLY
    yield from _split_by_an_axis(result)
    if not timed:
        return
    yield _APART
    if any(0 < min(len(side.trials) for side in pair) < CONFIRMING_TRIALS for pair in timed):
        yield Notice(
            code="few_trials",
            message=f"Some samples come from fewer than {CONFIRMING_TRIALS} processes a side. "
            "Their intervals may leave out how processes differ, so they confirm nothing.",
        )
    yield from _other_machines(*([*run.machines.values()] for run in (baseline, candidate)))
    allocators = [run.settings.allocator for run in (baseline, candidate)]
    if all(allocators) and allocators[0] != allocators[1]:
        yield Notice(
            code="machines",
            message=f"The baseline ran with the {allocators[0]} allocator and the candidate with "
            f"the {allocators[1]} one, which alone can change the times.",
            remedy="Measure both with the same.",
        )
    if baseline.settings.threads != candidate.settings.threads:
        yield Notice(
            code="machines",
            message="The runs were given different numbers of threads, which alone can change "
            "the times.",
            remedy="Measure both with the same --threads.",
        )


def _split_by_an_axis(result: Result) -> Iterator[Notice]:
    gone = {case.workload: case.params for case in result.cases if case.candidate is _ABSENT}
    fresh = [case for case in result.cases if case.baseline is _ABSENT and case.workload in gone]
    axes = Counter(
        key for case in fresh for key, _ in case.params.items() - gone[case.workload].items()
    )
    for axis, count in axes.most_common(1):
        yield Notice(
            code="unmatched",
            message=f"{counted(count, 'case')} found no match, "
            f"since {axis} differs between the files.",
            remedy=f"If {axis} is no setting, take that column out, or use --across {axis}.",
        )


def _other_machines(before: Sequence[Machine], after: Sequence[Machine]) -> Iterator[Notice]:
    def differences(*names: str) -> list[str]:
        found = (
            [
                sorted({str(v)[:100] for m in side if (v := getattr(m, name))})
                for side in (before, after)
            ]
            for name in names
        )
        return [
            f"{name} {', '.join(a)} against {', '.join(b)}"
            for name, (a, b) in zip(names, found, strict=True)
            if a and b and a != b
        ]

    if hardware := differences("cpu", "accelerator", "cores"):
        yield Notice(
            code="machines",
            message=f"The machines differ: {'; '.join(hardware)}.",
            remedy="The ratios compare them too.",
        )
    elif hosts := differences("host"):
        yield Notice(code="hosts", message=f"The runs are from different machines: {hosts[0]}.")

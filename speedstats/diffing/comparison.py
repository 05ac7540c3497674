"""Comparing stored results, from their files to a judged result."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import require_writable
from speedstats.diffing import pairing
from speedstats.diffing.pairing import Across
from speedstats.diffing.warnings import warnings_for
from speedstats.formats import native, reading
from speedstats.formats.source import Source
from speedstats.formats.tables.rows import FAILURES_ONLY
from speedstats.plan import regating
from speedstats.plan.config_file import load_config
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Result
from speedstats.results.warnings import has_warning
from speedstats.version import __version__


@dataclass(frozen=True, kw_only=True)
class Request:
    files: Sequence[Path]
    """These are the baseline's and the candidate's files, or a single file."""
    across: Across | None = None
    metric: str | None = None
    options: Options = field(default_factory=Options)
    """Only the gates, the configuration, `out`, `meta` and `command` are used."""


def diff(request: Request) -> Result:
    """Read, pair and judge the files. Raise InputError for bad input."""
    if out := request.options.out:
        require_writable(out)
        if out.exists() and any(file.exists() and out.samefile(file) for file in request.files):
            raise InputError(f"--out would replace {out}, which is an input. Name another file.")
    runs = _runs([reading.open_source(file, request.metric) for file in request.files])
    result = _with_date(_judged(runs, request))
    if out:
        store.save(result, out)
    return result


def _judged(runs: Sequence[Result], request: Request) -> Result:
    options = request.options
    if request.across:
        runs = pairing.sides_across(runs, request.across)
    result = _combine(*runs) if len(runs) == 2 else runs[0]
    if not result.run_id:
        result = replace(
            result, run_id=uuid.uuid4().hex, speedstats_version=__version__, command=options.command
        )
    result = replace(result, meta={**result.meta, **options.meta})
    result = regating.gated(result, options, load_config(options.config))
    _require_gates_applied(result, options)
    return result


def load_any(path: Path, options: Options) -> Result:
    """Load a speedstats result as it was judged, or judge another tool's file as `diff` does."""
    source = reading.open_source(path)
    return native.read(source) or _with_date(judge_file(source, options))


def judge_file(source: Source, options: Options) -> Result:
    return _judged(_runs([source]), Request(files=[source.path], options=options))


def _with_date(result: Result) -> Result:
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return replace(result, started_at=result.started_at or now)


def _require_gates_applied(result: Result, options: Options) -> None:
    """Refuse a limit that applies to no case, because it would always pass."""
    limits = {
        "min_speed": (options.min_speed, "two sides with numbers"),
        "max_time": (options.max_time_ms, "a unit of time"),
        "max_memory": (options.max_memory_bytes, "a size"),
    }
    applied = {gate.kind for case in result.cases for gate in case.gates}
    for kind, (limit, needed) in limits.items():
        if limit and kind not in applied and result.outcome != "error":
            raise InputError(f"No case has {needed}. Leave --{kind.replace('_', '-')} out.")


def _runs(sources: Sequence[Source]) -> list[Result]:
    found = [reading.read(source) for source in sources]
    if len(found) == 1:
        return [found[0]] if isinstance(found[0], Result) else [*found[0]]
    runs = [each if isinstance(each, Result) else each[1] for each in found]
    # Some files of PyTorch's compiler benchmarks have no latency, but all have a speedup.
    metrics = {frozenset(case.metric.name for case in run.cases) for run in runs}
    if metrics == {frozenset(["abs_latency"]), frozenset(["speedup"])} and not sources[0].metric:
        return _runs([replace(source, metric="speedup") for source in sources])
    return runs


def _combine(baseline: Result, candidate: Result) -> Result:
    """Pair the candidate sides of two runs into one result, which is not judged yet."""
    runs = (baseline, candidate)
    for run in runs:
        if len({case.id for case in run.cases}) < len(run.cases):
            raise InputError("A result has duplicate case ids. Repeat the run that wrote it.")
    absent = [
        pairing.UNLISTED if has_warning(run, FAILURES_ONLY.code) else pairing.ABSENT for run in runs
    ]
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
    return replace(result, warnings=tuple(warnings_for(baseline, candidate, result)))

"""Comparing stored results, from their files to a judged result."""

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import require_writable
from speedstats.diffing import pairing
from speedstats.diffing.pairing import Across
from speedstats.diffing.warnings import reading_warnings, warnings_for
from speedstats.formats import native, reading, selection, sides
from speedstats.formats.choices import Choices
from speedstats.formats.entries import FAILURES_ONLY
from speedstats.formats.reading import Contents
from speedstats.formats.source import Source
from speedstats.plan import regating
from speedstats.plan.config import Config
from speedstats.plan.config_file import load_config
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Columns, Result
from speedstats.results.redacting import redacted
from speedstats.results.warnings import has_warning
from speedstats.version import __version__

Input = Path | Result
"""An input is a file, a folder of files, or a run that has been loaded from the history."""


@dataclass(frozen=True, kw_only=True)
class Request:
    sides: Sequence[Sequence[Input]]
    """These are the baseline's inputs and the candidate's, or those of a single side."""
    across: Across | None = None
    choices: Choices = field(default_factory=Choices)
    options: Options = field(default_factory=Options)
    """Only the gates, the configuration, `out`, `meta` and `command` are used."""


def diff(request: Request) -> Result:
    """Read, pair and judge the inputs. Raise InputError for bad input."""
    options, across = request.options, request.across
    inputs = [[one for each in side for one in _expanded(each)] for side in request.sides]
    files = list(dict.fromkeys(each for side in inputs for each in side if isinstance(each, Path)))
    if out := options.out:
        require_writable(out)
        if out.exists() and any(file.exists() and out.samefile(file) for file in files):
            raise InputError(f"--out would replace {out}, which is an input. Name another file.")
    config = load_config(options.config)
    choices = replace(
        request.choices.or_configured(config.diff), across=across.axis if across else None
    )
    contents = dict(zip(files, _read([*map(reading.open_source, files)], choices), strict=True))
    runs = [_side(side, contents, choices) for side in inputs]
    if len(inputs) == 1 and all(each.baseline for each in contents.values()) and contents:
        runs.insert(0, sides.pooled([each.baseline for each in contents.values() if each.baseline]))
    result = _with_date(
        judge(pairing.sides_across(runs, across) if across else runs, options, config)
    )
    if out:
        store.save(result, out)
    return result


def load_any(path: Path, options: Options) -> Result:
    """Load a speedstats result as it was judged, or judge another tool's file as `diff` does."""
    source = reading.open_source(path)
    if result := native.read(source):
        return result
    config = load_config(options.config)
    (found,) = reading.read([source], Choices().or_configured(config.diff))
    runs = [*filter(None, [found.baseline]), sides.latest(found.runs, path)]
    return _with_date(judge(runs, options, config))


def judge(runs: Sequence[Result], options: Options, config: Config) -> Result:
    """Compare two runs, or list the failures of one."""
    result = _combine(*runs) if len(runs) == 2 else runs[0]
    if not result.run_id:
        result = replace(
            result, run_id=uuid.uuid4().hex, speedstats_version=__version__, command=options.command
        )
    result = replace(result, meta={**result.meta, **options.meta})
    result = regating.gated(result, options, config)
    _require_gates_applied(result, options)
    return redacted(replace(result, warnings=(*result.warnings, *reading_warnings(result))))


def _expanded(given: Input) -> Sequence[Input]:
    return sides.files_in(given) if isinstance(given, Path) else [given]


def _side(inputs: Sequence[Input], contents: Mapping[Path, Contents], choices: Choices) -> Result:
    if twice := [each for each, count in Counter(map(_identity, inputs)).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice for one side, but is one run. Give it once.")
    runs = [
        sides.latest(contents[each].runs, each)
        if isinstance(each, Path)
        else selection.chosen([each], choices)[0]
        for each in inputs
    ]
    return sides.pooled(runs)


def _identity(given: Input) -> object:
    return given.resolve() if isinstance(given, Path) else id(given)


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


def _read(sources: Sequence[Source], choices: Choices) -> list[Contents]:
    found = reading.read(sources, choices)
    # Some files of PyTorch's compiler benchmarks have no latency, but all have a speedup.
    metrics = {frozenset(case.metric.name for case in each.runs[-1].cases) for each in found}
    if metrics == {frozenset(["abs_latency"]), frozenset(["speedup"])} and not choices.metrics:
        return reading.read(sources, replace(choices, metrics=("speedup",)))
    return found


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
        columns=_columns(runs),
        cases=tuple(pairing.joined(before, after, absent) for before, after in pairs),
    )
    return replace(result, warnings=tuple(warnings_for(baseline, candidate, result)))


def _columns(runs: Sequence[Result]) -> Columns | None:
    """Describe how both tables were read. A column may be in only one of them."""
    if not (found := [asdict(run.columns) for run in reversed(runs) if run.columns]):
        return None
    merged = {k: tuple(dict.fromkeys(t for own in found for t in own[k])) for k in found[0]}
    names = merged.pop("names")
    return Columns(
        names=names, **{k: tuple(t for t in own if t not in names) for k, own in merged.items()}
    )

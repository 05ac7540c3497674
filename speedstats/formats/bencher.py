"""The Bencher Metric Format (BMF): for each benchmark, a value for each measure."""

from typing import Any

from speedstats.formats import entries
from speedstats.formats.directions import metric_of
from speedstats.formats.source import Source
from speedstats.formats.tables.titles import column, metric_of_title
from speedstats.results.records import Result

TOOL = "Bencher"
_BUILT_IN_UNITS = {"latency": "ns", "throughput": "ops/s", "build_time": "s", "file_size": "B"}


def read(source: Source) -> Result | None:
    benchmarks = source.document
    if not (_has_objects(benchmarks) and all(map(_has_objects, benchmarks.values()))):
        return None
    if not all("value" in each for own in benchmarks.values() for each in own.values()):
        return None
    found = source.decode(dict[str, dict[str, dict[str, float | None]]], TOOL)
    return entries.to_run(
        (
            _entry(name, measure, figures["value"])
            for name, measures in found.items()
            for measure, figures in measures.items()
        ),
        entries.side_of(source, TOOL),
    )


def _has_objects(value: Any) -> bool:
    is_filled = isinstance(value, dict) and bool(value)
    return is_filled and all(isinstance(each, dict) for each in value.values())


def _entry(name: str, measure: str, value: float | None) -> entries.Entry:
    """The bounds are left out, since each producer means something else by them."""
    title = column(measure)
    unit, params = title.unit or _BUILT_IN_UNITS.get(title.key, ""), {"metric": title.key}
    entry = entries.Entry(
        id=entries.case_id(name, params),
        workload=name,
        params=params,
        metric=metric_of_title(measure) if title.unit else metric_of(title.key, unit),
        unit=unit,
    )
    return entries.with_figure(entry, value)

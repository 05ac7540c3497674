"""Applying `--metric` and `--better` to runs of any format."""

import fnmatch
import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.formats import entries
from speedstats.formats.choices import Choices
from speedstats.formats.tables.titles import is_spread, names_metric
from speedstats.results.records import Case, Metric, Result

_names_metric = functools.lru_cache(maxsize=4096)(names_metric)
_is_spread = functools.lru_cache(maxsize=4096)(is_spread)


def chosen(runs: Sequence[Result], choices: Choices) -> list[Result]:
    """Keep the metrics that were asked for, or else all but spreads, with the stated directions."""
    names = sorted({case.metric.name for run in runs for case in run.cases})
    wanted = [each for each in choices.metrics if any(_names_metric(each, n) for n in names)]
    if names and (missing := {*choices.metrics} - {*wanted} - choices.optional):
        columns = [title for run in runs[:1] if run.columns for title in run.columns.ignored]
        raise InputError(
            f"it has no metric {min(missing)!r}. "
            f"Leave --metric out, or use {listed([*names, *columns], 20)}."
        )
    kept = {name for name in names if any(_names_metric(each, name) for each in wanted)}
    kept = kept or {name for name in names if not _is_spread(name)}
    if names and not kept:
        raise InputError(f"it has only spreads, such as {names[0]}, and no value. Add the mean.")
    return [
        replace(run, cases=tuple(_directed(c, choices) for c in run.cases if c.metric.name in kept))
        for run in runs
    ]


def joined(runs: Sequence[Result], metrics: Sequence[str]) -> Result:
    """Join readings of one run for several metrics. Cases that share an id get a metric axis."""
    cases = {
        (case.id, case.metric.name): case
        for run, metric in zip(runs, metrics, strict=True)
        for case in run.cases
        if _names_metric(metric, case.metric.name)
    }
    counts = Counter(case_id for case_id, _ in cases)

    def named(case: Case) -> Case:
        axis = {"metric": case.metric.name}
        return replace(case, id=entries.case_id(case.id, axis), params=case.params | axis)

    found = tuple(named(case) if counts[case.id] > 1 else case for case in cases.values())
    return replace(runs[0], cases=found or runs[0].cases)


def require_directions_used(runs: Sequence[Result], choices: Choices) -> None:
    cases = [case for run in runs for case in run.cases]
    for name in sorted(choices.better.keys() - choices.optional):
        if cases and not any(_is_meant(name, case) for case in cases):
            known = listed(sorted({case.metric.name for case in cases}), 20)
            raise InputError(f"--better names {name!r}, but the metrics are: {known}.")


def _directed(case: Case, choices: Choices) -> Case:
    for name, better in reversed(list(choices.better.items())):
        if _is_meant(name, case):
            return replace(case, metric=Metric(name=case.metric.name, better=better))
    return case


def _is_meant(name: str, case: Case) -> bool:
    """A file whose cases' names hold their metrics needs a pattern, such as `*gbps*`."""
    is_case = name == case.id or fnmatch.fnmatchcase(case.id, name)
    return is_case or _names_metric(name, case.metric.name)

"""Warnings about what makes two stored runs hard to compare."""

import shlex
from collections import Counter
from collections.abc import Iterator

from speedstats.core.text import counted, listed
from speedstats.diffing.pairing import ABSENT
from speedstats.formats.entries import FAILURES_ONLY
from speedstats.method.statuses import is_on_accelerator
from speedstats.method.stored_cases import CONFIRMING_TRIALS
from speedstats.results.records import Notice, Result
from speedstats.results.warnings import has_warning


def warnings_for(baseline: Result, candidate: Result, result: Result) -> Iterator[Notice]:
    """Yield the warnings for `result`, which pairs the cases of the two runs."""
    if any(has_warning(run, FAILURES_ONLY.code) for run in (baseline, candidate)):
        yield FAILURES_ONLY
    inherited = (*baseline.warnings, *candidate.warnings)
    yield from (each for each in inherited if each.code in ("latest_run", "different_days"))
    yield from _unmatched(result)
    pairs = [(case.baseline, case.candidate) for case in result.cases if case.baseline]
    timed = [pair for pair in pairs if all(side.value is not None for side in pair)]
    if not timed:
        return
    yield Notice(
        code="not_interleaved",
        message="These runs were stored, not interleaved, so whatever else changed between them is "
        "part of each ratio.",
        remedy="speedstats compare measures both sides in alternation.",
    )
    if any(0 < min(len(side.trials) for side in pair) < CONFIRMING_TRIALS for pair in timed):
        yield Notice(
            code="few_trials",
            message=f"Some samples come from fewer than {CONFIRMING_TRIALS} processes a side. "
            "Their intervals may leave out how processes differ, so they confirm nothing.",
        )
    yield from _different_conditions(baseline, candidate)


def reading_warnings(result: Result) -> Iterator[Notice]:
    """Yield a warning for each guess that the judged result may depend on."""
    if result.kind != "diff" and not result.columns:
        return
    if result.columns and (differing := result.columns.differing):
        yield Notice(
            code="ignored_columns",
            message="These columns can differ between rows of the same name, and were ignored as "
            f"measurements: {listed(differing, 10)}.",
            remedy="If one is a setting, give --key for each column that names a case. To compare "
            "one, give --metric.",
        )
    changed = (c for c in result.cases if c.relative_speed and c.verdict != "same")
    if names := sorted({c.metric.name for c in changed if c.metric.direction != "known"}):
        yield Notice(
            code="direction",
            message=f"Nothing says for sure whether higher or lower is better for "
            f"{listed(names, 10)}, so no change is called faster.",
            remedy=f"Give --better {shlex.quote(f'{names[0]}=higher')}, or =lower.",
        )


def _unmatched(result: Result) -> Iterator[Notice]:
    gone = {(c.workload, c.metric): c.params for c in result.cases if c.candidate is ABSENT}
    differences = (
        case.params.items() - gone[case.workload, case.metric].items()
        for case in result.cases
        if case.baseline is ABSENT and (case.workload, case.metric) in gone
    )
    for axis, count in Counter(key for items in differences for key, _ in items).most_common(1):
        yield Notice(
            code="unmatched",
            message=f"{counted(count, 'case')} found no match, "
            f"since {axis} differs between the files.",
            remedy=f"To compare across it, use --across {axis}. If it is not a setting, name the "
            "columns that are with --key.",
        )


def _different_conditions(baseline: Result, candidate: Result) -> Iterator[Notice]:
    if hardware := _machine_differences(baseline, candidate, "cpu", "accelerator", "cores"):
        message = f"The machines differ: {hardware}."
        yield Notice(code="machines", message=message, remedy="The ratios include that difference.")
    elif hosts := _machine_differences(baseline, candidate, "host"):
        yield Notice(code="hosts", message=f"The runs are from different machines: {hosts}.")
    old, new = baseline.settings, candidate.settings
    if old.allocator and new.allocator and old.allocator != new.allocator:
        yield Notice(
            code="machines",
            message=f"The baseline ran with the {old.allocator} allocator and the candidate with "
            f"the {new.allocator} one, which alone can change the times.",
            remedy="Measure both with the same --allocator.",
        )
    ways = [(each.loop or "classic", each.tf32 or "default") for each in (old, new)]
    are_measured = old.allocator and new.allocator
    if (
        are_measured
        and ways[0] != ways[1]
        and all(any(map(is_on_accelerator, r.cases)) for r in (baseline, candidate))
    ):
        yield Notice(
            code="machines",
            message="The runs had different loops or settings of TF32, which alone can change "
            "the times.",
            remedy="Measure both with the same --loop and --tf32.",
        )
    if old.threads != new.threads:
        yield Notice(
            code="machines",
            message="The runs were given different numbers of threads, which alone can change "
            "the times.",
            remedy="Measure both with the same --threads.",
        )


def _machine_differences(baseline: Result, candidate: Result, *fields: str) -> str:
    def values(run: Result, field: str) -> str:
        found = filter(None, (getattr(machine, field) for machine in run.machines.values()))
        return ", ".join(sorted({str(value)[:100] for value in found}))

    rows = [(field, values(baseline, field), values(candidate, field)) for field in fields]
    return "; ".join(f"{field} {a} against {b}" for field, a, b in rows if a and b and a != b)

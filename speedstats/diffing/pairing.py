"""Pairing the cases of two stored runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from speedstats.core.errors import InputError
from speedstats.core.records import replace
from speedstats.core.units import scale_of
from speedstats.formats.entries import BLANK_CASE, case_id, plain_spelling
from speedstats.method.case_state import SOURCE_DIFFERS
from speedstats.method.stored_cases import is_valueless, matches_without_shape
from speedstats.plan import axes
from speedstats.results.records import Case, Fault, Measurement, Result

ABSENT = Measurement(status="missing", unit="", fault=Fault(message="Its file lacks the case."))
UNLISTED = Measurement(status="ok", unit="")
"""A file that lists only failures leaves out the cases that pass."""
_MAX_EARLY_FAILURES = 200
_MATCHES: tuple[Callable[[Case], str], ...] = (
    lambda case: case.id,
    lambda case: plain_spelling(case.id).casefold(),
    lambda case: plain_spelling(case.alias or case.id).casefold(),
)
"""These are the ways to match two cases, from the most exact on."""
Pair = tuple[Case | None, Case | None]


@dataclass(frozen=True)
class Across:
    """The axis that differs between the sides, and optionally its value on each side."""

    axis: str
    values: tuple[str, ...] = ()


def pairs(baseline: Sequence[Case], candidate: Sequence[Case]) -> list[Pair]:
    """Pair the cases in the candidate's order. Those that only the baseline has come last."""
    matched: dict[str, Case] = {}
    unmatched = list(baseline)
    for key in _MATCHES:
        if not unmatched or len(matched) == len(candidate):
            break
        waiting = {key(case): case for case in unmatched}
        for case in candidate:
            if case.id not in matched and key(case) in waiting:
                matched[case.id] = waiting.pop(key(case))
        taken = {case.id for case in matched.values()}
        unmatched = [case for case in unmatched if case.id not in taken]
    added = [case for case in candidate if case.id not in matched]
    loose = list(_loose_pairs(unmatched, added))
    loose += [(a, b) for b, a in _loose_pairs(added, unmatched)]
    before, after = {a.id for a, _ in loose}, {b.id for _, b in loose}
    return [
        *((matched.get(case.id), case) for case in candidate if case.id not in after),
        *loose,
        *((case, None) for case in unmatched if case.id not in before),
    ]


def _loose_pairs(failed: Sequence[Case], others: Sequence[Case]) -> Iterator[tuple[Case, Case]]:
    """Pair cases that failed early, and so lack a shape, with the cases that they stand for."""
    by_workload: dict[str, list[Case]] = {}
    for case in failed:
        if case.candidate.fault and "input_shape" not in case.params:
            by_workload.setdefault(case.workload, []).append(case)
    for case in others:
        early = by_workload.get(case.workload, [])[:_MAX_EARLY_FAILURES]
        if found := next(
            (each for each in early if matches_without_shape(each.params, case.params)), None
        ):
            yield found, case


def joined(baseline: Case | None, candidate: Case | None, absent: Sequence[Measurement]) -> Case:
    """Return one case with both sides. `absent` has each side's stand-in for a missing case."""
    found = [case for case in (candidate, baseline) if case]
    fullest = max(found, key=lambda case: len(case.params))
    valued = [case for case in found if case.candidate.value is not None]
    if len(valued) == 2:
        _require_comparable(valued[1], valued[0])
    hashes = {case.candidate.workload_hash for case in found} - {None}
    return replace(
        BLANK_CASE,
        id=fullest.id,
        workload=fullest.workload,
        params=fullest.params,
        metric=min((c.metric for c in valued or found), key=lambda m: m.direction != "known"),
        machine=candidate.machine if candidate else None,
        same_work="differs" if len(hashes) > 1 else "unchecked",
        same_work_policy="warn",
        same_work_notes=(SOURCE_DIFFERS,) if len(hashes) > 1 else (),
        baseline=baseline.candidate if baseline else absent[0],
        candidate=candidate.candidate if candidate else absent[1],
    )


def _require_comparable(baseline: Case, candidate: Case) -> None:
    units = [case.candidate.unit for case in (baseline, candidate)]
    if scale_of(units[0])[0] != scale_of(units[1])[0] and not is_valueless(candidate):
        first, second = (repr(unit[:40]) if unit else "no unit" for unit in units)
        raise InputError(
            f"The case {candidate.id[:200]!r} has {first} in the baseline and {second} in the "
            "candidate, which do not convert. Fix the unit, or choose a metric with --metric."
        )
    are_known = baseline.metric.direction == candidate.metric.direction == "known"
    if are_known and baseline.metric.better != candidate.metric.better:
        raise InputError(
            f"For the case {candidate.id[:200]!r}, {baseline.metric.better} is better in the "
            f"baseline and {candidate.metric.better} in the candidate. Give both one metric."
        )


def sides_across(runs: Sequence[Result], across: Across) -> tuple[Result, Result]:
    """Make two sides from one run or two, with the axis removed from their cases."""
    seen = [sorted({v for c in run.cases if (v := _value(c, across.axis))}) for run in runs]
    wanted = across.values or tuple(value for each in seen for value in each)
    if len(wanted) != 2 or wanted[0] not in seen[0] or wanted[1] not in seen[-1]:
        if not across.values and sorted(map(len, seen)) == [0, 1]:  # One file lacks the axis.
            return _side(runs[0], across.axis, None), _side(runs[1], across.axis, None)
        if found := ", ".join(dict.fromkeys(value[:40] for each in seen for value in each[:10])):
            raise InputError(
                f"--across needs one value of {across.axis} for each side, and the cases have "
                f"{found}. Name two, as in --across {across.axis}=BASELINE,CANDIDATE."
            )
        known = ", ".join(sorted({key for r in runs for c in r.cases for key in c.params})[:20])
        raise InputError(f"No case has the axis {across.axis}. The axes are: {known or 'none'}.")
    return _side(runs[0], across.axis, wanted[0]), _side(runs[-1], across.axis, wanted[1])


def _value(case: Case, axis: str) -> str:
    return axes.text(case.params.get(axis, ""))


def _side(run: Result, axis: str, value: str | None) -> Result:
    cases = []
    for case in run.cases:
        if value is None or _value(case, axis) == value:
            params = {key: each for key, each in case.params.items() if key != axis}
            cases.append(replace(case, id=case_id(case.workload, params), params=params))
    if len({case.id for case in cases}) < len(cases):
        raise InputError(f"Without {axis}, some cases have the same axes. Leave --across out.")
    side = run.candidate
    if side and value:
        side = replace(side, origin=f"{side.origin or side.target}, {axis}={value}")
    return replace(run, cases=tuple(cases), candidate=side)

"""Grouping the regressions of a result into signals for a maintainer, one for each cause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from speedstats.causes.changes import Where, causes_of, changed_cases, workload_of
from speedstats.method.case_state import is_noisy
from speedstats.results.records import Case, Change, Result, Side
from speedstats.results.signatures import signature
from speedstats.results.warnings import has_warning


@dataclass(frozen=True, kw_only=True)
class Signal:
    change: Change
    cases: tuple[Case, ...]
    """The worst case comes first."""
    where: Where = field(default_factory=dict)
    """These are the axis values of the cause. It is empty if the cases share no cause."""
    signature: str = ""
    """This identifies the cause. For a failure, it is the error's signature."""
    sides: tuple[Side | None, Side | None] | None = None
    """These are the builds before and after, if they differ from the result's sides."""
    title: str = ""
    """This replaces the title that would be made from the cases."""


def signals(result: Result, *, with_suspects: bool = False) -> list[Signal]:
    """List failures, slowdowns, then vanished cases. A suspect is a slowdown not yet believed."""
    failed, slower, removed = (
        [case for case in changed_cases(result, change) if not case.mute]
        for change in ("failed", "slower", "removed")
    )
    if not with_suspects or is_noisy(result):
        slower = [case for case in slower if is_credible(case, result)]
    slower.sort(key=lambda case: case.relative_speed.estimate if case.relative_speed else 1)
    return [
        *(
            Signal(change="failed", cases=tuple(group), signature=text)
            for text, group in by_signature(failed).items()
        ),
        *_by_cause(result, "slower", slower),
        *_by_cause(result, "removed", removed),
    ]


def is_credible(case: Case, result: Result) -> bool:
    """Tell whether a change is not explained by noise, the machines or an edited workload."""
    if result.kind != "diff":
        return True
    machines_differ = has_warning(result, "machines")
    return bool(case.stands_out) and case.same_work != "differs" and not machines_differ


def by_signature(cases: Iterable[Case]) -> dict[str, list[Case]]:
    """Group cases by the signature of the candidate's failure, largest group first."""
    found: dict[str, list[Case]] = {}
    for case in cases:
        fault = case.candidate.fault
        text = fault and (fault.signature or signature(fault.message))
        found.setdefault(text or case.candidate.status, []).append(case)
    return dict(sorted(found.items(), key=lambda item: (-len(item[1]), item[0])))


def _by_cause(result: Result, change: Change, cases: Sequence[Case]) -> Iterator[Signal]:
    causes = [cause for cause in causes_of(result) if cause.change == change] if cases else []
    for cause in sorted(causes, key=lambda cause: -len(cause.cases)):
        ids = set(cause.cases)
        if group := tuple(case for case in cases if case.id in ids):
            yield Signal(change=change, cases=group, where=cause.where)
        cases = [case for case in cases if case.id not in ids]
    if cases:
        workload, *others = {workload_of(case) for case in cases}
        where: Where = {"workload": workload} if workload and not others and len(cases) > 1 else {}
        yield Signal(change=change, cases=tuple(cases), where=where)

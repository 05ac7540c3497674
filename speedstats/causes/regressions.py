"""The changes in a result that deserve a maintainer's attention, one signal for each cause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from speedstats.causes.changes import Where, causes_of, changed_cases, shared_values
from speedstats.results.records import Case, Change, Result, Side
from speedstats.results.signatures import signature


@dataclass(frozen=True, kw_only=True)
class Signal:
    change: Change
    cases: tuple[Case, ...]
    """The worst first."""
    where: Where = field(default_factory=dict)
    """Empty for cases that have no cause in common."""
    signature: str = ""
    """A failure's, or anything else that names this one cause."""
    sides: tuple[Side | None, Side | None] | None = None
    """Before and after, where those are not the result's."""
    title: str = ""
    """Where the cases alone would not say it."""


def signals(result: Result, *, with_suspects: bool = False) -> list[Signal]:
    """Failures first, then slowdowns, then vanished cases. Suspects need measuring again."""
    failed, slower, removed = (
        [case for case in changed_cases(result, change) if not case.mute]
        for change in ("failed", "slower", "removed")
    )
    is_noisy = result.noise is not None and result.noise.is_two_way
    slower = [c for c in slower if is_believed(c, result) or (with_suspects and not is_noisy)]
    slower.sort(key=lambda case: case.relative_speed.estimate if case.relative_speed else 1)
    return [
        *(
            Signal(change="failed", cases=tuple(own), signature=text)
            for text, own in by_signature(failed).items()
        ),
        *_by_cause(result, "slower", slower),
        *_by_cause(result, "removed", removed),
    ]


def is_believed(case: Case, result: Result) -> bool:
    """Whether a slower or faster case is so by more than noise, machines or its own source."""
    if result.kind != "diff":
        return True
    is_alike = case.same_work != "differs" and all(w.code != "machines" for w in result.warnings)
    return bool(case.stands_out) and is_alike


def by_signature(cases: Iterable[Case]) -> dict[str, list[Case]]:
    """By the candidate's failure, the commonest first."""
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
        if own := tuple(case for case in cases if case.id in ids):
            yield Signal(change=change, cases=own, where=cause.where)
        cases = [case for case in cases if case.id not in ids]
    if cases:
        workload = shared_values(cases).get("workload")
        where = {"workload": workload} if workload and len(cases) > 1 else {}
        yield Signal(change=change, cases=tuple(cases), where=where)

"""The notes under the table, which a reader can act on, and the asides, which only inform."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from speedstats.core.text import log_tail, sentence
from speedstats.core.units import duration_text
from speedstats.method import case_state, crowding
from speedstats.method.conditions import Conditions
from speedstats.reports import breakdown, device_time, figures, sides, verdicts
from speedstats.results.records import Case, Notice, Result

_ON_PRECISION = frozenset({"busy", "drift", "uneven"})
"""These warnings explain a wide interval. Once a case is settled, they call for nothing."""


@dataclass(frozen=True)
class Note:
    text: str
    log: tuple[str, ...] = ()


def by_case(result: Result, shown: Sequence[Case]) -> list[list[Note]]:
    """Return each case's notes. Identical notes compare equal, so that a report can merge them."""
    advice = _settling_advice(result)
    general, names = set(result.warnings), sides.names(result)
    return [
        [
            *_faults(result, case, names),
            *_known_or_muted(case),
            *_different_work(case),
            *map(Note, figures.break_even(case)),
            *(
                Note(warning_text(each))
                for each in case.warnings
                if each not in general and not _is_aside(each, case)
            ),
            *_unsure(result, case, advice),
        ]
        for case in shown
    ]


def asides(result: Result, case: Case) -> list[str]:
    """Return what is worth recording of a case, although there is nothing to do about it."""
    details = " ".join(map(sentence, case.same_work_notes))
    has_details = details and case.same_work != "differs" and result.kind != "run"
    warnings = [w for w in case.warnings if _is_aside(w, case) and w not in result.warnings]
    return [
        *breakdown.sentences(case),
        *device_time.shares(case),
        *figures.unjudged(case),
        *([f"Same work {case.same_work}: {details}"] if has_details else []),
        *(sentence(warning.message) for warning in warnings),
    ]


def build_notes(result: Result) -> list[Note]:
    return [Note(f.message, log_tail(f.log)) for f in sides.build_faults(result).values()]


def general_warnings(result: Result) -> list[str]:
    return [f"Warning: {warning_text(each)}" for each in dict.fromkeys(result.warnings)]


def warning_text(warning: Notice) -> str:
    return f"{sentence(warning.message)} {warning.remedy}".strip()


def _faults(result: Result, case: Case, names: dict[str, str]) -> Iterator[Note]:
    for role, name in names.items():
        side = sides.measurement(case, role)
        if side and side.fault and (side.status, result.kind) != ("missing", "diff"):
            status = verdicts.status_text(result, side.status)
            yield Note(f"{name} ({status}): {side.fault.message}", log_tail(side.fault.log))


def _known_or_muted(case: Case) -> Iterator[Note]:
    if case.failure == "known" and case.known_failure:
        yield Note(sentence(f"Known: {case.known_failure}"))
    if case.mute:
        yield Note(sentence(case.mute))


def _is_aside(warning: Notice, case: Case) -> bool:
    is_settled = case_state.was_timed(case) and not case_state.is_open(case)
    return is_settled and (warning.code in _ON_PRECISION or not warning.remedy)


def _different_work(case: Case) -> Iterator[Note]:
    details = " ".join(map(sentence, case.same_work_notes))
    if case.same_work == "differs":
        remedy = " If that is meant, use --same-work warn." if case.verdict == "mismatch" else ""
        yield Note(f"The sides did different work{': ' + details if details else '.'}{remedy}")


def _unsure(result: Result, case: Case, advice: str) -> Iterator[Note]:
    if case_state.is_memory_open(case):
        yield Note("The candidate's peak memory is too close to its limit to tell, or is unknown.")
    if (
        result.kind == "diff"
        or not case_state.is_open(case)
        or crowding.invalidates_all(case, Conditions.of(result))
    ):
        return
    if case.settle_s is not None or result.settings.trials is not None:
        yield Note(advice)
    elif case.confirmed and result.complete:
        yield Note("More time would probably not settle it.")


def _settling_advice(result: Result) -> str:
    """Return one piece of advice for all the open cases, because they share one budget."""
    open_cases = [case for case in result.cases if case_state.is_open(case)]
    if result.settings.trials is not None:
        return (
            f"More trials would probably settle {_them(len(open_cases))}: "
            f"raise --trials above {result.settings.trials}, or leave it out."
        )
    times_s = [case.settle_s for case in open_cases if case.settle_s is not None]
    more_s = max(sum(times_s), 1)
    return (
        f"About {duration_text(more_s)} more would probably settle {_them(len(times_s))}: "
        f"--budget {duration_text((result.duration_s or 0) + more_s)}"
    )


def _them(count: int) -> str:
    return "it" if count == 1 else f"these {count} cases"

"""What stands out in a result, in a few sentences: causes, failures and noise."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from speedstats.causes.changes import causes_of, changed_cases
from speedstats.causes.regressions import by_signature
from speedstats.core.text import clipped, counted, listed, one_line
from speedstats.method.stored_cases import is_stored
from speedstats.results.records import Case, Cause, Change, ParamValue, Result

WORDS: dict[Change, str] = {
    "failed": "failed",
    "slower": "slower",
    "removed": "no longer run",
    "faster": "faster",
}
_BARE = ("workload", "optimizer", "variant", "mode", "dtype", "execution", "scenario", "device")
_MOST_SHOWN = 3
_VALUE_CHARACTERS = 80


def sentences(result: Result) -> list[str]:
    causes = causes_of(result)
    found = []
    for change in WORDS:
        cases = changed_cases(result, change)
        found.append(_of_change(result, change, cases, [c for c in causes if c.change == change]))
        if change == "failed" and len(cases) > 1 and (is_stored(result) or len(cases) > 3):
            found += _signatures(cases)
    return [one_line(each) for each in (*found, *_noise(result)) if each]


def where_text(where: Mapping[str, ParamValue]) -> str:
    """`Adadelta with pt2`."""

    def values(keys: Iterable[str]) -> list[str]:
        return [
            clipped(str(where[key]) if key in _BARE else f"{key}={where[key]}", _VALUE_CHARACTERS)
            for key in keys
            if key in where and not isinstance(where[key], bool)
        ]

    flags = [f"{'with' if v else 'without'} {k}" for k, v in where.items() if isinstance(v, bool)]
    subject = " ".join(filter(None, [", ".join(values(_BARE[:2])), " and ".join(flags)]))
    rest = values([*_BARE[2:], *(key for key in where if key not in _BARE)])
    return ", ".join(filter(None, [subject, *rest]))


def workloads(cases: Sequence[Case]) -> list[str]:
    return sorted({case.workload or case.id for case in cases}, key=str.casefold)


def _of_change(result: Result, change: Change, cases: list[Case], causes: list[Cause]) -> str:
    is_noisy = change in ("slower", "faster") and result.noise and result.noise.is_two_way
    cases = [case for case in cases if case.stands_out] if is_noisy else cases
    if not cases or not (causes or is_stored(result)):
        return ""
    opening = f"{len(cases)} {WORDS[change]}{' beyond the noise' if is_noisy else ''}"
    if len(cases) == 1:
        return f"{opening}: {clipped(cases[0].id, 2 * _VALUE_CHARACTERS)}."
    if len(causes) == 1 and len(causes[0].cases) == len(cases):
        return f"{opening}: all {_cause_text(causes[0])}."
    if not causes:
        names = workloads(cases)
        is_named = change in ("failed", "removed") or len(names) == 1
        place = f"in {counted(len(names), 'model')}: {listed(names, 8)}"
        return f"{opening}, {place}." if is_named else f"{opening}: no cause stands out."
    causes = sorted(causes, key=lambda cause: -len(cause.cases))
    parts = [f"{len(each.cases)} are {_cause_text(each)}" for each in causes[:_MOST_SHOWN]]
    if more := causes[_MOST_SHOWN:]:
        explained = sum(len(each.cases) for each in more)
        parts.append(f"{explained} have {counted(len(more), 'other cause')}")
    if rest := len(cases) - sum(len(each.cases) for each in causes):
        parts.append(f"no cause stands out for the other {rest}")
    return f"{opening}: {'; '.join(parts)}."


def _cause_text(cause: Cause) -> str:
    return f"{where_text(cause.where)} ({len(cause.cases)} of {cause.among} such cases)"


def _signatures(cases: list[Case]) -> list[str]:
    groups = [*by_signature(cases).items()]
    more = len(groups) - _MOST_SHOWN
    return [
        *(
            f"{len(own)} with “{clipped(text, 200)}”, in {counted(len(workloads(own)), 'model')}."
            for text, own in groups[:_MOST_SHOWN]
        ),
        *([f"The other failures have {counted(more, 'more signature')}."] if more > 0 else []),
    ]


def _noise(result: Result) -> Iterator[str]:
    if not (noise := result.noise):
        return
    slower, faster = (len(changed_cases(result, way)) for way in ("slower", "faster"))
    if noise.is_two_way:
        is_alone = not any(case.stands_out for case in result.cases)
        yield (
            f"{'This' if is_alone else 'The rest'} looks like noise: of {noise.cases} cases, "
            f"{slower} are slower and {faster} faster in all, and the spread between cases is "
            f"about {math.expm1(noise.spread):.1%}."
        )
    elif slower + faster and max(noise.spread, math.log1p(result.settings.tolerance)) < abs(
        noise.shift
    ):
        yield (
            f"The whole suite moved: its median relative speed is {math.exp(noise.shift):.3g}. "
            "A change in the machine does that too."
        )

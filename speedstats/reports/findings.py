"""What stands out in a result, in a few sentences: causes, failures and noise."""

import math
from collections.abc import Iterator, Mapping, Sequence

from speedstats.causes.changes import causes_of, changed_cases
from speedstats.causes.regressions import by_signature
from speedstats.core.text import abridged, counted, listed, one_line
from speedstats.method import case_state, suite_noise
from speedstats.method.stored_cases import is_stored
from speedstats.results.records import Case, Cause, Change, ParamValue, Result

WORDS: dict[Change, str] = {
    "failed": "failed",
    "slower": "slower",
    "removed": "no longer run",
    "faster": "faster",
}
_SUBJECT_AXES = ("workload", "optimizer")
_UNLABELLED_AXES = (*_SUBJECT_AXES, "variant", "mode", "dtype", "execution", "scenario", "device")
_MAX_SHOWN = 3
_VALUE_CHARACTERS = 80


def sentences(result: Result) -> list[str]:
    causes = causes_of(result)
    found = []
    for change in WORDS:
        cases = changed_cases(result, change)
        own_causes = [cause for cause in causes if cause.change == change]
        found.append(_change_sentence(result, change, cases, own_causes))
        if change == "failed" and len(cases) > 1 and (is_stored(result) or len(cases) > 3):
            found += _signature_sentences(cases)
    return [one_line(each) for each in (*found, *_noise_sentences(result)) if each]


def where_text(where: Mapping[str, ParamValue]) -> str:
    """Put a cause's axis values into words, such as `Adadelta with pt2`."""
    flags = [f"{'with' if v else 'without'} {k}" for k, v in where.items() if isinstance(v, bool)]
    texts = {}
    for key in dict.fromkeys([*_UNLABELLED_AXES, *where]):
        if key in where and not isinstance(where[key], bool):
            text = str(where[key]) if key in _UNLABELLED_AXES else f"{key}={where[key]}"
            texts[key] = abridged(text, _VALUE_CHARACTERS)
    names = [texts.pop(key) for key in _SUBJECT_AXES if key in texts]
    subject = " ".join(filter(None, [", ".join(names), " and ".join(flags)]))
    return ", ".join(filter(None, [subject, *texts.values()]))


def workloads(cases: Sequence[Case]) -> list[str]:
    return sorted({case.workload or case.id for case in cases}, key=str.casefold)


def _change_sentence(result: Result, change: Change, cases: list[Case], causes: list[Cause]) -> str:
    is_noisy = change in ("slower", "faster") and case_state.is_noisy(result)
    cases = [case for case in cases if case.stands_out] if is_noisy else cases
    if not cases or not (causes or is_stored(result)):
        return ""
    opening = f"{len(cases)} {WORDS[change]}{' beyond the noise' if is_noisy else ''}"
    if len(cases) == 1:
        return f"{opening}: {abridged(cases[0].id, 2 * _VALUE_CHARACTERS)}."
    if len(causes) == 1 and len(causes[0].cases) == len(cases):
        return f"{opening}: all {_cause_text(causes[0])}."
    if not causes:
        names = workloads(cases)
        is_named = change in ("failed", "removed") or len(names) == 1
        place = f"in {counted(len(names), 'model')}: {listed(names, 8)}"
        return f"{opening}, {place}." if is_named else f"{opening}: no cause stands out."
    causes = sorted(causes, key=lambda cause: -len(cause.cases))
    parts = [f"{len(each.cases)} are {_cause_text(each)}" for each in causes[:_MAX_SHOWN]]
    if more := causes[_MAX_SHOWN:]:
        explained = sum(len(each.cases) for each in more)
        parts.append(f"{explained} have {counted(len(more), 'other cause')}")
    if rest := len(cases) - sum(len(each.cases) for each in causes):
        parts.append(f"no cause stands out for the other {rest}")
    return f"{opening}: {'; '.join(parts)}."


def _cause_text(cause: Cause) -> str:
    return f"{where_text(cause.where)} ({len(cause.cases)} of {cause.among} such cases)"


def _signature_sentences(cases: list[Case]) -> Iterator[str]:
    groups = [*by_signature(cases).items()]
    for text, group in groups[:_MAX_SHOWN]:
        models = counted(len(workloads(group)), "model")
        yield f"{len(group)} with “{abridged(text, 200)}”, in {models}."
    if others := groups[_MAX_SHOWN:]:
        yield f"The other failures have {counted(len(others), 'more signature')}."


def _noise_sentences(result: Result) -> Iterator[str]:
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
    elif slower + faster and suite_noise.has_shifted(noise, result.settings.tolerance):
        yield (
            f"The whole suite moved: its median relative speed is {math.exp(noise.shift):.3g}. "
            "A change in the machine does that too."
        )

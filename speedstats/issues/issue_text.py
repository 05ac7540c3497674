"""A regression issue's title and text."""

from collections.abc import Sequence

from speedstats.causes.regressions import Signal
from speedstats.core.text import counted
from speedstats.issues.recovery import Watched
from speedstats.reports import failures, findings, signal
from speedstats.reports.markup import blocks, folded, unlinked
from speedstats.results.records import Result

REPORT_BYTES = 30_000
"""GitHub takes 65,536 characters. The rest is for the checklist and the hidden line."""
_TITLE_CHARACTERS = 200
_UNFOLDED_MODELS = 10
_MOST_MODELS = 40


def title(found: Signal, name: str) -> str:
    cases, models = found.cases, findings.workloads(found.cases)
    if found.title:
        text = found.title
    elif found.change == "failed":
        place = models[0] if len(models) == 1 else counted(len(models), "model")
        text = f"New failure in {place}: {found.signature}"
    else:
        what = cases[0].id if len(cases) == 1 else counted(len(cases), "case")
        where = findings.where_text(found.where) if len(cases) > 1 else ""
        text = f"{findings.WORDS[found.change].capitalize()}: {what}{where and f', {where}'}"
    return unlinked(f"[{name}] {text}" if name else text, _TITLE_CHARACTERS)[:250]


def report(result: Result, context: signal.Context, remark: str) -> str:
    opening = blocks(signal.commits_text(result, context), remark)
    return signal.fitted(opening, result, context, REPORT_BYTES, with_checklist=False)


def standing(cases: Sequence[Watched], facts: Sequence[str]) -> str:
    """What is left to recover. `facts` are Markdown."""
    models: dict[str, bool] = {}
    for case in cases:
        models[case.model] = models.get(case.model, True) and case.is_recovered
    left = sum(not case.is_recovered for case in cases)
    state = f"{len(cases) - left} of {counted(len(cases), 'watched case')} recovered."
    boxes = failures.checklist(models, _MOST_MODELS)
    return blocks(
        " ".join([f"**{state if left else 'Recovered.'}**", *filter(None, facts)]),
        boxes if len(models) <= _UNFOLDED_MODELS else folded(counted(len(models), "model"), boxes),
    )

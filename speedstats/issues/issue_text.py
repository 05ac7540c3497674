"""Writes the title and the text of a regression issue."""

from speedstats.causes.regressions import Signal
from speedstats.core.text import counted
from speedstats.issues.tracked_issues import Memo
from speedstats.reports import failures, findings, signal
from speedstats.reports.markup import blocks, disable_links, escape, folded
from speedstats.reports.sides import build_text
from speedstats.results.records import Result, Side

_REPORT_BYTES = 30_000
"""GitHub allows 65,536 characters. The rest is left for the checklist and the hidden marker."""
_TITLE_CHARACTERS = 200
_UNFOLDED_MODELS = 10
_MAX_MODELS = 40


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
    return disable_links(f"[{name}] {text}" if name else text, _TITLE_CHARACTERS)[:250]


def report(result: Result, context: signal.Context, is_remeasured: bool) -> str:
    remark = "These cases were measured again, with the same outcome." if is_remeasured else ""
    opening = blocks(signal.commits_text(result, context), remark)
    return signal.fit_to_size(opening, result, context, _REPORT_BYTES, with_checklist=False)


def progress(memo: Memo, candidate: Side | None, report: str) -> str:
    """Say how many cases have recovered, with a checkbox for each model."""
    done = sum(case.is_recovered for case in memo.cases)
    state = f"{done} of {counted(len(memo.cases), 'watched case')} recovered."
    facts = ["**Recovered.**" if memo.is_recovered else f"**{state}**"]
    if memo.earlier:
        facts.append(f"This cause was #{memo.earlier} before.")
    if candidate and memo.opened_by != memo.last_result:
        facts.append(f"Last checked with {escape(build_text(candidate), 200)}.")
    if memo.first_seen not in report:
        facts.append(f"First seen: {memo.first_seen}")
    models: dict[str, bool] = {}
    for case in memo.cases:
        models[case.model] = models.get(case.model, True) and case.is_recovered
    boxes = failures.checklist(models, _MAX_MODELS)
    if len(models) > _UNFOLDED_MODELS:
        boxes = folded(counted(len(models), "model"), boxes)
    return blocks(" ".join(facts), boxes)

"""The signal format, for a maintainer: one screen of what needs attention, and the rest folded."""

from collections.abc import Sequence
from dataclasses import dataclass

from speedstats.causes.changes import changed_cases
from speedstats.causes.regressions import is_credible
from speedstats.core.text import counted
from speedstats.method.case_state import is_noise
from speedstats.method.stored_cases import base_value
from speedstats.reports import failures, findings, header, notes, quantities, sides
from speedstats.reports.markdown import headline, method_text
from speedstats.reports.markup import SUMMARY_BYTES, blocks, bullets, escape, folded, grid, overflow
from speedstats.reports.verdicts import status_text
from speedstats.results import builds
from speedstats.results.records import Case, Measurement, Result

_LEADING_ROWS = 5
_LEADING_MODELS = 8
_MAX_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class Context:
    """Trusted facts that do not come from the result's file. They are not escaped."""

    owners: tuple[str, ...] = ()
    run_url: str = ""
    commits_url: str = ""
    """This is the repository that holds the sides' commits, if the configuration names it."""
    own_url: str = ""
    """This is the repository that the job runs in."""


def render(result: Result, context: Context | None = None) -> str:
    context = context or Context()
    commits = commits_text(result, context)
    opening = blocks(headline(result), commits, bullets(findings.sentences(result)))
    return fit_to_size(opening, result, context, SUMMARY_BYTES, with_checklist=True)


def fit_to_size(
    opening: str, result: Result, context: Context, most_bytes: int, *, with_checklist: bool
) -> str:
    """Add the details to `opening`. Drop the least important rows until the text fits."""
    top = blocks(
        opening,
        _highlights(result, with_checklist),
        escape(" ".join(notes.general_warnings(result))),
        f"cc {' '.join(context.owners)}" if context.owners else "",
    )
    most = min(_MAX_ROWS, most_bytes // 100)
    while most:
        text = blocks(top, *_sections(result, most), _versions(result), method_text(result)) + "\n"
        if len(text.encode()) <= most_bytes:
            return text
        most = most * 2 // 3
    return blocks(top, "There is no room for the details.") + "\n"


def commits_text(result: Result, context: Context) -> str:
    described = [
        f"{word} {escape(builds.commit_of(side) or sides.build_text(side), 150)}"
        for word, side in (("Base", result.baseline), ("Affected", result.candidate))
        if side
    ]
    links = {"compare": _compare_url(result, context), "workflow run": context.run_url}
    return " · ".join([*described, *(f"[{text}]({url})" for text, url in links.items() if url)])


def _compare_url(result: Result, context: Context) -> str:
    base, head = result.baseline, result.candidate
    if not (base and head) or base.framework != head.framework:
        return ""
    home = context.commits_url or builds.repository_url_of(head) or context.own_url
    return builds.range_url(home, builds.commit_of(base), builds.commit_of(head))


def _highlights(result: Result, with_checklist: bool) -> str:
    slower = [case for case in _ranked(result, "slower") if not is_noise(result, case)]
    if slower:
        return _changes(result, slower[:_LEADING_ROWS], _LEADING_ROWS)
    models = findings.workloads(changed_cases(result, "failed")) if with_checklist else []
    is_short = len(models) <= _LEADING_MODELS
    return failures.checklist(dict.fromkeys(models, False), len(models)) if is_short else ""


def _sections(result: Result, most: int) -> list[str]:
    slower, faster = _ranked(result, "slower"), _ranked(result, "faster")
    new, removed = changed_cases(result, "failed"), changed_cases(result, "removed")
    old = [case for kind in ("both", "known") for case in result.cases if case.failure == kind]
    added = [case for case in result.cases if case.verdict == "added"]
    fixed = [case for case in result.cases if case.failure == "fixed"]
    parts = {
        "new runtime error": (new, failures.by_signature_text(new, most)),
        "slower case": (slower, _changes(result, slower, most)),
        "faster case": (faster, _changes(result, faster, most)),
        "vanished case": (removed, _values(result, removed, "baseline", "last value", most)),
        "new case": (added, _values(result, added, "candidate", "value", most)),
        "fixed failure": (fixed, _values(result, fixed, "baseline", "was", most)),
        "older or known failure": (old, failures.by_signature_text(old, most)),
    }
    return [folded(counted(len(cases), noun), text) for noun, (cases, text) in parts.items()]


def _ranked(result: Result, verdict: str) -> list[Case]:
    def size(case: Case) -> tuple[bool, float, str]:
        speed = case.relative_speed.estimate if case.relative_speed else 1
        return not is_credible(case, result), min(speed, 1 / speed), case.id

    return sorted((case for case in result.cases if case.verdict == verdict), key=size)


def _changes(result: Result, cases: Sequence[Case], most: int) -> str:
    rows = [
        (
            case.id,
            _value(result, case.baseline, case.candidate),
            _value(result, case.candidate, case.baseline),
            _change(case),
            quantities.speed_text(case.relative_speed) if case.relative_speed else "",
            _confirmation(result, case),
        )
        for case in cases[:most]
    ]
    titles = ("case", "base", "affected", "change", "relative speed", "")
    alignments = ("left", "right", "right", "right", "left", "left")
    return blocks(grid(titles, rows, alignments), overflow(cases, most))


def _change(case: Case) -> str:
    before, after = case.baseline and base_value(case.baseline), base_value(case.candidate)
    return f"{after / before - 1:+.1%}" if before and after and after < before * 1e6 else ""


def _confirmation(result: Result, case: Case) -> str:
    if case.mute:
        return "muted"
    if is_noise(result, case):
        return "within the noise"
    return "confirmed" if case.confirmed else "unconfirmed"


def _values(result: Result, cases: Sequence[Case], role: str, title: str, most: int) -> str:
    rows = [(c.id, _value(result, sides.measurement(c, role), None)) for c in cases[:most]]
    return blocks(grid(("case", title), rows, ("left", "right")), overflow(cases, most))


def _value(result: Result, side: Measurement | None, beside: Measurement | None) -> str:
    if side is None or side.value is None:
        status = side.status if side else "missing"
        return "ok" if status == "ok" else status_text(result, status)
    return quantities.value_text(side, beside)


def _versions(result: Result) -> str:
    lines = []
    for role, side in sides.roles(result).items():
        if side:
            python = side.framework and side.python_version and f"Python {side.python_version}"
            details = filter(None, [python, side.driver and f"driver {side.driver}"])
            lines.append(", ".join([f"{role}: {sides.build_text(side)}", *details]))
    return folded("Versions", bullets([*lines, *header.origins(result)][:20]))

"""The summary of a whole result, for a web page that shows only some of its cases."""

from dataclasses import dataclass

from speedstats.reports import findings, header, outcome
from speedstats.reports.verdicts import urgency
from speedstats.results.records import Marker, Result
from speedstats.results.warnings import has_warning


@dataclass(frozen=True, kw_only=True)
class Digest:
    tone: Marker
    headline: str
    detail: str
    findings: tuple[str, ...]
    method: tuple[str, ...]
    order: dict[str, int]
    """This maps each case's id to its position in the result. The worst case comes first."""


def summary_of(result: Result) -> outcome.Summary:
    """A stored list of failures may be empty, which is good news and no error."""
    if not result.cases and has_warning(result, "failures_only"):
        return outcome.Summary("pass", "No failure is listed.", "")
    return outcome.summarize(result)


def digest_of(result: Result) -> Digest:
    summary = summary_of(result)
    ranked = sorted(enumerate(result.cases), key=lambda each: urgency(each[1]))
    return Digest(
        tone=summary.tone,
        headline=summary.headline,
        detail=summary.detail,
        findings=tuple(findings.sentences(result)),
        method=tuple(header.method(result)),
        order={case.id: number for number, case in ranked},
    )

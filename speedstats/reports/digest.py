"""The summary of a whole result, for a web page that shows only some of its cases."""

from dataclasses import dataclass

from speedstats.reports import findings, header, outcome
from speedstats.reports.verdicts import urgency
from speedstats.results.records import Marker, Result


@dataclass(frozen=True, kw_only=True)
class Digest:
    tone: Marker
    headline: str
    detail: str
    findings: tuple[str, ...]
    method: tuple[str, ...]
    order: dict[str, int]
    """This maps each case's id to its position in the result. The worst case comes first."""


def digest_of(result: Result) -> Digest:
    summary = outcome.summarize(result)
    ranked = sorted(enumerate(result.cases), key=lambda each: urgency(each[1]))
    return Digest(
        tone=summary.tone,
        headline=summary.headline,
        detail=summary.detail,
        findings=tuple(findings.sentences(result)),
        method=tuple(header.method(result)),
        order={case.id: number for number, case in ranked},
    )

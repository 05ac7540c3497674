"""What a page says of a whole result, however few of its cases it shows."""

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
    """Each case's position in the result, by id, the worst first."""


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

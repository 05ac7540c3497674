"""What the bot reports about one commit: the outcome, and whether the author must act."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from speedstats.method.case_state import has_changed_outputs
from speedstats.method.outcome import fails_gates, is_broken
from speedstats.pull_requests import comment_wording as wording
from speedstats.reports import outcome
from speedstats.results.records import Fault, Marker, Result

StatusState = Literal["pending", "success", "failure", "error"]


@dataclass(frozen=True, kw_only=True)
class Section:
    """A section holds the result of one comparison, or the fault that prevented it."""

    title: str
    content: Result | Fault


@dataclass(frozen=True)
class Message:
    state: StatusState
    tone: Marker | None
    advice: str
    headline: str
    detail: str = ""
    remarks: tuple[str, ...] = ()
    command: str = ""
    """A maintainer can copy this command into a comment."""
    sections: tuple[Section, ...] = ()
    dashboard_url: str = ""
    repository_url: str = ""
    """This is the repository's page, for links to the lines that slowed down."""
    has_changed_outputs: bool = False


MEASURING = Message("pending", None, wording.MEASURING, wording.RESULT_FOLLOWS)
SUPERSEDED = Message("error", None, wording.NO_VERDICT, wording.SUPERSEDED)
CANCELLED = Message(
    "error", "unsure", wording.NO_VERDICT, wording.CANCELLED, remarks=(wording.HOW_TO_RESTART,)
)
_WORST_FIRST: dict[str, tuple[StatusState, Marker, str]] = {
    "broken": ("error", "fail", wording.ACTION_NEEDED),
    "failed": ("failure", "fail", wording.ACTION_NEEDED),
    "unknown": ("error", "unsure", wording.NO_VERDICT),
    "fail": ("success", "fail", wording.NOT_BLOCKING),
    "changed outputs": ("success", "unsure", wording.NOT_BLOCKING),
    "unsure": ("success", "unsure", wording.NO_ACTION_NEEDED),
    "pass": ("success", "pass", wording.NO_ACTION_NEEDED),
}


def awaiting_approval(commit: str) -> Message:
    message = Message("pending", None, wording.AWAITING_APPROVAL, wording.NEEDS_APPROVAL)
    return replace(message, remarks=(wording.HOW_TO_APPROVE,), command=f"/speedstats run {commit}")


def message_for(sections: Sequence[Section]) -> Message:
    """Lead with the worst section, so that a gain in one cannot hide a slowdown in another."""
    ranked = tuple(sorted(sections, key=lambda each: list(_WORST_FIRST).index(_severity(each))))
    state, tone, advice = _WORST_FIRST[_severity(ranked[0])]
    if any(_severity(each) == "unknown" for each in ranked):
        state = "error"
    summary = summarize(ranked[0])
    is_changed = any(has_changed_outputs(c) for each in results_of(ranked) for c in each.cases)
    message = Message(
        state, tone, advice, summary.headline, sections=ranked, has_changed_outputs=is_changed
    )
    if len(ranked) == 1:
        return replace(message, detail=summary.detail)
    return replace(message, headline=f"{ranked[0].title} · {summary.headline}")


def summarize(section: Section) -> outcome.Summary:
    _, tone, _ = _WORST_FIRST[_severity(section)]
    if isinstance(section.content, Fault):
        return outcome.Summary(tone, wording.COULD_NOT_RUN, "")
    summary = outcome.summarize(section.content)
    return outcome.Summary(tone, summary.headline, summary.detail)


def results_of(sections: Sequence[Section]) -> list[Result]:
    return [each.content for each in sections if isinstance(each.content, Result)]


def is_candidate_broken(result: Result) -> bool:
    """Return whether the candidate has a fault of its own, apart from its speed."""
    is_unbuilt = result.candidate is not None and result.candidate.fault is not None
    return is_unbuilt or any(map(is_broken, result.cases))


def _severity(section: Section) -> str:
    content = section.content
    if isinstance(content, Fault):
        return "unknown"
    if content.outcome == "pass":
        tone = outcome.summarize(content).tone
        is_changed = tone != "fail" and any(map(has_changed_outputs, content.cases))
        return "changed outputs" if is_changed else tone
    if content.outcome == "fail":
        return "failed"
    # The author is not to blame for a baseline that does not build or an interrupted run.
    return "broken" if is_candidate_broken(content) or fails_gates(content) else "unknown"

"""What the bot has to say of one commit: the outcome first, and whether its author must act."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from speedstats.method import outcome as judge
from speedstats.reports import outcome
from speedstats.results.records import Fault, Marker, Result

State = Literal["pending", "success", "failure", "error"]
"""Of a commit status."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """One comparison: its result, or what broke."""

    title: str
    content: Result | Fault


@dataclass(frozen=True, kw_only=True)
class Message:
    state: State
    tone: Marker | None = None
    call: str
    """In a few words, what is asked of the author."""
    headline: str
    detail: str = ""
    remarks: tuple[str, ...] = ()
    command: str = ""
    """For someone to post as a comment."""
    sections: tuple[Section, ...] = ()
    dashboard_url: str = ""


_WORST_FIRST: dict[str, tuple[State, Marker, str]] = {
    "broken": ("error", "fail", "Action needed."),
    "failed": ("failure", "fail", "Action needed."),
    "unknown": ("error", "unsure", "No verdict."),
    "fail": ("success", "fail", "Worth a look, but not blocking."),
    "unsure": ("success", "unsure", "No action needed."),
    "pass": ("success", "pass", "No action needed."),
}


def of_sections(sections: Sequence[Section]) -> Message:
    """The worst section speaks for all, so that a lead in one hides no slowdown in another."""
    order = list(_WORST_FIRST)
    ranked = sorted(sections, key=lambda each: order.index(_standing(each.content)))
    standings = [_WORST_FIRST[_standing(each.content)] for each in ranked]
    state, tone, call = standings[0]
    summary, is_alone = summarize(ranked[0]), len(ranked) == 1
    return Message(
        state="error" if any(each[0] == "error" for each in standings) else state,
        tone=tone,
        call=call,
        headline=summary.headline if is_alone else f"{ranked[0].title} · {summary.headline}",
        detail=summary.detail if is_alone else "",
        sections=tuple(ranked),
    )


def summarize(section: Section) -> outcome.Summary:
    content = section.content
    tone = _WORST_FIRST[_standing(content)][1]
    if isinstance(content, Fault):
        return outcome.Summary(tone, "Error: the comparison could not be run.", "")
    summary = outcome.summarize(content)
    return outcome.Summary(tone, summary.headline, summary.detail)


def is_broken(section: Section) -> bool:
    """Whether the candidate has a fault of its own, apart from its speed."""
    return isinstance(section.content, Result) and _has_own_fault(section.content)


def _has_own_fault(result: Result) -> bool:
    is_unbuilt = result.candidate is not None and result.candidate.fault is not None
    return is_unbuilt or any(map(judge.is_broken, result.cases))


def _standing(content: Result | Fault) -> str:
    if isinstance(content, Fault):
        return "unknown"
    if content.outcome == "pass":
        return outcome.summarize(content).tone
    if content.outcome == "fail":
        return "failed"
    # A baseline that does not build, or a run that was cut short, is not the author's doing.
    return "broken" if _has_own_fault(content) or judge.fails_gates(content) else "unknown"

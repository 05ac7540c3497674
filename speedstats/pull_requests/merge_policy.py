"""How a pull request's labels change an outcome, and which labels an outcome removes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.method.outcome import fails_gates
from speedstats.plan import regating
from speedstats.plan.config import Config, PullRequests
from speedstats.pull_requests import comment_wording as wording
from speedstats.pull_requests.message import (
    Message,
    Section,
    is_candidate_broken,
    message_for,
    results_of,
)
from speedstats.pull_requests.sticky_comment import Memo
from speedstats.results.records import Result


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    accepted_by: str | None = None
    stale_labelling: int | None = None
    invalid_labels: dict[str, str] = field(default_factory=dict)
    """If the accepting label is present but does not count, this maps it to the reason."""


async def read_acceptance(
    repo: Repo, pull: Pull, policy: PullRequests, memos: Sequence[Memo]
) -> Acceptance:
    """The accepting label counts only if it was added after the bot first showed the head commit.

    The forge does not say when a commit was pushed, and an author can give a commit any date.
    """
    of_head = (memo.stale_labelling for memo in memos if memo.commit == pull.head.sha)
    stale = min((each for each in of_head if each is not None), default=None)
    label = pull.label(policy.accept_label)
    event = label and await repo.last_label_event(pull.number, label.name)
    if not (label and event):
        return Acceptance(stale_labelling=stale or 0)
    stale = event.id if stale is None else stale
    if event.id <= stale:
        reason = wording.ADDED_TOO_EARLY
    elif not await repo.has_write_access(event.login):
        reason = wording.ADDED_BY_NON_WRITER
    else:
        return Acceptance(accepted_by=event.login, stale_labelling=stale)
    return Acceptance(stale_labelling=stale, invalid_labels={label.name: reason})


def decide(
    sections: Sequence[Section], pull: Pull, policy: PullRequests, acceptance: Acceptance
) -> tuple[Message, dict[str, str]]:
    """Return the message, and the labels to remove with the reason for each."""
    remarks = []
    if pull.label(policy.binding_label):
        sections = [_enforced(section) for section in sections]
        remarks.append(wording.ALL_ENFORCED.format(label=policy.binding_label))
    message, results, to_remove = message_for(sections), results_of(sections), {}
    is_failed = any(map(fails_gates, results))
    if is_failed and acceptance.accepted_by:
        remarks.append(wording.ACCEPTED_BY.format(login=acceptance.accepted_by))
        if message.state == "error" and not any(map(is_candidate_broken, results)):
            message = replace(message, tone="unsure", advice=wording.NO_VERDICT)
        elif message.state == "failure":
            message = replace(message, state="success", tone="pass")
            message = replace(message, advice=wording.NO_ACTION_NEEDED, headline=wording.ACCEPTED)
    elif is_failed and policy.accept_label:
        remarks.append(wording.HOW_TO_ACCEPT.format(label=policy.accept_label))
    label = pull.label(policy.remove_label)
    if label and message.tone == "fail" and message.state != "success":
        to_remove[label.name] = wording.GATE_FAILED if is_failed else wording.COMPARISON_BROKEN
    return replace(message, remarks=tuple(remarks)), to_remove


def advisory_message(sections: Sequence[Section], config: Config) -> Message:
    """Judge untrusted results by the base branch's gates, and enforce none of them."""
    regated = [
        replace(each, content=regating.advisory(each.content, config))
        for each in sections
        if isinstance(each.content, Result)
    ]
    return replace(message_for(regated), remarks=(wording.ADVISORY,))


def _enforced(section: Section) -> Section:
    if isinstance(section.content, Result):
        return replace(section, content=regating.all_enforced(section.content))
    return section

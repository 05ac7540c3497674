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
from speedstats.pull_requests.sticky_comment import Acceptable, Memo
from speedstats.results.records import Result


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    accepted_by: str | None = None
    stale_labelling: int | None = None
    invalid_labels: dict[str, str] = field(default_factory=dict)
    """If the accepting label is present but does not count, this maps it to the reason."""


@dataclass(frozen=True)
class Decision:
    message: Message
    acceptable: Acceptable | None = None
    to_remove: dict[str, str] = field(default_factory=dict)
    """This maps each label to remove to the reason."""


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
) -> Decision:
    remarks = []
    if pull.label(policy.binding_label):
        sections = [_enforced(section) for section in sections]
        remarks.append(wording.ALL_ENFORCED.format(label=policy.binding_label))
    message, results = replace(message_for(sections), remarks=tuple(remarks)), results_of(sections)
    is_failed = any(map(fails_gates, results))
    acceptable = Acceptable.of(message) if is_failed and message.state == "failure" else None
    if is_failed:
        message = _with_acceptance(message, policy, acceptance)
        is_only_unfinished = message.state == "error" and not any(map(is_candidate_broken, results))
        if acceptance.accepted_by and is_only_unfinished:
            message = replace(message, tone="unsure", advice=wording.NO_VERDICT)
    reason = wording.GATE_FAILED if is_failed else wording.COMPARISON_BROKEN
    return Decision(message, acceptable, _to_remove(message, pull, policy, reason))


def decide_again(
    acceptable: Acceptable, pull: Pull, policy: PullRequests, acceptance: Acceptance
) -> Decision:
    """Apply the accepting label, or its absence, to an outcome that was posted earlier."""
    message = _with_acceptance(acceptable.message(), policy, acceptance)
    return Decision(message, acceptable, _to_remove(message, pull, policy, wording.GATE_FAILED))


def decide_advisory(message: Message, policy: PullRequests, acceptance: Acceptance) -> Decision:
    """A fork's numbers need to be accepted whatever they are. An error cannot be accepted."""
    if message.state != "success" or not policy.accept_label:
        return Decision(message)
    remark = wording.HOW_TO_ACCEPT_FORK.format(label=policy.accept_label)
    if acceptance.accepted_by:
        remark = wording.FORK_ACCEPTED_BY.format(login=acceptance.accepted_by)
    return Decision(replace(message, remarks=(wording.ADVISORY, remark)), Acceptable.of(message))


def advisory_message(sections: Sequence[Section], config: Config) -> Message:
    """Judge untrusted results by the base branch's gates, and enforce none of them."""
    regated = [
        replace(each, content=regating.advisory(each.content, config))
        for each in sections
        if isinstance(each.content, Result)
    ]
    return replace(message_for(regated), remarks=(wording.ADVISORY,))


def _with_acceptance(message: Message, policy: PullRequests, acceptance: Acceptance) -> Message:
    if acceptance.accepted_by:
        remark = wording.ACCEPTED_BY.format(login=acceptance.accepted_by)
        if message.state == "failure":
            headline = wording.ACCEPTED.format(finding=message.headline)
            message = replace(message, state="success", tone="pass")
            message = replace(message, advice=wording.NO_ACTION_NEEDED, headline=headline)
            if message.has_changed_outputs:  # The label accepts only the slowdown.
                message = replace(message, tone="unsure", advice=wording.NOT_BLOCKING)
    elif policy.accept_label:
        remark = wording.HOW_TO_ACCEPT.format(label=policy.accept_label)
    else:
        return message
    return replace(message, remarks=(*message.remarks, remark))


def _to_remove(message: Message, pull: Pull, policy: PullRequests, reason: str) -> dict[str, str]:
    label = pull.label(policy.remove_label)
    is_blocked = message.tone == "fail" and message.state != "success"
    return {label.name: reason} if label and is_blocked else {}


def _enforced(section: Section) -> Section:
    if isinstance(section.content, Result):
        return replace(section, content=regating.all_enforced(section.content))
    return section

"""What a pull request's labels do to an outcome, and what an outcome does to its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.method.outcome import fails_gates
from speedstats.plan import regating
from speedstats.plan.config import PullRequests
from speedstats.pull_requests.message import Message, Section, is_broken, of_sections
from speedstats.pull_requests.sticky_comment import Memo
from speedstats.results.records import Result


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    login: str | None = None
    """Of whoever has accepted the head commit's slowdown."""
    stale_labelling: int | None = None
    void: dict[str, str] = field(default_factory=dict)
    """The label, if it is there and does not count, and why not."""


async def read_acceptance(
    repo: Repo, pull: Pull, policy: PullRequests, memos: Sequence[Memo]
) -> Acceptance:
    """The label counts only if it was set after the bot first showed the head commit.

    The forge does not say when a commit was pushed, and a commit's own date is its author's word.
    """
    of_head = (memo.stale_labelling for memo in memos if memo.commit == pull.head.sha)
    stale = min((each for each in of_head if each is not None), default=None)
    label = pull.label(policy.accept_label)
    labelling = label and await repo.last_labelling(pull.number, label.name)
    if not (label and labelling):
        return Acceptance(stale_labelling=stale or 0)
    stale = labelling.id if stale is None else stale
    if labelling.id <= stale:
        why = "it was set before this commit was reported on. Set it again to accept this one"
    elif not await repo.may_write(labelling.login):
        why = "only someone who may write to this repository can accept a slowdown"
    else:
        return Acceptance(login=labelling.login, stale_labelling=stale)
    return Acceptance(stale_labelling=stale, void={label.name: why})


def decide(
    sections: Sequence[Section], pull: Pull, policy: PullRequests, acceptance: Acceptance
) -> tuple[Message, dict[str, str]]:
    """The message, and each label to take off with the reason."""
    remarks = []
    if pull.label(policy.binding_label):
        sections = [_bound(section) for section in sections]
        remarks.append(f"The label {policy.binding_label} makes every gate enforced.")
    message, unwanted = of_sections(sections), {}
    is_failed = any(isinstance(s.content, Result) and fails_gates(s.content) for s in sections)
    if is_failed and acceptance.login:
        remarks.append(f"{acceptance.login} has accepted the slowdown, until the next push.")
        if message.state == "error" and not any(map(is_broken, sections)):
            message = replace(message, tone="unsure", call="No verdict.")
        elif message.state == "failure":
            headline = "An enforced gate failed, and that was accepted."
            message = replace(
                message, state="success", tone="pass", call="No action needed.", headline=headline
            )
    elif is_failed and policy.accept_label:
        remarks.append(
            "If the slowdown is meant, someone who may write can accept it with the label "
            f"{policy.accept_label}."
        )
    label = pull.label(policy.remove_label)
    if label and message.tone == "fail" and message.state != "success":
        cause = "an enforced gate failed" if is_failed else "this commit broke a comparison"
        unwanted[label.name] = f"{cause}. Set it again once that is settled"
    return replace(message, remarks=tuple(remarks)), unwanted


def _bound(section: Section) -> Section:
    content = section.content
    return (
        replace(section, content=regating.binding(content))
        if isinstance(content, Result)
        else section
    )

"""What there is to say of a commit, from all of its jobs."""

from collections.abc import Sequence

from speedstats.pull_requests.comment_text import MOST_SECTIONS
from speedstats.pull_requests.message import Message, Section
from speedstats.service.jobs import Job
from speedstats.service.queue import Queue

_MEASURING = Message(state="pending", call="Measuring.", headline="A result will follow.")
_CANCELLED = Message(
    state="error",
    tone="unsure",
    call="No verdict.",
    headline="The run was cancelled.",
    remarks=("To start it again, comment /speedstats run.",),
)
SUPERSEDED = Message(state="error", call="No verdict.", headline="Not measured: it was superseded.")


async def news_of(sha: str, jobs: Sequence[Job], queue: Queue) -> Message | list[Section]:
    """Every suite's latest result stays in view, so that a milder suite hides no failure."""
    own = [job for job in jobs if job.sha == sha]
    states = {job.state for job in own}
    if "queued" in states:
        return _MEASURING
    if latest := {job.suite: job for job in own if job.state == "done"}:
        sections = [s for _, job in sorted(latest.items()) for s in await queue.sections(job)]
        return sections[:MOST_SECTIONS]
    if "cancelled" in states:
        return _CANCELLED
    return Message(
        state="pending",
        call="Waiting for approval.",
        headline="Someone who may write must approve running this commit's code.",
        remarks=("After reading the change, they can do so with this comment:",),
        command=f"/speedstats run {sha}",
    )

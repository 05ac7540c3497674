"""A job: one thing that the forge has told the service, and what has come of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["opened", "pushed", "reopened", "retargeted", "closed", "labelled", "run", "cancel"]
State = Literal["new", "ignored", "obeyed", "held", "queued", "done", "cancelled", "superseded"]
"""An `obeyed` one needed no measuring. A `held` one needs approval. A job stays `queued` while it
is measured, so that a restart finds it there."""


@dataclass(frozen=True, kw_only=True)
class Job:
    id: int = 0
    key: str
    """The same for every delivery of one event."""
    kind: Kind
    repo: str
    number: int
    sha: str = ""
    suite: str = ""
    sender: str
    sent_at: float
    """By the forge's clock."""
    state: State = "new"
    note: str = ""
    is_cleared: bool = False
    """Whether someone who may write stands behind its commit."""
    is_owed: bool = True
    """Whether it has yet to be decided on, or its state has yet to be posted."""
    failures: int = 0
    not_before: float = 0
    starts: int = 0

    def __str__(self) -> str:
        return f"Job {self.id} ({self.repo}#{self.number}, {self.kind} {self.sha[:9]}".strip() + ")"


@dataclass(frozen=True)
class Decision:
    """What a new job has become, and what that does to others."""

    job: Job
    ended: Sequence[Job] = ()
    ended_as: State = "superseded"
    added: Job | None = None

"""A job is one event from the forge, with its state. Its fields are columns of the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "opened",
    "pushed",
    "missed",
    "ready",
    "retitled",
    "reopened",
    "retargeted",
    "closed",
    "labelled",
    "enqueued",
    "run",
    "cancel",
]
"""A `missed` job stands for a webhook that never arrived. The commit of an `enqueued` job is that
of a merge queue."""
State = Literal[
    "new", "ignored", "obeyed", "draft", "held", "queued", "done", "cancelled", "superseded"
]
"""An `obeyed` job was handled without measuring. A `draft` job was skipped, and a `held` job needs
approval. A job stays `queued` while it is measured, so that a restart finds it there."""


@dataclass(frozen=True, kw_only=True)
class Job:
    id: int = 0
    key: str
    """Every delivery of the same event has the same key."""
    kind: Kind
    repo: str
    number: int
    sha: str = ""
    suite: str = ""
    sender: str
    sent_at: float
    """This time comes from the forge's clock."""
    state: State = "new"
    note: str = ""
    is_cleared: bool = False
    """Someone who may run code has pushed or approved the commit."""
    is_owed: bool = True
    """The dispatcher must still triage the job or post its state."""
    failures: int = 0
    not_before: float = 0
    starts: int = 0

    @property
    def comment_id(self) -> int | None:
        """A command's key ends with the id of its comment."""
        return int(self.key.split()[2]) if self.kind in ("run", "cancel") else None

    def __str__(self) -> str:
        return f"Job {self.id} ({self.repo}#{self.number}, {self.kind} {self.sha[:9]}".strip() + ")"


@dataclass(frozen=True)
class Decision:
    """Triage gives a new job its state. It can also end other jobs and add one more."""

    job: Job
    ended: Sequence[Job] = ()
    ended_as: State = "superseded"
    added: Job | None = None
    is_refused: bool = False

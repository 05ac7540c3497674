"""The parts of the forge's answers and events that speedstats reads."""

from dataclasses import dataclass
from datetime import datetime

COMMIT_PATTERN = "[0-9a-f]{40}|[0-9a-f]{64}"


@dataclass(frozen=True, kw_only=True)
class User:
    login: str


@dataclass(frozen=True, kw_only=True)
class Label:
    id: int = 0
    name: str


@dataclass(frozen=True, kw_only=True)
class RepoFacts:
    id: int
    full_name: str = ""
    clone_url: str = ""


@dataclass(frozen=True, kw_only=True)
class Branch:
    ref: str
    sha: str
    repo: RepoFacts | None = None
    """None once a fork has been deleted."""


@dataclass(frozen=True, kw_only=True)
class Pull:
    number: int
    state: str
    user: User | None = None
    head: Branch
    base: Branch
    labels: tuple[Label, ...] | None = None
    updated_at: datetime | None = None

    @property
    def is_from_fork(self) -> bool:
        return not (self.head.repo and self.base.repo and self.head.repo.id == self.base.repo.id)

    def label(self, name: str) -> Label | None:
        return next((each for each in self.labels or () if is_same(each.name, name)), None)


@dataclass(frozen=True, kw_only=True)
class Comment:
    id: int
    body: str | None = None
    user: User | None = None
    html_url: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Issue:
    number: int
    state: str
    body: str | None = None
    user: User | None = None
    html_url: str = ""
    pull_request: object = None


@dataclass(frozen=True, kw_only=True)
class Labelling:
    id: int
    """Later ones have greater ids."""
    login: str


def is_same(name: str, other: str) -> bool:
    """Logins, labels and repositories are named without regard to case."""
    return name.casefold() == other.casefold()

"""The parts of the forge's responses and events that speedstats reads."""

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
class RepoInfo:
    id: int
    full_name: str = ""
    clone_url: str = ""


@dataclass(frozen=True, kw_only=True)
class Branch:
    ref: str
    sha: str
    repo: RepoInfo | None = None
    """This is None after a fork has been deleted."""


@dataclass(frozen=True, kw_only=True)
class Pull:
    number: int
    state: str
    user: User | None = None
    head: Branch
    base: Branch
    labels: tuple[Label, ...] | None = None
    draft: bool = False
    created_at: datetime | None = None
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
class IssueRef:
    number: int
    pull_request: dict[str, object] | None = None
    """The forge treats a pull request as an issue that has this field."""


@dataclass(frozen=True, kw_only=True)
class Issue(IssueRef):
    state: str
    body: str | None = None
    user: User | None = None
    html_url: str = ""


@dataclass(frozen=True, kw_only=True)
class LabelEvent:
    id: int
    """Later events have greater ids."""
    login: str


@dataclass(frozen=True, kw_only=True)
class PushEvent:
    login: str
    at: datetime


def is_same(name: str, other: str) -> bool:
    """The names of users, labels and repositories are not case-sensitive."""
    return name.casefold() == other.casefold()

"""Finding revisions in the user's repository."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from speedstats.core import children
from speedstats.core.errors import InputError

# A partial clone may have to fetch what it serves, and a submodule's work tree may be gone.
UPLOAD_PACK = (
    "GIT_NO_LAZY_FETCH=0 git --work-tree=. "
    "-c uploadpack.allowAnySHA1InWant=true -c uploadpack.allowFilter=true upload-pack"
)
_DEEPEN_OPTIONS = ("--deepen=50", "--deepen=1000", "--unshallow")
# A git hook sets these, and they would point every command at the hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def run_git(
    folder: Path, *arguments: str, variables: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **variables}
    try:
        return children.run(["git", *arguments], cwd=folder, env=env)
    except OSError as error:
        raise InputError(f"Cannot run git: {error.strerror}. Install it.") from error


@dataclass(frozen=True)
class Repository:
    root: Path

    @staticmethod
    def containing(folder: Path) -> "Repository":
        done = run_git(folder, "rev-parse", "--show-toplevel")
        if done.returncode:
            cause = done.stderr.strip().partition("\n")[0]
            raise InputError(
                f"The targets . and git:REV need a git repository, and git says: {cause}. "
                "Run speedstats inside your repository."
            )
        return Repository(Path(done.stdout.rstrip("\n")))

    def ask(self, *arguments: str) -> str | None:
        """Run a git command. Return its output, or None if it failed."""
        done = run_git(self.root, *arguments)
        return None if done.returncode else done.stdout.removesuffix("\n")

    def commit_of(self, revision: str, *, fetch: bool, say: Callable[[str], None]) -> str:
        """Resolve a revision to a hash. `A...B` is the merge base, and an omitted end is HEAD."""
        names = [name or "HEAD" for name in revision.split("...", 1)]
        if not (commit := self._resolve(names)) and fetch and self.origin():
            say(f"Fetching {revision} from origin")
            commit = self._fetch(names)
        if commit:
            return commit
        if unknown := [name for name in names if not self._find(name)]:
            raise InputError(
                f"The repository has no commit {unknown[0]!r}. Check the name with git log"
                f"{', or fetch it' if self.origin() else ''}."
            )
        raise InputError(f"{' and '.join(names)} have no commit in common. Name another revision.")

    def origin(self) -> str | None:
        return self.ask("remote", "get-url", "origin")

    def fetch_tags(self, say: Callable[[str], None]) -> None:
        """Give a shallow clone its history and tags."""
        if self._is_shallow() and self.origin():
            say("Fetching the history and tags from origin, since the version is made from them")
            if self.ask("fetch", "--quiet", "--unshallow", "--tags", "origin") is None:
                say("That failed, so the version may be wrong. Make a clone that is not shallow.")

    def fetch_arguments(self, *commits: str) -> tuple[str, ...]:
        """Return git's arguments to fetch commits, without history, into another repository."""
        serve = f"--upload-pack={UPLOAD_PACK}"
        return "fetch", "--quiet", "--depth=1", serve, self.root.as_uri(), *commits

    def _resolve(self, names: list[str]) -> str | None:
        commits = [commit for name in names if (commit := self._find(name))]
        if len(commits) < len(names):
            return None
        return self.ask("merge-base", *commits) if len(commits) == 2 else commits[0]

    def _find(self, name: str) -> str | None:
        """Resolve a name, or else `origin/NAME`: a CI job's clone often has no local branches."""
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        found = (self.ask(*verify, f"{prefix}{name}^{{commit}}") for prefix in ("", "origin/"))
        return next(filter(None, found), None)

    def _fetch(self, names: list[str]) -> str | None:
        wanted: list[str] = []
        depth = ["--depth=1"] if self._is_shallow() else []
        for name in (re.split(r"[~^]|@\{", name)[0] for name in names):
            if not self._find(name):
                branch = name.removeprefix("origin/")
                as_branch = f"+refs/heads/{branch}:refs/remotes/origin/{branch}"
                for refspec in (as_branch, f"refs/tags/{name}:refs/tags/{name}", name):
                    if self.ask("fetch", "--quiet", *depth, "--", "origin", refspec) is not None:
                        break
            wanted += filter(None, [self._find(name)])
        for deepen in _DEEPEN_OPTIONS:
            if self._resolve(names) or not self._is_shallow() or len(wanted) < len(names):
                break
            # Origin refuses a commit that exists only locally, but can still deepen its branches.
            if self.ask("fetch", "--quiet", deepen, "origin", *wanted) is None:
                self.ask("fetch", "--quiet", deepen, "origin")
        return self._resolve(names)

    def _is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

"""Finding revisions in the user's repository, and checking them out somewhere else."""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets

_DEEPENINGS = ("--deepen=50", "--deepen=1000", "--unshallow")
# A git hook sets these, and they would turn every command on the hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def run_git(folder: Path, *arguments: str) -> "subprocess.CompletedProcess[str]":
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        return children.run(["git", *arguments], cwd=folder, env=env)
    except OSError as error:
        raise InputError(f"Cannot run git: {error.strerror}. Install it.") from error


@dataclass(frozen=True)
class Repository:
    root: Path

    @staticmethod
    def around(folder: Path) -> "Repository":
        done = run_git(folder, "rev-parse", "--show-toplevel")
        if done.returncode:
            cause = done.stderr.strip().partition("\n")[0]
            raise InputError(
                f"The targets . and git:REV need a git repository, and git says: {cause}. "
                "Run speedstats inside yours."
            )
        return Repository(Path(done.stdout.rstrip("\n")))

    def ask(self, *arguments: str) -> str | None:
        """The command's output, or None if it failed."""
        done = run_git(self.root, *arguments)
        return None if done.returncode else done.stdout.removesuffix("\n")

    def commit_of(self, revision: str, *, fetch: bool, say: Callable[[str], None]) -> str:
        """`A...B` is their merge base, and an omitted one is HEAD."""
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

    def check_out(self, commit: str, folder: Path) -> str | None:
        """Into a repository of its own, with submodules. Returns git's complaint, if it has one."""
        folder.mkdir()
        for step in (
            ("init", "--quiet"),
            ("remote", "add", "origin", self.origin() or str(self.root)),  # For submodules' URLs.
            self.fetching(commit),
            ("-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit),
            ("submodule", "update", "--quiet", "--init", "--recursive"),
        ):
            if (done := run_git(folder, *step)).returncode:
                return without_secrets(done.stderr)
        return None

    def fetching(self, *commits: str) -> tuple[str, ...]:
        """Git's arguments for fetching them, without their history, into another repository."""
        serve = "--upload-pack=git -c uploadpack.allowAnySHA1InWant=true upload-pack"
        return "fetch", "--quiet", "--depth=1", serve, self.root.as_uri(), *commits

    def _resolve(self, names: list[str]) -> str | None:
        commits = [commit for name in names if (commit := self._find(name))]
        if len(commits) < len(names):
            return None
        return self.ask("merge-base", *commits) if len(commits) == 2 else commits[0]

    def _find(self, name: str) -> str | None:
        """A CI job's clone often has a branch only as origin's."""
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        found = (self.ask(*verify, f"{prefix}{name}^{{commit}}") for prefix in ("", "origin/"))
        return next(filter(None, found), None)

    def _fetch(self, names: list[str]) -> str | None:
        wanted: list[str] = []
        depth = ["--depth=1"] if self._is_shallow() else []
        for name in (re.split(r"[~^]|@\{", name)[0] for name in names):
            if not self._find(name):
                branch = name.removeprefix("origin/")
                for refspec in (
                    f"+refs/heads/{branch}:refs/remotes/origin/{branch}",
                    f"refs/tags/{name}:refs/tags/{name}",
                    name,
                ):
                    if self.ask("fetch", "--quiet", *depth, "--", "origin", refspec) is not None:
                        break
            wanted += filter(None, [self._find(name)])
        for deepening in _DEEPENINGS:
            if self._resolve(names) or not self._is_shallow() or len(wanted) < len(names):
                break
            # Origin refuses a commit that was made here, but deepens its own branches.
            if self.ask("fetch", "--quiet", deepening, "origin", *wanted) is None:
                self.ask("fetch", "--quiet", deepening, "origin")
        return self._resolve(names)

    def _is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

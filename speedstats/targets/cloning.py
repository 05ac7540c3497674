"""Checking out a commit in a new repository, from what the user's repository already has."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from speedstats.core.redaction import without_secrets
from speedstats.targets.git import UPLOAD_PACK, Repository, run_git

_Settings = list[tuple[str, str]]

# An HTTP setting without a URL is left out, since it would go to any host that a submodule names.
_SHARED_SETTINGS = r"^(http\..+\.|url\.|credential\.|core\.sshcommand$|filter\.lfs\.)"
_LOGIN_IN_URL = re.compile(r"^(https?://)[^/]*@([^/]+/)")
_SUBMODULE_MODE = "160000"


class CheckoutFailed(Exception):
    def __init__(self, log: str, advice: str) -> None:
        self.log, self.advice = without_secrets(log), advice


@dataclass(frozen=True)
class _Copy:
    folder: Path
    settings: _Settings
    """These may hold credentials, so git gets them in variables and they are not stored."""

    def git(self, *arguments: str, advice: str = "", variables: Mapping[str, str] = {}) -> None:
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        given = {**variables, "GIT_CONFIG_COUNT": str(first + len(self.settings))}
        for number, (name, value) in enumerate(self.settings, first):
            given |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
        if (done := run_git(self.folder, *arguments, variables=given)).returncode:
            raise CheckoutFailed(done.stderr, advice)


class _GitFolder(Repository):
    """This is the `.git` of a submodule, whose work tree may have been removed."""

    def ask(self, *arguments: str) -> str | None:
        return super().ask("--git-dir=.", "--work-tree=.", *arguments)


def check_out(repository: Repository, commit: str, folder: Path) -> None:
    """Check out a commit with its tags, submodules and LFS files, or raise `CheckoutFailed`."""
    copy = _copy_commit(repository, commit, folder, [])
    copy.git(
        *("submodule", "update", "--quiet", "--init", "--recursive"),
        advice="A submodule's commit is not in your clone, and could not be fetched. "
        "Fetch it there, with `git submodule update --init --recursive` at this revision.",
    )
    # Without the filter, every LFS file would look changed, and a version from tags would say so.
    for name, value in copy.settings:
        if name.startswith("filter."):
            copy.git("config", name, value)
            copy.git("submodule", "foreach", "--recursive", "git", "config", name, value)


def _copy_commit(repository: Repository, commit: str, folder: Path, inherited: _Settings) -> _Copy:
    """Check out a commit, and those of its submodules that the user has."""
    origin = repository.origin() or str(repository.root)
    own = _settings(repository, _SHARED_SETTINGS)
    if login := _LOGIN_IN_URL.match(origin):
        own.append((f"url.{login[0]}.insteadof", login[1] + login[2]))
    copy = _Copy(folder, [each for each in inherited if each[0] not in dict(own)] + own)
    folder.mkdir(exist_ok=True)
    copy.git("init", "--quiet")
    # The URLs of submodules and of the LFS server may be relative to origin.
    copy.git("remote", "add", "origin", _LOGIN_IN_URL.sub(r"\1\2", origin))
    copy.git(*repository.fetch_arguments(commit))
    _Copy(folder, copy.settings + _settings(repository, r"^lfs\.")).git(
        *("-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit),
        # Git LFS looks for a file beside each alternate folder before it downloads it.
        variables={"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(_git_path(repository, "objects"))},
        advice=f"If an LFS file is missing, run `git lfs fetch origin {commit}` in its "
        "repository, or set GIT_LFS_SKIP_SMUDGE=1 to do without LFS files.",
    )
    copy.git("remote", "add", "local", repository.root.as_uri())
    copy.git("config", "remote.local.uploadpack", UPLOAD_PACK)
    # `git describe` needs the earlier commits, but not their files. A named ref brings their tags.
    history = ("--unshallow", "--filter=tree:0", "local", f"{commit}:refs/remotes/local/measured")
    with contextlib.suppress(CheckoutFailed):  # An old git has no filter, and can still measure.
        copy.git("fetch", "--quiet", *history)
    for name, path, pinned in _submodules(Repository(folder)):
        if clone := _submodule_with(repository, name, path, pinned):
            _copy_commit(clone, pinned, folder / path, copy.settings)
    return copy


def _submodules(checkout: Repository) -> Iterator[tuple[str, str, str]]:
    """Yield each submodule's name, path and commit."""
    for key, path in _settings(checkout, r"^submodule\..+\.path$", ("--file=.gitmodules",)):
        entry = (checkout.ask("--literal-pathspecs", "ls-tree", "HEAD", "--", path) or "").split()
        if entry[:1] == [_SUBMODULE_MODE]:
            yield key.removeprefix("submodule.").removesuffix(".path"), path, entry[2]


def _submodule_with(parent: Repository, name: str, path: str, commit: str) -> Repository | None:
    """Find the user's clone of a submodule, if it has the commit."""
    clones = [Repository(parent.root / path)] if (parent.root / path / ".git").exists() else []
    if (kept := _git_path(parent, f"modules/{name}")).is_dir():
        clones.append(_GitFolder(kept))
    return next((each for each in clones if each.ask("cat-file", "-e", commit) is not None), None)


def _settings(
    repository: Repository, pattern: str, where: tuple[str, ...] = ("--local", "--includes")
) -> _Settings:
    listed = repository.ask("config", *where, "--null", "--get-regexp", pattern) or ""
    entries = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return [(name, value if has_value else "true") for name, has_value, value in entries]


def _git_path(repository: Repository, name: str) -> Path:
    return repository.root / (repository.ask("rev-parse", "--git-path", name) or name)

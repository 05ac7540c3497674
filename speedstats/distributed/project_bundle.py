"""What a run needs from this machine, packed for another: files, commits and wheels."""

import glob
import io
import os
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from speedstats.core.children import scratch_folder
from speedstats.core.errors import InputError
from speedstats.core.units import size_text
from speedstats.plan.config import Suite
from speedstats.plan.job import Job
from speedstats.plan.options import Options, SideOptions
from speedstats.targets.git import Repository, run_git
from speedstats.targets.spec import parse_spec

MAX_PROJECT_BYTES = 2**30
_PROJECT = Path("project")


@dataclass(frozen=True)
class ProjectBundle:
    content: bytes
    folder: Path
    """The folder to run in, within the bundle."""
    options: Options
    """The options, with paths that are relative to that folder."""

    def unpack(self, into: Path) -> Path:
        with tarfile.open(fileobj=io.BytesIO(self.content)) as archive:
            # The archive is this run's own, and its links may point anywhere.
            archive.extraction_filter = lambda member, _: member
            archive.extractall(into)
        (into / self.folder).mkdir(parents=True, exist_ok=True)
        return into / self.folder


def pack(job: Job, say: Callable[[str], None]) -> ProjectBundle:
    with scratch_folder() as scratch:
        packer = _Packer(job, scratch, say)
        options = packer.options()
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as archive:
            for name, file in packer.files.items():
                archive.add(
                    file, str(name), recursive=file.is_relative_to(scratch), filter=_unowned
                )
    return ProjectBundle(content.getvalue(), packer.folder, options)


class _Packer:
    def __init__(self, job: Job, scratch: Path, say: Callable[[str], None]) -> None:
        self._job, self._scratch, self._say = job, scratch, say
        here, top = Path.cwd(), run_git(Path.cwd(), "rev-parse", "--show-toplevel")
        self._repository = None if top.returncode else Repository(Path(top.stdout.rstrip("\n")))
        around = self._repository.root if self._repository else here
        self._root = Path(os.path.commonpath([around, job.config.folder]))
        if self._root not in (around, job.config.folder):
            raise InputError(f"{job.config.path} cannot be sent to the cluster. Run in its folder.")
        self.folder = self._inside(here)
        self.files: dict[Path, Path] = {}
        """The files to pack, by their places in the bundle."""
        self._commits: set[str] = set()

    def options(self) -> Options:
        job = self._job
        sides = {role: self._side(side) for role, side in job.sides.items()}
        own = [each for each in job.all_workloads if not each.is_built_in]
        if not job.options.workloads:
            self._require_inside(job.suite)
        if own or self._commits:
            self._add_project()
        if self._commits and self._repository:
            self._add_commits(self._repository)
        for workload in own:
            if workload.is_file and Path(workload.source).is_relative_to(self._root):
                self._add(Path(workload.source))  # Git may ignore it.
        typed = () if "baseline" in job.own_workloads else job.options.workloads
        return replace(
            job.options,
            workloads=tuple(map(self._workload, typed)),
            baseline=sides.get("baseline"),
            candidate=sides["candidate"],
            config=Path(self._add(job.config.path)) if job.config.path else None,
            out=None,
            ray=None,
        )

    def _require_inside(self, suite: Suite) -> None:
        """The configuration is sent as it is, so its paths must hold on a node too."""
        for text in (str(t) for m in (suite.matrix, *suite.include) for t in m.get("workload", ())):
            file = Path(os.path.expanduser(text.rpartition(":")[0]))
            place = Path(os.path.abspath(self._job.config.folder / file))
            if file.suffix == ".py" and (
                file.is_absolute() or not place.is_relative_to(self._root)
            ):
                raise InputError(
                    f"The suite's workload {text} cannot be sent to the cluster. Give it a "
                    f"relative path within {self._root}, or name it in the command."
                )

    def _inside(self, path: Path) -> Path:
        return _PROJECT / path.relative_to(self._root)

    def _add(self, file: Path, *, apart: str = "") -> str:
        """Add a file, and return its path from the folder to run in."""
        place = Path(apart, file.name) if apart else self._inside(file)
        # A link out of the project would lead nowhere, but to git its target is another file.
        is_out = file.is_file() and not (self._commits or file.resolve().is_relative_to(self._root))
        if os.path.lexists(file):
            self.files[place] = file.resolve() if apart or is_out else file
        return os.path.join(".", os.path.relpath(place, self.folder))

    def _side(self, side: SideOptions) -> SideOptions:
        spec = parse_spec(side.target or "")
        side = replace(side, workload=side.workload and self._workload(side.workload))
        if spec.kind == "wheel":
            return replace(
                side, target=self._add(Path(spec.source), apart=f"wheel{len(self.files)}")
            )
        if spec.kind == "source":
            repository = Repository.containing(Path.cwd())
            commit = repository.commit_of(
                spec.source, fetch=self._job.options.install, say=self._say
            )
            self._commits.add(commit)
            return side if spec.text == "." else replace(side, target=f"git:{commit}")
        return replace(side, target=spec.source) if spec.kind == "interpreter" else side

    def _workload(self, text: str) -> str:
        source, colon, name = (text, "", "") if text.endswith(".onnx") else text.rpartition(":")
        if not source.endswith((".py", ".onnx")) or text.startswith(("cmd:", "pytest:")):
            return text
        file = Path(os.path.abspath(os.path.expanduser(source)))
        if file.is_relative_to(self._root):
            return f"{self._add(file)}{colon}{name}"
        apart = f"workload{len(self.files)}"
        for neighbour in file.parent.glob("*.py" if colon else f"{glob.escape(file.name)}*"):
            self._add(neighbour, apart=apart)
        return f"{self._add(file, apart=apart)}{colon}{name}"

    def _add_project(self) -> None:
        size = 0
        for file in self._project_files():
            self._add(file)
            size += file.lstat().st_size if os.path.lexists(file) else 0
            if size > MAX_PROJECT_BYTES:
                raise InputError(
                    f"{self._root} holds over {size_text(MAX_PROJECT_BYTES)}, all of which would "
                    "go to each node. Run in a git repository that ignores what is not needed."
                )

    def _project_files(self) -> Iterator[Path]:
        if repository := self._repository:
            names = repository.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            yield from (repository.root / name for name in (names or "").split("\0") if name)
            return
        for folder, inner, files in os.walk(self._root):
            inner[:] = [name for name in inner if _is_source(Path(folder, name))]
            yield from (Path(folder, name) for name in files if not name.startswith("."))

    def _add_commits(self, repository: Repository) -> None:
        """Add a repository with only those commits and HEAD, so that `git diff` stays the same."""
        head = repository.commit_of("HEAD", fetch=False, say=self._say)
        (copy := self._scratch / "repository").mkdir()
        for step in (
            ("init", "--quiet", "--template="),
            *([("remote", "add", "origin", origin)] if (origin := repository.origin()) else []),
            repository.fetch_arguments(head, *self._commits),
            ("update-ref", "--no-deref", "HEAD", head),
            ("read-tree", head),
        ):
            if (done := run_git(copy, *step)).returncode:
                raise InputError(f"The commits cannot be packed: git {step[0]} says {done.stderr}")
        if (excluded := repository.root / ".git/info/exclude").is_file():
            (copy / ".git/info").mkdir(exist_ok=True)
            (copy / ".git/info/exclude").write_bytes(excluded.read_bytes())
        self.files[self._inside(repository.root / ".git")] = copy / ".git"


def _is_source(folder: Path) -> bool:
    return not (folder.name.startswith((".", "__pycache__")) or (folder / "pyvenv.cfg").exists())


def _unowned(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Git refuses a repository that belongs to another user."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member

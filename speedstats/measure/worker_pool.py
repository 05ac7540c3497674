"""The running workers of both sides, and which sides are still in the current case."""

import contextlib
import random
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from speedstats.measure.faults import SideFault
from speedstats.measure.launch import SideSetup
from speedstats.measure.side_workloads import loaded_by
from speedstats.measure.worker_group import WorkerGroup
from speedstats.plan.workloads import Kind, Workload
from speedstats.targets.target import Target
from speedstats.worker.protocol import Load, LoadTests, Release, Reply, Request


@dataclass(frozen=True, kw_only=True)
class ProcessKey:
    """Cases with equal keys can share processes.

    A user's file gets processes of its own, since importing it may change anything.
    """

    source: str
    is_file: bool
    world_size: int
    program: Kind | None = None
    folder: Path | None = None
    workload: Workload = field(compare=False)

    @staticmethod
    def of(workload: Workload, world_size: int) -> "ProcessKey":
        return ProcessKey(
            source=workload.source,
            is_file=workload.is_file,
            world_size=world_size,
            program=workload.kind if workload.is_program else None,
            folder=workload.folder,
            workload=workload,
        )

    def location(self, target: Target) -> tuple[str, str | None]:
        """Return where that side finds the source, and the folder of its neighbours."""
        path = Path(self.source)
        if not self.is_file:
            return self.source, None
        if path.is_dir():
            return self.source, self.source
        if not target.checkout:
            return self.source, str(path.parent)
        return str(target.checkout.source_of(path)), str(target.checkout.map_path(path).parent)


NO_WORKLOAD = ProcessKey.of(
    Workload(label="", source="", is_file=False, name="", kind="command"), 1
)


@dataclass(frozen=True)
class Export:
    folder: Path
    """It has the ONNX file, and the weights and inputs that the file was made of."""
    unread: frozenset[str]
    """The keys of the case that the module's workload did not read."""


def folder_of(folder: Path | None, target: Target) -> Path:
    """Return a side's own copy of a folder, or of the nearest one above it that the side has."""
    here = folder or Path.cwd()
    here = target.checkout.map_path(here) if target.checkout else here
    return next(each for each in (here, *here.parents) if each.is_dir())


class WorkerPool:
    def __init__(
        self, setups: Mapping[str, SideSetup], timeout_s: float, rng: random.Random
    ) -> None:
        self.setups = setups
        self.rng = rng
        self.groups: dict[str, WorkerGroup] = {}
        """Each side's workers, by role. A side moves from here to `faults` at its first fault."""
        self.faults: dict[str, SideFault] = {}
        self.preloaded: set[tuple[str, str]] = set()
        """These pairs of role and source import the framework, so it can be imported first."""
        self.exports: dict[Path, Export | SideFault] = {}
        """What came of each export to ONNX, by its folder."""
        self.cases_served = 0
        self._timeout_s = timeout_s
        self._key: ProcessKey | None = None
        self._resting: dict[str, WorkerGroup] = {}
        """The workers of the sides that skipped the current test."""

    def use(self, key: ProcessKey) -> bool:
        """Have processes ready for a case. Return whether they had to be started.

        After one side's fault both start again, so that they always have the same past.
        """
        if len(self._resting) == len(self.setups):
            self.groups, self.faults, self._resting = self._resting, {}, {}
        if key == self._key and not self.faults:
            if self.cases_served:
                self.ask_all(Release())
            if not self.faults:
                for group in self.groups.values():
                    group.forget_logs()
                return False
        self.clear()
        self._key = key
        started = {
            role: WorkerGroup(self.setups[role], key.world_size, self._timeout_s)
            for role in self.shuffled(self.setups)
        }
        self.groups = {role: started[role] for role in self.setups}
        self.ask_each({role: self._load_request(role, key) for role in self.setups})
        return True

    def ask(self, role: str, request: Request[Reply]) -> list[Reply]:
        """Return each rank's reply, while the other side is stopped. A fault gives no replies."""
        return self.ask_each({role: request}).get(role, [])

    def ask_all(self, request: Request[Reply]) -> dict[str, list[Reply]]:
        return self.ask_each(dict.fromkeys(self.groups, request))

    def ask_each(
        self, requests: Mapping[str, Request[Reply]], expected_s: float = 0
    ) -> dict[str, list[Reply]]:
        """Have those sides work at once, and return the replies of those that had no fault."""
        asked = {role: group for role, group in self.groups.items() if role in requests}
        for role in self.shuffled(asked) if len(asked) > 1 else asked:
            asked[role].send(requests[role], expected_s)
        replies = {}
        for role, group in asked.items():
            try:
                replies[role] = group.receive(requests[role])
            except SideFault as fault:
                self.fail(role, fault)
        return replies

    def fail(self, role: str, fault: SideFault) -> None:
        """Take a side out of the current case."""
        self.faults[role], group = fault, self.groups.pop(role, None)
        if group and fault.status == "skipped":
            self._resting[role] = group
        elif group:
            group.end()

    def clear(self) -> None:
        # Freeing a large process's memory takes a while, so all are killed before any is awaited.
        groups, self._resting = [*self.groups.values(), *self._resting.values()], {}
        for group in groups:
            group.kill()
        for group in groups:
            group.end()
        self.groups, self.faults, self._key, self.cases_served = {}, {}, None, 0

    def only(self, roles: Iterable[str], **changes: Any) -> AbstractContextManager["WorkerPool"]:
        """End these workers, and give a pool for those sides with those changes to their setups."""
        self.clear()
        return self.beside({role: replace(self.setups[role], **changes) for role in roles})

    @contextlib.contextmanager
    def beside(self, setups: Mapping[str, SideSetup]) -> Iterator["WorkerPool"]:
        """Give another pool for the same run, and leave these workers as they are."""
        other = WorkerPool(setups, self._timeout_s, self.rng)
        other.preloaded, other.exports = self.preloaded, self.exports
        try:
            yield other
        finally:
            other.clear()

    def shuffled(self, by_role: Mapping[str, object]) -> list[str]:
        """Order the roles at random, since the first to go gets the machine's free pages."""
        return self.rng.sample([*by_role], len(by_role))

    def _load_request(self, role: str, key: ProcessKey) -> Request[None]:
        target, scratch = self.setups[role].target, str(self.setups[role].folder)
        preload = (role, key.source) in self.preloaded
        key = ProcessKey.of(loaded_by(self.setups[role], key.workload), key.world_size)
        if key.program == "pytest":
            folder = str(folder_of(key.folder, target))
            return LoadTests(shlex.split(key.source), folder, scratch, target.framework)
        if key.program:
            return Load(None, None, framework=target.framework, preload=False)
        source, neighbours = key.location(target)
        # Only the baseline may be too old for a workload. For the candidate that is a failure.
        checkout = target.checkout if key.is_file and role == "baseline" else None
        is_borrowed = checkout and checkout.borrows(Path(key.source))
        borrowed = str(Path(neighbours, Path(source).name)) if neighbours and is_borrowed else None
        return Load(
            source, neighbours, target.framework, preload, borrowed, self.setups[role].accelerator
        )

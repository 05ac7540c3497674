"""The sides' running processes, and which of them are still in the current case."""

import contextlib
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from speedstats.measure.faults import SideFault
from speedstats.measure.launch import Setup
from speedstats.measure.worker_group import Team
from speedstats.plan.workloads import Workload
from speedstats.targets.target import Target


@dataclass(frozen=True, kw_only=True)
class Group:
    """Cases that one set of processes can serve. A user's file gets processes of its own, since
    importing it may change anything."""

    source: str
    is_file: bool
    world_size: int

    @staticmethod
    def of(workload: Workload, world_size: int) -> "Group":
        return Group(source=workload.source, is_file=workload.is_file, world_size=world_size)

    def location(self, target: Target) -> dict[str, str | None]:
        """Where that side finds the source, and its neighbours."""
        if not self.is_file:
            return {"source": self.source, "folder": None}
        path = Path(self.source)
        if path.is_dir():
            return {"source": self.source, "folder": self.source}
        if not target.checkout:
            return {"source": self.source, "folder": str(path.parent)}
        own = target.checkout.counterpart(path)
        return {"source": str(target.checkout.source_of(path)), "folder": str(own.parent)}


class Bench:
    def __init__(self, setups: Mapping[str, Setup], timeout_s: float, rng: random.Random) -> None:
        self.setups = setups
        self.rng = rng
        self.teams: dict[str, Team] = {}
        """By role. A side leaves at its first fault."""
        self.faults: dict[str, SideFault] = {}
        self.preloaded: set[tuple[str, str]] = set()
        """Roles and sources known to import the framework, which can then come first."""
        self.cases_served = 0
        self._timeout_s = timeout_s
        self._group: Group | None = None

    def use(self, group: Group) -> bool:
        """Have processes ready for a case of that group. True if they had to be started.

        After one side's fault both start again, so that they always have the same past.
        """
        if group == self._group and not self.faults:
            if self.cases_served:
                self.together("release")
            if not self.faults:
                self._forget_logs()
                return False
        self.clear()
        self._group = group
        started = {
            role: Team(self.setups[role], group.world_size, self._timeout_s)
            for role in self.shuffled(self.setups)
        }
        self.teams = {role: started[role] for role in self.setups}
        self.together(
            "load",
            lambda role: {
                **group.location(self.setups[role].target),
                "framework": self.setups[role].target.framework,
                "preload": (role, group.source) in self.preloaded,
            },
        )
        return True

    def together(
        self,
        op: str,
        args: Callable[[str], Mapping[str, Any]] = lambda role: {},
        expected_s: float = 0,
    ) -> dict[str, list[Any]]:
        """Have all sides work at once, and return the answers of those that had no fault."""
        for role in self.shuffled(self.teams):
            self.teams[role].send(op, expected_s, **args(role))
        answers = {role: self._guarded(role, team.receive) for role, team in [*self.teams.items()]}
        return {role: answer for role, answer in answers.items() if answer is not None}

    def alone(self, role: str, op: str, **args: Any) -> list[Any] | None:
        """Work on one side while the other is stopped. None if it has a fault."""
        team = self.teams.get(role)
        return self._guarded(role, lambda: team.call(op, **args)) if team else None

    def clear(self) -> None:
        # Freeing a large process's memory takes a while, so all are killed before any is awaited.
        for team in self.teams.values():
            team.kill()
        for team in self.teams.values():
            team.end()
        self.teams, self.faults, self._group, self.cases_served = {}, {}, None, 0

    @contextlib.contextmanager
    def aside(self, roles: Iterable[str], **changes: Any) -> Iterator["Bench"]:
        """Another bench, for those sides alone, with those changes to their setups."""
        self.clear()
        setups = {role: replace(self.setups[role], **changes) for role in roles}
        other = Bench(setups, self._timeout_s, self.rng)
        other.preloaded = self.preloaded
        try:
            yield other
        finally:
            other.clear()

    def shuffled(self, by_role: Mapping[str, object]) -> list[str]:
        """Whichever goes first gets the machine's free pages first, so neither always does."""
        return self.rng.sample([*by_role], len(by_role))

    def _guarded(self, role: str, ask: Callable[[], list[Any]]) -> list[Any] | None:
        try:
            return ask()
        except SideFault as fault:
            self.faults[role] = fault
            del self.teams[role]
            return None

    def _forget_logs(self) -> None:
        for team in self.teams.values():
            for rank in team.ranks:
                rank.forget_log()

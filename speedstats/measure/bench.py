"""The sides' running processes, and which of them are still in the current case."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from speedstats.measure import launch
from speedstats.measure.faults import SideFault
from speedstats.measure.launch import Setup
from speedstats.measure.team import Team
from speedstats.plan.workloads import Workload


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
        started = {role: self._start(role, group) for role in self._shuffled(self.setups)}
        self.teams = {role: started[role] for role in self.setups}
        self.together(
            "load",
            lambda role: {
                "source": group.source,
                "is_file": group.is_file,
                "framework": self.setups[role].target.framework,
                "preload": (role, group.source) in self.preloaded,
            },
        )
        return True

    def together(
        self, op: str, args: Callable[[str], Mapping[str, Any]] = lambda role: {}
    ) -> dict[str, list[Any]]:
        """Untimed work, on all sides at once. The answers of those that had no fault."""
        for role in self._shuffled(self.teams):
            self.teams[role].send(op, **args(role))
        answers = {role: self._guarded(role, team.receive) for role, team in [*self.teams.items()]}
        return {role: answer for role, answer in answers.items() if answer is not None}

    def alone(self, role: str, op: str, **args: Any) -> list[Any] | None:
        """Work on one side while the other is stopped. None if it has a fault."""
        team = self.teams.get(role)
        return self._guarded(role, lambda: team.call(op, **args)) if team else None

    def clear(self) -> None:
        for team in self.teams.values():
            team.end()
        self.teams, self.faults, self._group, self.cases_served = {}, {}, None, 0

    def _start(self, role: str, group: Group) -> Team:
        setup = self.setups[role]
        envs = launch.rank_environments(setup, group.world_size)
        return Team(setup.target.python, envs, self._timeout_s)

    def _shuffled(self, by_role: Mapping[str, object]) -> list[str]:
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

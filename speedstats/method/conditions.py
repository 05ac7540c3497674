"""What the method needs to know about a run, besides the case that it is judging."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from speedstats.results.records import Kind, Machine, PlanSummary, Result, Settings, Side


@dataclass(frozen=True, kw_only=True)
class Conditions:
    kind: Kind = "compare"
    settings: Settings
    plan: PlanSummary = field(default_factory=lambda: PlanSummary(hash="", size=1))
    baseline: Side | None = None
    candidate: Side | None = None
    machines: Mapping[str, Machine] = field(default_factory=dict)

    @staticmethod
    def of(result: Result) -> "Conditions":
        return Conditions(
            kind=result.kind,
            settings=result.settings,
            plan=result.plan or PlanSummary(hash="", size=max(len(result.cases), 1)),
            baseline=result.baseline,
            candidate=result.candidate,
            machines=result.machines,
        )

    def under(self, **settings: Any) -> "Conditions":
        """Return the same conditions with those settings changed."""
        return replace(self, settings=replace(self.settings, **settings))

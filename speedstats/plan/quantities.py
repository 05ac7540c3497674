"""What one run of a workload can measure besides its time, and which of that becomes a case."""

from dataclasses import dataclass, field

from speedstats.results.records import Metric


@dataclass(frozen=True, kw_only=True)
class Quantity:
    row: str = ""
    """The id of a row in a command's output, if the command writes several."""
    metric: Metric
    unit: str
    is_default: bool = field(default=True, compare=False)
    """Whether it is a case if the user names no metric. The others are only shown."""
    is_throughput: bool = field(default=False, compare=False)
    """Whether it is worked out from the step's time, so that a case for the time adds nothing."""
    is_recorded: bool = field(default=False, compare=False)
    """Whether the workload gave it to `metrics.record`."""

    @property
    def key(self) -> tuple[str, str]:
        return self.row, self.metric.name

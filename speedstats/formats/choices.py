"""What the user has stated about how to read files. It wins over anything that is inferred."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from speedstats.plan.config import Diff

Better = Literal["lower", "higher"]


@dataclass(frozen=True, kw_only=True)
class Choices:
    keys: tuple[str, ...] = ()
    """These columns name a case, and no others do."""
    metrics: tuple[str, ...] = ()
    better: Mapping[str, Better] = field(default_factory=dict)
    optional: frozenset[str] = frozenset()
    """These names are from the configuration, which serves many files, so a file may lack them."""
    is_open_ended: bool = False
    """This is true if the files will be compared with others that are not at hand."""
    across: str | None = None
    """This column tells the sides apart, so it names a case whatever it holds."""

    def or_configured(self, configured: Diff) -> "Choices":
        """Fill in from the configuration what the options leave open."""
        names = {*configured.keys, *configured.metrics, *configured.better}
        return replace(
            self,
            keys=self.keys or configured.keys,
            metrics=self.metrics or configured.metrics,
            better={**configured.better, **self.better},
            optional=frozenset(names - {*self.keys, *self.metrics, *self.better}),
        )

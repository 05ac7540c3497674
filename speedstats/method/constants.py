"""The constants of a timed verdict. The tolerance and confidence are in a result's settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    indifference: float = 0.5
    """A change under this share of the tolerance must not fail. From there to the tolerance lies
    the indifference zone (Bechhofer, 1954), in which either answer is right."""
    prior_sd: float = 0.25
    """The spread of log ratios that is assumed until there are enough trials to trust their own.
    Two processes of one program have been seen to differ by 45% for as long as they ran."""
    disagreement_level: float = 0.05
    """The two-sided level at which a precise estimator is found to be biased."""
    winsor_limit: float = 2.0
    """A winsorised sample counts for at most this many times its trial's median."""
    single_core_slack: float = 0.01
    """The share of its time that a side may wait, or use other threads, and still share a core."""
    sample_s: float = 0.02
    """Faster steps are timed in blocks this long, so that a cold cache is a small part of one."""
    device_sample_s: float = 0.2
    """An accelerator's blocks are this long, so that its queue is full for nearly all of one."""
    device_warmup_s: float = 1.0
    """An idle accelerator takes about this long to raise its clock."""
    device_taken: float = 0.1
    """Other programs crowd an accelerator when they use it for this share of the time."""
    period: int = 8
    """Sample counts are multiples of this, so that work at every 2nd, 4th or 8th step gets its
    true share."""
    long_samples: int = 112
    long_s: float = 15.0
    """A long trial ends at whichever of these two comes first."""
    far: float = 1.2
    """A case that is this factor away from every limit needs no whole period of slow steps."""
    slow_start: float = 1.5
    """Steps at the start that are this much slower than later ones are not the machine's drift."""
    sigmas: float = 3.0
    """Within one trial, a difference of this many standard errors is more than noise."""
    cores_taken: float = 0.4
    """Other programs crowd a side when they take this much of a core that its threads need."""
    tick_s: float = 0.02
    """The most that the kernel's clock ticks put one core's busy time off, in one sample."""


METHOD = Constants()

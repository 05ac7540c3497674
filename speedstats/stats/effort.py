"""How many samples the next trial of a case should take."""

import math

PERIOD = 8
"""Counts are multiples of this, so that a step that is slow every 2, 4 or 8 gets its true share."""
MOST_SAMPLES = 64
FEWEST_SAMPLES = 2
_SAMPLING_SHARE = 0.4
_LONG_TRIAL_SAMPLES = 112
_MOST_SKIPPED = 12
_LARGE_GAP = math.log(1.15)
_HUGE_GAP = math.log(1.3)
_BRIEF_TRIAL_S = 3.5
_FAST_ROUND_S = 0.25


def sample_count(
    *,
    round_s: float,
    overhead_s: float,
    available_s: float,
    gap: float,
    reach_s: float,
    may_be_brief: bool,
) -> int:
    """Chosen before the samples are taken, so that it cannot bias them.

    `round_s` is one sample of each side, `overhead_s` the rest of a trial, and `available_s` what
    the budget leaves for samples. `gap` is how far, in logarithms, the case seems to lie from the
    nearest limit that it is judged by. `reach_s` asks for a longer trial, to meet rare stalls.
    """
    if gap > _HUGE_GAP and round_s * PERIOD > _BRIEF_TRIAL_S and may_be_brief:
        return 4 if round_s * 4 <= _BRIEF_TRIAL_S else FEWEST_SAMPLES
    if gap > _LARGE_GAP:
        wanted = PERIOD
    else:
        # Each process has an offset that samples cannot average away, so more trials do better.
        balanced = round(_SAMPLING_SHARE * overhead_s / round_s / PERIOD) * PERIOD
        wanted = min(max(balanced, PERIOD), MOST_SAMPLES)
    wanted = max(wanted, reaching(reach_s, round_s))
    affordable = int(min(available_s / round_s, wanted))
    return affordable // PERIOD * PERIOD or max(affordable, FEWEST_SAMPLES)


def reaching(seconds: float, round_s: float) -> int:
    """The samples of a trial that is to go on for about that long, or to past the 100th."""
    return max(int(min(seconds / round_s, _LONG_TRIAL_SAMPLES)) // PERIOD * PERIOD, PERIOD)


def most_skipped(count: int, round_s: float) -> int:
    """Sampling starts up to this many samples late, so that no other period is met in step."""
    least = PERIOD if round_s < _FAST_ROUND_S and count < PERIOD else 1
    return max(min(count // 3, _MOST_SKIPPED), least) - 1

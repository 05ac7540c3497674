"""One case's warm-up and samples, in one trial."""

import itertools
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from speedstats.measure.bench import Bench
from speedstats.measure.meter import Meter, Sample
from speedstats.results.records import Trial
from speedstats.stats import effort, warmup

SHORTEST_SAMPLE_S = 0.02
"""Faster steps are timed in blocks, so that a cold cache or a device's sync is a small part."""
_MOST_WARMUP_ROUNDS = 12
_MOST_EXTENSIONS = 4
_MOST_FIXED_SAMPLES = 1000
_RESTING_STEP_S = 0.5


@dataclass(frozen=True, kw_only=True)
class Pace:
    choose_count: Callable[[float, list[float]], tuple[int, bool]]
    """From the seconds that a round takes and each side's step time in ms: how many samples,
    and whether that makes a long trial."""
    note_slow_start: Callable[[int], None]
    """Told the steps of warm-up that one side turned out to need, for later trials."""
    steps: int | None = None
    warmup_steps: int = 0
    deadline: float = math.inf
    """On the monotonic clock."""


def sample_case(bench: Bench, pace: Pace) -> Mapping[str, Trial]:
    """A trial for each side that got through without a fault."""
    meter = Meter(bench)
    shift = bench.rng.getrandbits(30)
    bench.together("reseed", lambda role: {"shift": shift})
    meter.round(1)
    if all(s.allocator == "steady" and not s.memory_limit_bytes for s in bench.setups.values()):
        bench.together("touch_heap")
    block = _warm_up(meter, pace)
    if not meter.live:
        return {}
    has_settled = {role: _has_settled(samples) for role, samples in meter.live.items()}
    pilot_s = [min(each.step_s for each in samples[-2:]) for samples in meter.live.values()]
    if pace.steps:
        (block, wanted), is_long = _blocks(pace.steps, block), False
    else:
        wanted, is_long = pace.choose_count(block * sum(pilot_s), [1000 * s for s in pilot_s])
    skipped = bench.rng.randint(0, effort.most_skipped(wanted, block * sum(pilot_s)))
    for _ in range(skipped):
        meter.round(block)
    meter.start_counting()
    count = _take(meter, block, wanted, math.inf if pace.steps else pace.deadline)
    # The skipped samples count here, since a later trial may skip fewer.
    times = [[each.step_s for each in own[-skipped - count :]] for own in meter.live.values()]
    against_other = itertools.starmap(warmup.slow_start, itertools.permutations(times, 2))
    slow = max([*against_other, *map(warmup.plain_slow_start, times)], default=0)
    if slow and time.monotonic() < pace.deadline:
        before, late = max(_steps(own[:-count]) for own in meter.live.values()), slow - skipped
        pace.note_slow_start(before + late * block)
        if late > 0:
            _take(meter, block, late + late % 2, math.inf)
    for _ in range(_MOST_EXTENSIONS):
        # Times that still fall were warm-up after all: the window moves on.
        if not _falling(meter, count) or time.monotonic() > pace.deadline:
            break
        _take(meter, block, count // 4 * 2, math.inf)
    falling = _falling(meter, count)
    settled = {r for r in meter.live if count >= effort.PERIOD or has_settled[r]} - {*falling}
    return {
        role: replace(
            _trial(samples[:-count], samples[-count:]),
            is_long=is_long and count == wanted,
            warmup_settled=role in settled,
            spare_cores=bench.teams[role].spare_cores,
        )
        for role, samples in meter.live.items()
    }


def _warm_up(meter: Meter, pace: Pace) -> int:
    """What follows the first step. Returns the number of steps in a block."""
    block = 1
    while meter.live and (owed := pace.warmup_steps - _steps(next(iter(meter.live.values())))) > 0:
        meter.round(min(owed, block))
        block = _block_for(meter, block)
    for _ in range(_MOST_WARMUP_ROUNDS):
        # The sides take the same steps, so that periodic work falls in the same samples, unless
        # that would cost seconds.
        meter.round(block, [role for role, own in meter.live.items() if not _may_rest(own)])
        previous, block = block, _block_for(meter, block)
        is_settled = block == previous and all(map(_has_settled, meter.live.values()))
        if is_settled or time.monotonic() > pace.deadline:
            break
    return block


def _block_for(meter: Meter, block: int) -> int:
    """It only grows, and by at most 64 times at once, in case fast steps are the exception."""
    slowest_s = max((samples[-1].step_s for samples in meter.live.values()), default=math.inf)
    if slowest_s * block >= SHORTEST_SAMPLE_S * 0.6:
        return block
    return min(math.ceil(SHORTEST_SAMPLE_S / slowest_s), 64 * block)


def _blocks(steps: int, wanted: int) -> tuple[int, int]:
    """Steps in a block and the number of blocks: exactly `steps`, unless that takes too many."""
    largest = max(min(wanted, steps // effort.PERIOD), 1)
    block = next(size for size in range(largest, 0, -1) if steps % size == 0)
    if steps // block > _MOST_FIXED_SAMPLES:
        block = math.ceil(steps / _MOST_FIXED_SAMPLES)
    return block, math.ceil(steps / block)


def _take(meter: Meter, block: int, count: int, deadline: float) -> int:
    """Returns how many rounds there was time for."""
    for taken in range(1, count + 1):
        meter.round(block)
        if taken % effort.PERIOD == 0 and time.monotonic() > deadline:
            break
    return taken


def _has_settled(samples: list[Sample]) -> bool:
    return warmup.has_settled([sample.step_s for sample in samples])


def _may_rest(samples: list[Sample]) -> bool:
    return samples[-1].step_s > _RESTING_STEP_S and _has_settled(samples)


def _falling(meter: Meter, count: int) -> list[str]:
    times = {role: [s.step_s for s in samples[-count:]] for role, samples in meter.live.items()}
    return [
        role
        for role, own in times.items()
        if warmup.is_falling(own, next((t for other, t in times.items() if other != role), None))
    ]


def _steps(samples: list[Sample]) -> int:
    return sum(sample.steps for sample in samples)


def _trial(before: list[Sample], kept: list[Sample]) -> Trial:
    return Trial(
        samples=tuple(float(f"{1000 * sample.step_s:.6g}") for sample in kept),
        steps_per_sample=kept[0].steps,
        warmup_steps=_steps(before),
        first_step_s=before[0].seconds,
        page_faults=sum(sample.page_faults for sample in kept),
        cpu_s=max(sum(sample.cpu_s for sample in kept), 0),
        other_load=max(sum(s.others_s for s in kept) / sum(s.seconds for s in kept), 0),
    )

"""A trial of work that runs once in a process: a command, a start-up, or a test that asks for it.

The sides run one at a time. Of every two pairs, each side goes first in one.
"""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from speedstats.measure import machine, readings
from speedstats.measure.readings import Reading
from speedstats.method.conditions import Conditions
from speedstats.method.constants import METHOD
from speedstats.results.records import Case, Trial

_TRIAL_S = 1.0
"""A trial of a quick command has several pairs, since each trial has a cost of its own."""


@dataclass(frozen=True, kw_only=True)
class Shot:
    seconds: float
    cpu_s: float | None = None
    peak_bytes: int | None = None
    readings: Sequence[Reading] = ()


@dataclass(frozen=True)
class Shots:
    """What one side did in a trial."""

    trial: Trial
    readings: Sequence[Reading]
    peak_bytes: int | None


def pairs_for(case: Case, conditions: Conditions) -> int:
    """Return how many times each side runs a command in the next trial."""
    if conditions.settings.steps or not case.candidate.trials:
        return conditions.settings.steps or 1
    last = case.candidate.trials[-1]
    pair_s = 2 * statistics.median(last.step_ms or last.samples) / 1000
    return min(int(_TRIAL_S / pair_s) // 2 * 2, METHOD.period) or 1


def take(
    shoot: Callable[[str], Shot | None], roles: Sequence[str], pairs: int, case: Case, seed: object
) -> dict[str, Shots]:
    """`shoot` runs one side, and returns None if that side has a fault."""
    taken: dict[str, list[tuple[Shot, float]]] = {role: [] for role in roles}
    done = sum(len(trial.step_ms or trial.samples) for trial in case.candidate.trials)
    for order in _orders(roles, range(done, done + pairs), seed):
        for role in (each for each in order if each in taken):
            before_s = machine.busy_s()
            if shot := shoot(role):
                taken[role].append((shot, machine.busy_s() - before_s))
            else:
                del taken[role]
    return {role: _summed(own) for role, own in taken.items()}


def _orders(roles: Sequence[str], numbers: range, seed: object) -> Iterator[list[str]]:
    for number in numbers:
        is_swapped = random.Random(f"{seed} {number // 2}").random() < 0.5
        yield sorted(roles, reverse=is_swapped != bool(number % 2))


def _summed(taken: Sequence[tuple[Shot, float]]) -> Shots:
    shots = [shot for shot, _ in taken]
    cpu_s = None if shots[0].cpu_s is None else sum(shot.cpu_s or 0 for shot in shots)
    others_s = sum(busy_s for _, busy_s in taken) - (cpu_s or 0)
    trial = Trial(
        samples=tuple(float(f"{1000 * shot.seconds:.6g}") for shot in shots),
        is_long=True,
        is_single_shot=True,
        cpu_s=cpu_s,
        other_load=None if cpu_s is None else max(others_s, 0) / sum(s.seconds for s in shots),
    )
    peak_bytes = max(shot.peak_bytes or 0 for shot in shots) or None
    return Shots(trial, readings.joined([shot.readings for shot in shots]), peak_bytes)

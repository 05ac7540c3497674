"""Simulate how often history check alerts on a flat series, and how soon it finds a slowdown."""

import math
import random
from collections.abc import Callable

import click
from tabulate import tabulate

from speedstats.history.change_points import Shift, find_shifts
from speedstats.history.trends import trend

TOLERANCE = math.log(1.03)
POINTS = 200


def series(rng: random.Random, noise: float, loss: Callable[[int], float]) -> list[float]:
    """Draw a noisy series, with spikes of 5% to 50% on 2% of the points."""
    return [
        rng.gauss(0, noise) - loss(n) - (math.log(rng.uniform(1.05, 1.5)) * (rng.random() < 0.02))
        for n in range(POINTS)
    ]


def slowdowns(levels: list[float]) -> list[Shift]:
    """Return every slowdown that a check after any point would show, since none is ever undone."""
    return [shift for shift in find_shifts(levels, TOLERANCE) if shift.after < shift.before]


def false_alarms(count: int, noise: float) -> int:
    rng = random.Random(0)
    return sum(bool(slowdowns(series(rng, noise, lambda _: 0))) for _ in range(count))


def steps(count: int, noise: float, size: float = 0.05) -> tuple[int, int, int]:
    """Count the steps found by the fourth slow point, found at all, and located correctly."""
    rng, soon, ever, placed = random.Random(1), 0, 0, 0
    for _ in range(count):
        first = rng.randrange(10, POINTS - 40)
        flat = series(rng, noise, lambda _: 0)
        levels = [level - math.log1p(size) * (n >= first) for n, level in enumerate(flat)]
        found = [shift for shift in slowdowns(levels) if shift.found_at >= first][:1]
        soon += any(shift.found_at <= first + 3 for shift in found)
        placed += any(shift.last_before < first <= shift.first_after for shift in found)
        ever += len(found)
    return soon, ever, placed


def drifts(count: int) -> tuple[int, int]:
    """Simulate drifts of 10% over 150 points. Count those found, and those reported as drifts."""
    rng = random.Random(2)
    found = [slowdowns(series(rng, 0.01, lambda n: max(n - 50, 0) / 1500)) for _ in range(count)]
    return sum(map(bool, found)), sum(each[0].is_drift for each in found if each)


def ramps(count: int, noise: float) -> int:
    """Simulate a loss of 0.4% a night for 100 nights. Count those that end as a single drift."""
    rng = random.Random(3)
    drawn = (series(rng, noise, lambda n: max(n - 100, 0) / 250) for _ in range(count))
    found = (trend(each, math.expm1(TOLERANCE)).slowdowns for each in drawn)
    return sum([each.is_drift for each in own] == [True] for own in found)


def bursts(count: int, noise: float) -> int:
    """Count the series that alert on three points in a row that are 10% slower."""
    rng = random.Random(4)
    drawn = (series(rng, noise, lambda n: math.log(1.1) * (100 <= n < 103)) for _ in range(count))
    return sum(bool(slowdowns(each[:110])) for each in drawn)


@click.command(help=__doc__)
@click.option("--count", default=20_000, show_default=True, help="Flat series at each noise.")
def main(count: int) -> None:
    few, rows = count // 10, []
    for noise in (0.01, 0.02, 0.05):
        shares = (
            f"{n / few:.1%}" for n in (*steps(few, noise), ramps(few, noise), bursts(few, noise))
        )
        rows.append([f"{noise:.0%}", f"{false_alarms(count, noise)} of {count}", *shares])
    titles = [
        "noise",
        "flat series that alert",
        "5% steps by the 4th point",
        "ever",
        "in the range",
        "ramps that are one drift",
        "bursts that alert",
    ]
    print(tabulate(rows, titles, "github"))
    print("Of {} drifts, {} were found and {} called drifts.".format(few, *drifts(few)))


if __name__ == "__main__":
    main()

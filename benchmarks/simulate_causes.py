"""Simulate how often diff finds a cause, or a slowdown beyond the noise, where there is none."""

import itertools
import math
import random
from collections.abc import Callable
from dataclasses import replace

import click
from tabulate import tabulate

from speedstats.causes.changes import with_causes
from speedstats.method import stored_cases
from speedstats.method.conditions import Conditions
from speedstats.results.records import Case, Measurement, Result

Draw = Callable[[random.Random, Case], float]
"""A draw returns the logarithm of a case's slowdown."""
DRAWS: dict[str, Draw] = {
    "a tenth of the cases, at random, 30% slower": lambda rng, _: 0.26 * (rng.random() < 0.1),
    "normal noise of 5%": lambda rng, _: rng.gauss(0, 0.05),
    "noise of 2% to 8%, by case": lambda rng, _: rng.gauss(0, 0.04 * 2 ** rng.uniform(-1, 1)),
    "noise of 2%, and four times that in a tenth": lambda rng, _: (
        rng.gauss(0, 0.02) * (4 if rng.random() < 0.1 else 1)
    ),
    "noise of 3%, and one optimizer 20% slower": lambda rng, case: (
        rng.gauss(0, 0.03) + 0.18 * (case.params["optimizer"] == 0)
    ),
}


def report(rng: random.Random, draw: Draw, models: int) -> Result:
    """Return a judged diff with twenty cases for each model."""
    before = Measurement(status="ok", value=1)
    cases = tuple(
        Case(
            id=f"{model} {optimizer} {foreach} {pt2}",
            workload=f"net{model}",
            params={"optimizer": optimizer, "foreach": foreach, "pt2": pt2},
            baseline=before,
            candidate=before,
        )
        for model, optimizer, foreach, pt2 in itertools.product(
            range(models), range(5), (False, True), (False, True)
        )
    )
    head = Result(kind="diff", outcome="pass", complete=True, cases=cases)
    drawn = (
        replace(case, candidate=Measurement(status="ok", value=math.exp(draw(rng, case))))
        for case in cases
    )
    conditions = Conditions.of(head)
    return with_causes(replace(head, cases=tuple(stored_cases.judge(c, conditions) for c in drawn)))


def counts(draw: Draw, models: int, reports: int) -> tuple[int, int]:
    """Count the reports that give a slowdown a cause, and those in which a slowdown stands out."""
    rng = random.Random(models)
    caused = stood_out = 0
    for _ in range(reports):
        found = report(rng, draw, models)
        caused += any(cause.change == "slower" for cause in found.causes)
        stood_out += any(case.stands_out and case.verdict == "slower" for case in found.cases)
    return caused, stood_out


@click.command(help=__doc__)
@click.option("--reports", default=1000, show_default=True)
def main(reports: int) -> None:
    sizes = (2, 25)
    rows = [
        [name, *(f"{n / reports:.1%}" for size in sizes for n in counts(draw, size, reports))]
        for name, draw in DRAWS.items()
    ]
    titles = [f"{20 * size} cases: {what}" for size in sizes for what in ("cause", "stands out")]
    print(tabulate(rows, ["", *titles], "github"))


if __name__ == "__main__":
    main()

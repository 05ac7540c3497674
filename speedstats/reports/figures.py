"""The sentences about what was measured beside a case, and about when compiling pays."""

import math
from collections.abc import Iterator

from speedstats.core.text import counted
from speedstats.method.statuses import sides
from speedstats.reports import quantities
from speedstats.results.records import Case, Figure, Measurement


def unjudged(case: Case) -> Iterator[str]:
    by_name: dict[str, list[Figure]] = {}
    for figure in (each for side in sides(case).values() for each in side.figures):
        by_name.setdefault(figure.name, []).append(figure)
    whole = {name: own for name, own in by_name.items() if len(own) == len(sides(case))}
    if parts := [f"{name} {' to '.join(map(_text, own))}" for name, own in whole.items()]:
        yield f"Also measured, without a verdict: {' · '.join(parts)}"


def _text(figure: Figure) -> str:
    return quantities.value_text(
        Measurement(status="ok", value=figure.value, unit=figure.unit), None
    )


def break_even(case: Case) -> Iterator[str]:
    """Go by the relative speed, which is more precise than the two times."""
    speed, both = case.relative_speed, [*sides(case).values()]
    compiled = [side for side in both if side.compile_s is not None]
    if not speed or len(compiled) != 1 or "metric" in case.params:
        return
    eager = next(side for side in both if side is not compiled[0])
    if not (eager_s := quantities.seconds(eager)) or speed.low is None or speed.high is None:
        return
    ratios = [speed.low, speed.estimate, speed.high]
    shares = ratios if compiled[0] is case.baseline else [1 / max(each, 1e-30) for each in ratios]
    least_s, saved_s, most_s = sorted(eager_s * (1 - share) for share in shares)
    cost_s = max((compiled[0].compile_s or 0) - max((eager.first_step_s or 0) - eager_s, 0), 0)
    if not cost_s:
        return  # The eager side starts just as slowly, so there is nothing to earn back.
    opening = f"Compiling takes {quantities.rough_time_text(cost_s)} from a cold cache"
    if most_s <= 0:
        yield f"{opening}, and never pays here: the compiled step is not faster."
    elif least_s <= 0:
        yield f"{opening}, and may never pay: the compiled step is not clearly faster."
    else:
        soonest, steps, latest = (math.ceil(cost_s / each) for each in (most_s, saved_s, least_s))
        yield f"{opening}, and pays after about {counted(steps, 'step')} ({soonest} to {latest})."

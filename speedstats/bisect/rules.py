"""What a bisection's comparisons show."""

import math

from speedstats.bisect.records import Conclusion, Step

_MOST_OF_IT = 0.7


def loss(step: Step) -> float:
    return -math.log(step.relative_speed.estimate) if step.relative_speed else 0


def dividing_tolerance(first: Step) -> float:
    """Half of the loss, so that `same` means good and `slower` bad."""
    return math.expm1(loss(first) / 2)


def is_reproduced(first: Step) -> bool:
    return bool(first.failure) or first.verdict == "slower"


def is_bad(step: Step, first: Step) -> bool | None:
    """None for a build that shows neither, such as one that breaks in another way."""
    if first.failure:
        is_other = step.broken or step.failure not in ("", first.failure)
        return None if is_other else bool(step.failure)
    return loss(step) > loss(first) / 2 if step.relative_speed else None


def conclude(first: Step, last: Step, suspects: int) -> Conclusion:
    """`last` is of the suspects against the build before them, on fresh trials."""
    found: Conclusion = "culprit" if suspects == 1 else "range"
    if first.failure:
        return found if is_bad(last, first) else "unconfirmed"
    speed = last.relative_speed
    if not speed:
        return "unconfirmed"
    most = -math.log(speed.low) if speed.low else loss(last)
    is_part = loss(last) < _MOST_OF_IT * loss(first) and most < loss(first)
    least = -math.log(speed.high) if speed.high else loss(last)
    is_more = _MOST_OF_IT * loss(last) > loss(first) and least > loss(first)
    if last.verdict == "slower" and is_more:
        return "partly_undone"
    if last.verdict == "slower":
        return "spread" if is_part else found
    return "spread" if is_part and speed.low and last.verdict != "faster" else "unconfirmed"

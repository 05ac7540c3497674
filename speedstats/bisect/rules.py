"""The rules of a bisection: which builds are bad, and what can be concluded."""

import math

from speedstats.bisect.records import Conclusion, Step

_MAIN_SHARE = 0.7


def loss(step: Step) -> float:
    """Return the logarithm of the step's slowdown."""
    return -math.log(step.relative_speed.estimate) if step.relative_speed else 0


def dividing_tolerance(first: Step) -> float:
    """Return the tolerance at half of the loss, so that `same` means good and `slower` bad."""
    return math.expm1(loss(first) / 2)


def is_reproduced(first: Step) -> bool:
    return bool(first.failure) or first.verdict == "slower"


def is_bad(step: Step, first: Step) -> bool | None:
    """Tell whether a build is bad. Return None if that is unknown, as when it fails differently."""
    if first.failure:
        is_other_failure = step.broken or step.failure not in ("", first.failure)
        return None if is_other_failure else bool(step.failure)
    return loss(step) > loss(first) / 2 if step.relative_speed else None


def conclude(first: Step, last: Step, suspects: int) -> Conclusion:
    """Conclude from the last step, which compared the suspects with the last good build again."""
    found: Conclusion = "culprit" if suspects == 1 else "range"
    if first.failure:
        return found if is_bad(last, first) else "unconfirmed"
    if not (speed := last.relative_speed):
        return "unconfirmed"
    total, own = loss(first), loss(last)
    own_high, own_low = (-math.log(end) if end else own for end in (speed.low, speed.high))
    is_part = own < _MAIN_SHARE * total and own_high < total
    if last.verdict != "slower":
        return "spread" if is_part and speed.low and last.verdict != "faster" else "unconfirmed"
    if _MAIN_SHARE * own > total and own_low > total:
        return "partly_undone"
    return "spread" if is_part else found

"""A relative speed in plain words, such as `88% slower (81% to 95%)`."""

from dataclasses import dataclass

from speedstats.core.units import scale_of
from speedstats.results.records import Case, Interval

_TABLE_FACTOR, _SENTENCE_FACTOR = 2.0, 1.5
"""From these ratios on, a change is written as a factor and not as a percentage."""


@dataclass(frozen=True)
class Scale:
    """The words for a change of one kind of quantity."""

    better: str
    worse: str
    follows_value: bool = False
    """Whether a size is the change of the value itself, so that half of it is `50% less`."""
    is_lower_better: bool = True

    def ratio(self, speed: float) -> float:
        """Return the ratio whose distance from 1 is the size of the change."""
        speed = min(max(speed, 1e-9), 1e9)
        if self.follows_value:
            return 1 / speed if self.is_lower_better else speed
        return max(speed, 1 / speed)


SPEED = Scale("faster", "slower")


def scale_for(case: Case) -> Scale:
    kind, is_lower_better = scale_of(case.candidate.unit)[0], case.metric.better == "lower"
    if kind.rpartition("/")[2] == "time" and case.metric.direction != "unknown":
        return SPEED
    down, up = ("smaller", "larger") if kind == "size" else ("lower", "higher")
    words = (down, up) if is_lower_better else (up, down)
    return Scale(*words, follows_value=True, is_lower_better=is_lower_better)


def size_text(speed: float, scale: Scale) -> str:
    """Word a change for a sentence, such as `1.9× slower`."""
    text = _worded(speed, scale, _SENTENCE_FACTOR)
    return "no change" if text.startswith("0.0%") else text


def amount_text(speed: float, scale: Scale) -> str:
    """Give the size of a change as `size_text` does, but without its direction."""
    return _amount(scale.ratio(speed), _SENTENCE_FACTOR)


def sized_text(speed: Interval, scale: Scale) -> str:
    """Word a change with its interval, such as `88% slower (81% to 95%)`."""
    text = _worded(speed.estimate, scale, _TABLE_FACTOR)
    if speed.low is None or speed.high is None:
        return text
    if speed.low < 1 < speed.high:
        return f"{text} ({range_text(speed, scale)})"
    least = 1 if "×" in text else float("inf")
    ends = sorted(scale.ratio(end) for end in (speed.low, speed.high))
    ends = ends if ends[0] >= 1 else ends[::-1]
    return f"{text} ({' to '.join(_amount(end, least) for end in ends)})"


def range_text(speed: Interval, scale: Scale) -> str:
    """Word an interval, such as `5.3% slower to 11% faster`, or else its estimate."""
    ends = [speed.estimate] if speed.low is None or speed.high is None else [speed.low, speed.high]
    return " to ".join(_worded(end, scale, _TABLE_FACTOR) for end in ends)


def margin_text(speed: Interval) -> str:
    """Give the largest change that the interval allows, such as `±1.6%`."""
    ends = [end for end in (speed.low, speed.estimate, speed.high) if end is not None]
    return f"±{_amount(max(SPEED.ratio(end) for end in ends), _TABLE_FACTOR)}"


def _worded(speed: float, scale: Scale, least_factor: float) -> str:
    word = scale.better if speed >= 1 else scale.worse
    return f"{_amount(scale.ratio(speed), least_factor)} {word}"


def _amount(ratio: float, least_factor: float) -> str:
    if ratio >= least_factor:
        return f"{ratio:.1f}×" if ratio < 9.95 else f"{ratio:,.0f}×"
    percent = 100 * abs(ratio - 1)
    return f"{percent:.1f}%" if percent < 9.95 else f"{percent:,.0f}%"

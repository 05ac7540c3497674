"""Finding the functions that hold a slowdown, by comparing the two sides' sampled stacks."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal

from speedstats.results.records import FunctionTime, Location

_ERROR_RATE = 0.0025
"""The edited functions share this rate of false findings, and so do the unedited ones."""
_MIN_SHARE_OF_SLOWDOWN = 0.1
_MOST_FUNCTIONS = 5
State = Literal["same", "edited", "one side"]


@dataclass(frozen=True, kw_only=True)
class Line:
    """A frame of a stack, with what the sources say of its function."""

    location: Location
    text: str
    """The line's source. It finds the same line on the other side, where its number may differ."""
    is_own: bool
    """Whether it is the user's code, and not a library's."""
    state: State
    constructor: Location | None = None
    """A method also counts as edited if its class's constructor is. This is that edit."""

    @property
    def function(self) -> tuple[str, str]:
        return self.location.file, self.location.function


Stack = tuple[Line, ...]


@dataclass(frozen=True)
class Profile:
    stacks: Mapping[Stack, int]
    step_ms: float
    """The trials measured this. The samples only say how it divides, so noise in them cancels."""

    @property
    def sample_ms(self) -> float:
        return self.step_ms / sum(self.stacks.values())


@dataclass
class _Tally:
    """What one function was given. Each pair holds the baseline's value and the candidate's."""

    is_edited: bool = False
    samples: list[int] = field(default_factory=lambda: [0, 0])
    lines: Counter[str] = field(default_factory=Counter)
    callees: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Both counters hold added nanoseconds."""
    seen: dict[object, Counter[Line]] = field(default_factory=lambda: defaultdict(Counter))
    """These are the candidate's lines, under the keys of both counters."""


def slower_functions(baseline: Profile, candidate: Profile) -> list[FunctionTime]:
    """List the functions that clearly take longer, with the likeliest cause first.

    An edited function comes before one that was not. The backward pass comes last, because it
    slows down along with the forward pass that built it.
    """
    tallies: dict[tuple[tuple[str, str], bool], _Tally] = defaultdict(_Tally)
    for side, profile in enumerate((baseline, candidate)):
        added_ns = (2 * side - 1) * 1e6 * profile.sample_ms
        for stack, count in profile.stacks.items():
            owner, callee, is_backward = _owner(stack)
            if owner is None:
                continue
            tally = tallies[owner.function, is_backward]
            tally.is_edited = owner.state != "same"
            tally.samples[side] += count
            tally.lines[owner.text] += round(count * added_ns)
            tally.seen[owner.text][owner] += count * side
            if callee:
                tally.callees[callee.function] += round(count * added_ns)
                tally.seen[callee.function][callee] += count * side
    # This is a Bonferroni correction within each group. Few functions are edited, so each of
    # those needs less evidence.
    sizes = Counter(tally.is_edited for tally in tallies.values())
    found = [
        (is_backward, _function_time(tally, baseline, candidate))
        for (_, is_backward), tally in tallies.items()
        if _is_clearly_slower(tally, baseline, candidate, _ERROR_RATE / sizes[tally.is_edited])
    ]
    found.sort(key=lambda x: (x[0], not x[1].is_edited, x[1].baseline_ms - x[1].candidate_ms))
    return [function for _, function in found[:_MOST_FUNCTIONS]]


def _owner(stack: Stack) -> tuple[Line | None, Line | None, bool]:
    """Return the frame that a sample counts for, its callee, and whether it is in `backward`.

    That is the innermost edited function, or else the innermost of the user's. A function that
    only one side has counts for its caller, so that moving code is no slowdown.
    """
    engine = [n for n, line in enumerate(stack) if _starts_backward(line)]
    is_backward = bool(engine) and not any(line.is_own for line in stack[engine[-1] + 1 :])
    if engine:
        stack = stack[: engine[0] + 1] if is_backward else stack[engine[-1] + 1 :]
    own = [n for n, line in enumerate(stack) if line.is_own]
    shared = [n for n in own if stack[n].state != "one side"]
    edited = [n for n in shared if stack[n].state == "edited"]
    if not (choices := edited or shared or own):
        is_comparable = stack and not is_backward and stack[-1].state != "one side"
        return (stack[-1] if is_comparable else None), None, is_backward
    place = choices[-1]
    callee = own[-1] if own[-1] > place else len(stack) - 1
    return stack[place], stack[callee] if callee > place else None, is_backward


def _starts_backward(line: Line) -> bool:
    return "/autograd/" in line.location.file and "backward" in line.location.function


def _is_clearly_slower(tally: _Tally, baseline: Profile, candidate: Profile, alpha: float) -> bool:
    """The added time must stand out from the binomial noise of the counts, and be worth naming."""
    pairs = [*zip(tally.samples, (baseline, candidate), strict=True)]
    before_ms, after_ms = (count * profile.sample_ms for count, profile in pairs)
    variance = sum(
        (count * (1 - count / sum(profile.stacks.values())) + 1) * profile.sample_ms**2
        for count, profile in pairs
    )
    least_ms = _MIN_SHARE_OF_SLOWDOWN * (candidate.step_ms - baseline.step_ms)
    noise_ms = NormalDist().inv_cdf(1 - alpha) * math.sqrt(variance)
    return after_ms - before_ms >= max(noise_ms, least_ms)


def _function_time(tally: _Tally, baseline: Profile, candidate: Profile) -> FunctionTime:
    before_ms = tally.samples[0] * baseline.sample_ms
    after_ms = tally.samples[1] * candidate.sample_ms
    line = tally.seen[tally.lines.most_common(1)[0][0]].most_common(1)[0][0]
    callees = [key for key, ns in tally.callees.most_common(1) if ns > 5e5 * (after_ms - before_ms)]
    return FunctionTime(
        location=line.location,
        baseline_ms=before_ms,
        candidate_ms=after_ms,
        is_edited=tally.is_edited,
        constructor=line.constructor,
        inside=tally.seen[callees[0]].most_common(1)[0][0].location if callees else None,
    )

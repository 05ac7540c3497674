"""The lines that say where the worst slowdowns are: the function, its line, and the operators."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from speedstats.causes.slow_phase import change_ms
from speedstats.core.text import clipped
from speedstats.reports import axes, breakdown, device_time, quantities, verdicts
from speedstats.results.records import Breakdown, Case, FunctionTime, Location, Part, Result
from speedstats.worker.protocol import BETWEEN_OPERATORS

_MOST_CASES, _MOST_FUNCTIONS, _MOST_OPERATORS = 3, 2, 3
_NAME_CHARACTERS = 100
_Piece = str | Location


def location_text(location: Location) -> str:
    return f"{clipped(location.file, _NAME_CHARACTERS)}:{location.line}"


@dataclass(frozen=True)
class Place:
    """This is text with locations in it, which a format can turn into links."""

    pieces: tuple[_Piece, ...]

    def text(
        self,
        words: Callable[[str], str] = str,
        line: Callable[[Location], str] = location_text,
    ) -> str:
        texts = (f"({line(p)})" if isinstance(p, Location) else words(p) for p in self.pieces)
        return "".join(text if text == "." else f" {text}" for text in texts).lstrip()


def places(result: Result) -> list[Place]:
    slower = [case for case in result.cases if case.verdict == "slower" and case.breakdown]
    explained = [(case, [*_pieces(case)]) for case in sorted(slower, key=verdicts.urgency)]
    return [
        Place(("Where:" if len(result.cases) == 1 else f"In {axes.name(result, case)}:", *pieces))
        for case, pieces in [each for each in explained if each[1]][:_MOST_CASES]
    ]


def _pieces(case: Case) -> Iterator[_Piece]:
    found = case.breakdown
    assert found
    earlier = None
    yield from device_time.cause(case)
    for function in found.functions[:_MOST_FUNCTIONS]:
        yield from _function(function, earlier)
        earlier = function.location
    if found.phase and not (found.functions and found.phase == "forward"):
        part = next((each for each in found.phases if each.name == found.phase), None)
        size = f" ({breakdown.added_text(change_ms(part))})" if part else ""
        yield f"Most of the added time is in {breakdown.phase_name(case, found.phase)}{size}."
    yield from _operators(found)


def _function(function: FunctionTime, earlier: Location | None) -> Iterator[_Piece]:
    added = quantities.rough_time_text((function.candidate_ms - function.baseline_ms) / 1000)
    if function.location == earlier:
        yield "That line also"
    else:
        yield "Also, " * bool(earlier) + clipped(function.location.function, _NAME_CHARACTERS)
        yield function.location
    if function.inside:
        yield f"adds {added}, mostly in {clipped(function.inside.function, _NAME_CHARACTERS)}"
        yield from (function.inside, ".")
    else:
        yield f"adds {added}."
    if function.constructor and function.location != earlier:
        yield clipped(function.constructor.function, _NAME_CHARACTERS)
        yield from (function.constructor, "was edited.")


def _operators(found: Breakdown) -> Iterator[str]:
    if found.gone_operators:
        yield f"No longer called: {_listed(found.gone_operators)}."
    if found.new_operators:
        yield f"Newly called: {_listed(found.new_operators)}."
    slower = [each for each in found.operators if each.name == found.operator]
    said = [each.name for each in found.new_operators] + [BETWEEN_OPERATORS] * bool(found.functions)
    if found.operator not in said and slower:
        yield f"Slower operator: {_listed(slower)}."


def _listed(parts: Sequence[Part]) -> str:
    return breakdown.changes_text(parts[:_MOST_OPERATORS])

"""Masking the texts that quote a result which was stored with its secrets, such as its alerts."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from speedstats.core.all_text import map_text
from speedstats.core.redaction import Mask, name_masker
from speedstats.results.records import Result


def changed_quotes(stored: Result, masked: Result) -> dict[str, str]:
    """Map each text that can be quoted from a result to its masked form, where they differ."""
    pairs = zip(_quotes(stored), _quotes(masked), strict=True)
    return {old: new for old, new in pairs if old and old != new}


def quote_masker(changes: Mapping[str, str]) -> Mask:
    """Return a function that makes those changes, and masks whatever else looks like a secret."""
    longest_first = sorted(changes, key=len, reverse=True)
    quoted, mask = re.compile("|".join(map(re.escape, longest_first))), name_masker(())
    return lambda text: mask(quoted.sub(lambda old: changes[old[0]], text) if changes else text)


def masked_json(text: str, mask: Mask) -> str:
    """Mask each string in a JSON text. A text without secrets stays exactly as it is."""
    old = msgspec.json.decode(text)
    return text if (new := map_text(old, mask)) is old else msgspec.json.encode(new).decode()


def _quotes(result: Result) -> Iterator[str]:
    sides = [side for side in (result.baseline, result.candidate) if side]
    measurements = [own for case in result.cases for own in (case.baseline, case.candidate) if own]
    for side in sides:
        yield from (side.target, *(f"{name}={value}" for name, value in side.env.items()))
    for case in result.cases:
        yield from (case.id, case.workload)
    for fault in [each.fault for each in sides] + [each.fault for each in measurements]:
        yield from (fault.signature, fault.message, fault.message.split("\n")[0]) if fault else ()

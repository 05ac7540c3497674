"""Keeping and masking the fields of a stored result that this version's records do not have."""

from typing import Any

from speedstats.core.redaction import MASK, Mask, is_secret


def with_unknown_fields(given: Any, known: Any, shown: Any, mask: Mask) -> Any:
    """Return `given` with the changes that turned `known` into `shown`, and the rest masked.

    All three are plain JSON. `known` is what the records kept of `given`, with their defaults.
    """
    if given == known:
        return given if known == shown else shown
    if isinstance(given, list):
        return [with_unknown_fields(*each, mask) for each in zip(given, known, shown, strict=True)]
    if not isinstance(given, dict):
        return shown
    kept = {
        key: with_unknown_fields(value, known[key], shown[key], mask)
        for key, value in given.items()
        if key in known and key in shown
    }
    added = {k: v for k, v in shown.items() if k not in kept and (k, v) not in known.items()}
    return kept | added | _masked({k: v for k, v in given.items() if k not in known}, mask)


def _masked(value: Any, mask: Mask, name: str = "") -> Any:
    if isinstance(value, dict):
        return {mask(key): _masked(each, mask, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, mask, name) for each in value]
    if isinstance(value, str):
        return MASK if is_secret(name, value) else mask(value)
    return value

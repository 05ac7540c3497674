"""A list of JSON objects as a table. Nested objects give titles such as `stats.mean`."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from speedstats.formats.tables.sheet import MAX_COLUMNS, MAX_ROWS, Sheet
from speedstats.formats.tables.titles import column

_LONGEST_SHAPE = 8


def parse(records: Sequence[Mapping[str, Any]]) -> Sheet:
    rows = [dict(_cells(record, "")) for record in records]
    titles = tuple(dict.fromkeys(title for row in rows for title in row))[: MAX_COLUMNS + 1]
    numbered = ((n, [row.get(title, "") for title in titles]) for n, row in enumerate(rows, 1))
    return Sheet(titles=titles, rows=tuple(itertools.islice(numbered, MAX_ROWS + 1)))


def parse_wrapped(records: Sequence[Mapping[str, Any]]) -> Sheet:
    """Read one object that wraps a list of objects as that list, with its commit and date."""
    lists = [each for each in records[0].values() if isinstance(each, list) and each]
    lists = [each for each in lists if all(isinstance(item, dict) for item in each)]
    if len(records) != 1 or len(lists) != 1:
        return parse(records)
    around = dict(_cells(records[0], ""))
    stamp = {key: around.pop(key) for key in [*around] if column(key).role in ("commit", "date")}
    return replace(parse([stamp | each for each in lists[0]]), around=around)


def _cells(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, "" if value is None else str(value).strip()
        elif len(value) <= _LONGEST_SHAPE and all(isinstance(each, int | str) for each in value):
            # A short list of whole numbers or words is a setting. Any other holds raw data.
            yield prefix + key, json.dumps(value)

"""A file of results, parsed once for all the readers that look at it."""

import copy
import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.formats.tables.sheet import Sheet

Record = TypeVar("Record")


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    metric: str | None = None
    """This is the metric to read if a case has several."""

    def with_metric(self, metric: str | None) -> "Source":
        other = copy.copy(self)  # A copy keeps what has been parsed.
        vars(other)["metric"] = metric
        return other

    @functools.cached_property
    def document(self) -> Any:
        """Return the parsed JSON, or None if the file is not JSON. JSON Lines give a list."""
        if not re.match(r"\s*(\{|\[\s*([\[{\]]|$))", self.text):
            return None
        first, *others = lines = decoding.parse_json_lines(self.text, self.path)
        if not others:
            return first
        return [each for line in lines for each in (line if isinstance(line, list) else [line])]

    @functools.cached_property
    def records(self) -> list[dict[str, Any]]:
        """Return the JSON as a list of objects. It is empty if the file holds anything else."""
        items = self.document if isinstance(self.document, list) else [self.document]
        return items if all(isinstance(each, dict) for each in items) else []

    @functools.cached_property
    def sheet(self) -> Sheet | None:
        """Return the file as a table, whether it is JSON records, Markdown or CSV."""
        from speedstats.formats.tables import delimited, markdown, records

        if self.document is not None:
            return records.parse_wrapped(self.records) if self.records else None
        return markdown.parse(self.text) or delimited.parse(self.text)

    def has_titles(self, *titles: str) -> bool:
        return self.sheet is not None and {*titles} <= {*self.sheet.titles}

    def has(self, *keys: str) -> bool:
        return isinstance(self.document, dict) and all(key in self.document for key in keys)

    def decode(self, kind: type[Record], tool: str) -> Record:
        try:
            return msgspec.convert(self.document, kind, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(
                f"{self.path} looks like a file of {tool}, but is incomplete or invalid: {error}. "
                f"{decoding.FETCH_AGAIN}"
            ) from error

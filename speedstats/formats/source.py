"""A file of results, parsed once for all the readers that look at it."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.formats.tables import delimited

Record = TypeVar("Record")


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    metric: str | None = None
    """This is the metric to read if a case has several."""

    @functools.cached_property
    def document(self) -> Any:
        """Return the parsed JSON, or None if the file is not JSON. JSON Lines give a list."""
        if not re.match(r"\s*(\{|\[\s*([\[{\]]|$))", self.text):
            return None
        first, _, rest = self.text.lstrip().partition("\n")
        if not (first.rstrip().endswith(("}", "]")) and re.match(r"\s*[{\[]", rest)):
            return decoding.parse_loose_json(self.text, self.path)
        joined = re.sub(r"([}\]])(?=[ \t\r]*\n\s*[{\[])", r"\1,", self.text)
        lines = decoding.parse_loose_json(f"[{joined}]", self.path)
        return [each for line in lines for each in (line if isinstance(line, list) else [line])]

    @functools.cached_property
    def sheet(self) -> delimited.Sheet | None:
        return delimited.parse(self.text, self.path) if self.document is None else None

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

"""MLPerf Inference's `mlperf_log_summary.txt`. It names its scenario, but not its model."""

import re

from speedstats.core.decoding import FETCH_AGAIN
from speedstats.core.errors import InputError
from speedstats.formats.source import Source
from speedstats.formats.tables import records
from speedstats.formats.tables.sheet import Table

TOOL = "MLPerf"
_FIELD = re.compile(r"(?m)^([^\s:*][^:\n]{0,99}?) *: *(\S[^\r\n]*?) *\r?$")
_FIGURE = re.compile(r".*(per second|\(ns\)|loadgen overhead)")


def read(source: Source) -> Table | None:
    _, title, text = source.text.partition("MLPerf Results Summary")
    if not title or source.document is not None:
        return None
    results = text.partition("Test Parameters Used")[0]  # The latencies after this are limits.
    summary, everything = (
        _fields(each) for each in (results.partition("Additional Stats")[0], results)
    )
    if not summary.keys() >= {"Scenario", "Result is"}:
        raise InputError(f"its summary is cut short. {FETCH_AGAIN}")
    row = {name: value for name, value in everything.items() if _FIGURE.fullmatch(name)}
    units = {name: "queries/s" for name in row if name.startswith("QPS")}
    units |= {n: f"{w[1].lower()}/s" for n in row if (w := re.search(r"(\w+) per second", n))}
    # An invalid run still prints all its numbers.
    unmet = re.findall(r"(?m)^ +(.+?) satisfied *: NO", results)
    error = f"The result is invalid. Not satisfied: {', '.join(unmet) or 'see its log'}."
    row |= {"name": summary["Scenario"], "error": "" if summary["Result is"] == "VALID" else error}
    return Table(
        sheet=records.parse([row]),
        tool=TOOL,
        keys=("name",),
        metrics=tuple(filter(_FIGURE.fullmatch, summary)),
        units=units,
    )


def _fields(text: str) -> dict[str, str]:
    """Newer versions write `90.0th` for `90th`, and may add `(inferred)` to a name."""
    found = _FIELD.findall(text)
    return {re.sub(r"\.0(?=th)| \(inferred\)", "", name): value for name, value in found}

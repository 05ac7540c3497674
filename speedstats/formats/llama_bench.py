"""llama.cpp's llama-bench, as JSON, JSON Lines, CSV or Markdown."""

import re
from dataclasses import replace
from typing import Any

from speedstats.formats.source import Source
from speedstats.formats.tables import records
from speedstats.formats.tables.sheet import Sheet, Table

TOOL = "llama-bench"
# Any other column is a setting. New ones are added often, so those are not listed.
_NOT_SETTINGS = re.compile(
    r"build_\w+|[cg]pu_info|model_(filename|size|n_params)|test_time|(avg|stddev|samples)_[nt]s"
    r"|size|params|t/s"
)
_TEST = ("model_type", "n_prompt", "n_gen", "model", "test")


def read(source: Source) -> Table | None:
    sheet = source.sheet
    if sheet and source.has_titles("model_type", "n_prompt", "n_gen", "avg_ts"):
        table = _table(sheet, "avg_ts")
        return replace(table, units={"avg_ts": "tokens/s", "avg_ns": "ns"})
    if sheet and source.has_titles("model", "test", "t/s"):
        build = re.search(r"(?m)^build: ([0-9a-f]+)", source.text)
        rows = (dict(zip(sheet.titles, cells, strict=True)) for _, cells in sheet.rows)
        found = [_from_markdown(row, build[1] if build else "") for row in rows]
        table = _table(records.parse(found) if found else sheet, "throughput")
        # A column is shown only if its setting is not the usual one, so each names the case.
        keys = (*table.keys, *table.settings)
        return replace(table, keys=keys, settings=(), units={"throughput": "tokens/s"})
    return None


def _from_markdown(row: dict[str, str], commit: str) -> dict[str, Any]:
    # Older versions write `pp 512` where newer ones write `pp512`.
    test = re.sub(r"\b(pp|tg) (?=\d)", r"\1", row.pop("test"))
    return {"throughput": row.pop("t/s"), **row, "test": test, "build_commit": commit}


def _table(sheet: Sheet, metric: str) -> Table:
    settings = [t for t in sheet.titles if t != metric and not _NOT_SETTINGS.fullmatch(t)]
    keys = [title for title in _TEST if title in settings]
    return Table(
        sheet=sheet,
        tool=TOOL,
        keys=tuple(keys),
        settings=tuple(sorted({*settings} - {*keys})),
        metrics=(metric,),
    )

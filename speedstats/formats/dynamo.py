"""The CSV files of PyTorch's compiler benchmarks: performance, and accuracy."""

from collections.abc import Iterator
from dataclasses import replace

from speedstats.core.decoding import FETCH_AGAIN
from speedstats.core.errors import InputError
from speedstats.formats import entries
from speedstats.formats.directions import metric_of
from speedstats.formats.source import Source
from speedstats.formats.tables import numbers, titles
from speedstats.formats.tables.sheet import Sheet
from speedstats.results.records import STATUS_METRIC, Metric, ParamValue, Result

TOOL = "PyTorch's compiler benchmarks"
_UNITS = {"abs_latency": "ms", "compilation_latency": "s", "dynamo_peak_mem": "GB"}
_AXES = {"dev": "device", **{key: key for key in ("suite", "mode", "dtype", "batch_size")}}


def read(source: Source) -> Result | None:
    if source.document is not None or not (sheet := source.sheet):
        return None
    keys = [titles.column(title).key for title in sheet.titles]
    status_columns = {key: axes for key in keys if (axes := titles.dtype_axes(key))}
    has_values = any(titles.column(title).role == "value" for title in sheet.titles)
    if "accuracy" in keys:
        status_columns["accuracy"] = {}
    if {"dev", "name", "speedup"} <= {*keys}:
        found = _performance(sheet, keys, source.metric)
    elif (
        "name" in keys
        and status_columns
        and not has_values
        and _holds_statuses(sheet, keys.index(min(status_columns)))
    ):
        found = _accuracy(sheet, keys, status_columns)
    else:
        return None
    return entries.to_run(found, entries.side_of(source, TOOL))


def _holds_statuses(sheet: Sheet, position: int) -> bool:
    return not any(cells[position][:1].isdigit() for _, cells in sheet.rows)


def _params(row: dict[str, str]) -> dict[str, ParamValue]:
    # A model that failed early has no batch size, which is written as 0.
    given = {axis: row.get(key, "") for key, axis in _AXES.items()}
    return {axis: entries.param_value(v) for axis, v in given.items() if v not in ("", "0")}


def _performance(sheet: Sheet, keys: list[str], wanted: str | None) -> Iterator[entries.Entry]:
    key = wanted if wanted in keys else "abs_latency" if "abs_latency" in keys else "speedup"
    rows = [dict(zip(keys, cells, strict=True)) for _, cells in sheet.rows]
    mark = numbers.decimal_mark((r[k] for r in rows for k in ("speedup", key)), sheet.delimiter)
    unit = _UNITS.get(key, "")
    for row in rows:
        speedup, figure = (numbers.parse_number(row[each], mark) for each in ("speedup", key))
        has_failed = not speedup or not speedup[0]
        if sheet.is_cut_short and row is rows[-1] and not (speedup and has_failed):
            raise InputError(f"its last row is cut short. {FETCH_AGAIN}")
        entry = entries.Entry(
            id=entries.case_id(row["name"], params := _params(row)),
            workload=row["name"],
            params=params,
            metric=metric_of(key, unit),
            unit=unit,
        )
        if has_failed:
            message = row["speedup"] if row["speedup"] and not speedup else "It did not run."
            yield replace(entry, status=entries.status_of(message), message=message)
        else:
            yield entries.with_figure(entry, figure[0] if figure else row[key])


def _accuracy(
    sheet: Sheet, keys: list[str], status_columns: dict[str, dict[str, str]]
) -> Iterator[entries.Entry]:
    if sheet.is_cut_short:
        raise InputError(f"its last row is cut short. {FETCH_AGAIN}")
    for _, cells in sheet.rows:
        row = dict(zip(keys, cells, strict=True))
        for key, axes in status_columns.items():
            # The batch size is dropped, because accuracy does not depend on it.
            params = _params(row | {"batch_size": ""}) | axes | {"scenario": "accuracy"}
            if row[key]:
                yield entries.Entry(
                    id=entries.case_id(row["name"], params),
                    workload=row["name"],
                    params=params,
                    metric=Metric(name=STATUS_METRIC),
                    status=entries.status_of(row[key]),
                    message=row[key],
                )

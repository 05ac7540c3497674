"""The CSV format: one row for each case, not rounded, for a spreadsheet or a data frame."""

import csv
import functools
import io
import re
from collections.abc import Iterable

from speedstats.causes.changes import causes_of
from speedstats.core.text import one_line
from speedstats.reports import notes, sides
from speedstats.reports.findings import where_text
from speedstats.results.records import Case, Measurement, Result, Side

_CASE_FIELDS = ("verdict", "confirmed", "marker", "failure", "same_work", "settle_s")
_MEASUREMENT_FIELDS = ("status", "value", "unit", "low", "high", "first_step_s", "compile_s")
_SIDE_FIELDS = ("framework", "version", "commit", "execution")
# Spreadsheets in some locales also start a new cell at a semicolon.
_FORMULA_START = re.compile(r"(^|;\s*)(?=[=+\-@])")
_BLANK = Case(id="", baseline=None, candidate=Measurement(status="missing"))


def render(result: Result) -> str:
    params = sorted({key for case in result.cases for key in case.params})
    causes = {n: where_text(each.where) for each in causes_of(result) for n in each.cases}
    general = notes.general_warnings(result)
    rows = [
        _row(
            result,
            case,
            [*(note.text for note in own), *notes.asides(result, case), *general],
            causes.get(case.id),
            params,
        )
        for case, own in zip(result.cases, notes.by_case(result, result.cases), strict=True)
    ]
    return csv_of([_row(result, _BLANK, [], None, params), *(row.values() for row in rows)])


def csv_of(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _row(
    result: Result, case: Case, remarks: list[str], cause: str | None, params: list[str]
) -> dict[str, object]:
    row: dict[str, object] = {"id": case.id, "workload": case.workload, "metric": case.metric.name}
    row |= {name: getattr(case, name) for name in _CASE_FIELDS}
    speed = case.relative_speed
    row["relative_speed"] = speed and speed.estimate
    row |= {f"relative_speed_{end}": getattr(speed, end, None) for end in ("low", "high")}
    for role in ("baseline", "candidate"):
        row |= _side_cells(role, sides.measurement(case, role), sides.roles(result).get(role))
    row |= {
        "device_name": sides.device_name(result, case),
        "allocator": result.settings.allocator,
        "outcome": result.outcome,
        "complete": result.complete,
        "cause": cause,
        "stands_out": case.stands_out,
        "notes": " ".join(remarks),
    }
    # Parameters come last, so that a new one moves no other column.
    return row | {f"param_{key}": case.params.get(key) for key in params}


def _side_cells(role: str, measured: Measurement | None, side: Side | None) -> dict[str, object]:
    cells = {name: getattr(measured, name, None) for name in _MEASUREMENT_FIELDS}
    cells["trials"] = len(measured.trials) if measured else None
    for name in ("host_bytes", "device_bytes"):
        cells[f"peak_{name}"] = sides.peak_bytes(measured, name)
    cells["signature"] = measured.fault.signature if measured and measured.fault else None
    cells |= {name: getattr(side, name, None) for name in _SIDE_FIELDS}
    return {f"{role}_{name}": value for name, value in cells.items()}


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return _escape_formulas(value) if isinstance(value, str) else value


@functools.lru_cache(maxsize=1024)
def _escape_formulas(text: str) -> str:
    return _FORMULA_START.sub(r"\1'", one_line(text))

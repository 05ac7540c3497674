"""A plain table: name or axis columns, and a value, unit, status or error column."""

from collections.abc import Iterator
from dataclasses import replace

from speedstats.core.decoding import FETCH_AGAIN
from speedstats.core.errors import InputError
from speedstats.core.units import scale_of
from speedstats.formats import entries
from speedstats.formats.source import Source
from speedstats.formats.tables import numbers, titles
from speedstats.formats.tables.delimited import Sheet
from speedstats.formats.tables.titles import Column
from speedstats.formats.torchbench_names import split_name
from speedstats.results.records import STATUS_METRIC, Metric, Notice, Result, Status

TOOL = "a table"
FAILURES_ONLY = Notice(
    code="failures_only",
    message="A file lists only failures, so a case that it leaves out counts as passing. "
    "It may not have been run.",
)
_NO_ERROR = ("", "-", "none", "null", "n/a", "na", "no", "false", "0", "ok")
_STATISTICS = ("value", "mean", "avg", "average", "median")
_OPPOSITES = {"higher": "lower", "lower": "higher"}
_Row = dict[str, str]


def read(source: Source) -> Result | None:
    if not (sheet := source.sheet):
        return None
    layout = _Layout(sheet, source.metric)
    if sheet.is_cut_short and not layout.may_end_early(sheet.rows[-1][1]):
        raise InputError(f"its last row is cut short. {FETCH_AGAIN}")
    run = entries.to_run(
        layout.all_entries(),
        entries.side_of(source, TOOL, layout.fact("commit") or layout.fact("sha")),
        entries.machine_of(layout.fact("host") or layout.fact("machine")),
        layout.fact("date") or layout.fact("timestamp"),
    )
    is_list = not (layout.values or layout.status) and all(c.candidate.fault for c in run.cases)
    return replace(run, warnings=(FAILURES_ONLY,)) if is_list else run


class _Layout:
    def __init__(self, sheet: Sheet, metric: str | None) -> None:
        found = [titles.column(title) for title in sheet.titles]
        self._keys = [each.key for each in found]
        if duplicates := [key for key in self._keys if key and self._keys.count(key) > 1]:
            raise InputError(f"two columns are named {duplicates[0]}. Rename one.")
        self._rows = [(n, dict(zip(self._keys, cells, strict=True))) for n, cells in sheet.rows]
        found = [self._role_by_content(each, metric) for each in found if each.key]
        self._first = {each.role: each.key for each in reversed(found)}
        if not any(each.role in ("value", "status", "error") for each in found):
            found = [
                replace(c, role="value") if c.role == "either" and c.unit else c for c in found
            ]
        self.values, self.status = _value_columns(found, metric), self._first.get("status")
        names = sorted((c.key for c in found if c.role == "name"), key=titles.NAMES.index)
        self._axes = [*names, *sorted(c.key for c in found if c.role in ("axis", "metric"))]
        self._axes += [c.key for c in found if c.role == "either" and self._tells_apart(c.key)]
        if not self._axes:
            raise InputError("no column names its cases. Add one with the title name.")
        cells = (row[each.key] for _, row in self._rows for each in self.values)
        self._mark = numbers.decimal_mark(cells, sheet.delimiter)

    def fact(self, key: str) -> str:
        found = {row[key] for _, row in self._rows} if key in self._keys else set()
        return found.pop() if len(found) == 1 else ""

    def may_end_early(self, cells: list[str]) -> bool:
        """Tell whether a short last row is whole: it lacks only an error or a remark."""
        spare = ("error", "fact") if self.values or self.status else ("fact",)
        last = max(n for n, cell in enumerate(cells) if cell)
        return all(titles.column(key).role in spare for key in self._keys[last + 1 :])

    def all_entries(self) -> Iterator[entries.Entry]:
        values: list[Column | None] = [*self.values] or [None]
        for number, row in self._rows:
            try:
                yield from (self._entry(row, each) for each in values)
            except InputError as error:
                raise InputError(f"on line {number}, {error}") from error

    def _tells_apart(self, key: str) -> bool:
        names = {(*(row[axis] for axis in self._axes), row[key]) for _, row in self._rows}
        return len({name[:-1] for name in names}) < len(names)

    def _role_by_content(self, found: Column, metric: str | None) -> Column:
        """Correct a role by the cells: `result` may hold numbers, and `error` a margin."""
        if found.key == metric and found.role in ("axis", "fact", "either"):
            return replace(found, role="value")
        if found.key == "id" and all(row["id"].isdecimal() for _, row in self._rows):
            return replace(found, role="either")  # The column only numbers the rows.
        if titles.dtype_axes(found.key):
            return replace(found, role="value")
        if found.key not in ("result", "accuracy") and found.role != "error":
            return found
        cells = [row[found.key] for _, row in self._rows if row[found.key]]
        is_numeric = sum(cell.lstrip("±+-. ")[:1].isdigit() for cell in cells) * 2 > len(cells)
        if not is_numeric or (found.role == "error" and not any(map(_is_fraction, cells))):
            return found
        return replace(found, role="value" if found.role == "status" else "fact")

    def _entry(self, row: _Row, column: Column | None) -> entries.Entry:
        name = row[self._axes[0]]
        if not name:
            raise InputError(f"the column {self._axes[0]} is empty. Fill it, or remove the row.")
        params = {key: entries.param_value(row[key]) for key in self._axes[1:] if row[key]}
        if column and len(self.values) > 1:
            params["metric"] = column.key
        workload, in_name = split_name(name)
        status, message = self._state(row)
        cell = row[column.key] if column else ""
        number = numbers.parse_number(cell, self._mark) if status == "ok" else None
        if column and status == "ok" and not number and (cell or not self.status):
            status, message = entries.status_of(cell), cell or "The file gives no value."
        unit = (number and number[1]) or self._cell(row, "unit") or (column and column.unit)
        metric = Metric(name=STATUS_METRIC)
        if column and (number or status != "ok"):
            metric = self._metric(row, column.key, unit or "", name)
        return entries.Entry(
            id=entries.case_id(name, params),
            workload=workload,
            params=in_name | params,
            metric=metric,
            unit=unit or "",
            trials=[[number[0]]] if number else (),
            status=status,
            message=message,
        )

    def _state(self, row: _Row) -> tuple[Status, str]:
        word, error = self._cell(row, "status"), self._cell(row, "error")
        if word.lstrip("-").isdecimal():  # Nonzero is good under `success`, bad as an exit code.
            is_ok = (int(word) != 0) == (self.status in ("success", "passed"))
            word = "ok" if is_ok else f"{self.status} {word}"
        status = entries.status_of(word) if word else "ok"
        if error.lower() in _NO_ERROR:
            return status, "" if status == "ok" else word
        if status in ("ok", "error"):  # The error's text may name the kind of failure.
            status = entries.status_of(error)
        return "error" if status == "ok" else status, error

    def _metric(self, row: _Row, key: str, unit: str, name: str) -> Metric:
        metric_name = self._cell(row, "metric") or key
        if metric_name in _STATISTICS and scale_of(unit)[0] == "time":
            metric_name = "time"
        metric = entries.metric_of(metric_name, unit)
        if metric_name in _STATISTICS:
            metric = replace(entries.metric_of(name, unit), name=metric_name)
        stated = self._cell(row, "better").lower()
        if stated and (way := self._first["better"].removesuffix("_is_better")) in _OPPOSITES:
            stated = way if stated in ("true", "yes", "1") else _OPPOSITES[way]
        if stated.startswith(("high", "up", "more", "big", "max", "great")):
            return replace(metric, better="higher")
        if stated.startswith(("low", "down", "less", "small", "min")):
            return replace(metric, better="lower")
        if stated:
            raise InputError(f"{stated[:50]!r} is not a direction. Write higher or lower.")
        return metric

    def _cell(self, row: _Row, role: titles.Role) -> str:
        return row[self._first[role]] if role in self._first else ""


def _is_fraction(cell: str) -> bool:
    return cell.startswith("±") or cell.replace(",", ".").partition(".")[2][:1].isdigit()


def _value_columns(found: list[Column], metric: str | None) -> list[Column]:
    """Choose a column for each metric. Statistics, such as a mean and a median, count as one."""
    values = {each.key: each for each in found if each.role == "value"}
    if metric in values:
        return [values[metric]]
    statistics = [key for key in _STATISTICS if key in values]
    return [each for key, each in values.items() if key not in statistics[1:]]

"""Turning a table's rows into entries, once its layout is known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from speedstats.core.decoding import FETCH_AGAIN
from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.core.text import counted
from speedstats.core.units import scale_of
from speedstats.formats import entries
from speedstats.formats.choices import Better
from speedstats.formats.directions import metric_of
from speedstats.formats.runs import to_runs
from speedstats.formats.tables import numbers, titles
from speedstats.formats.tables.grid import Grid, Value, value_of
from speedstats.formats.tables.layout import Layout
from speedstats.formats.tables.titles import Column, Role
from speedstats.formats.torchbench_names import split_name
from speedstats.results.records import STATUS_METRIC, Columns, Metric, Result, Side, Status

_NO_ERROR = ("", "-", "none", "null", "n/a", "na", "no", "false", "0", "0.0", "ok")
_LONE_ROW = "result"
_OPPOSITES = {"higher": "lower", "lower": "higher"}
_Row = Mapping[str, str]
Spellings = Mapping[tuple[str, Value], str]


def spellings(grids: Sequence[Grid], layout: Layout) -> Spellings:
    """Choose one way to write each value of a key, such as `256` where another file has `256.0`."""
    found: dict[tuple[str, Value], str] = {}
    for grid in grids:
        for key in filter(grid.cells.__contains__, layout.keys):
            for value, cell in {*zip(grid.values(key), grid.cells[key], strict=True)}:
                found[key, value] = min(
                    found.get((key, value), cell), cell, key=lambda t: (len(t), t)
                )
    return found


def read_runs(grid: Grid, layout: Layout, spelt: Spellings, side: Side) -> list[Result]:
    reader = _RowReader(grid, layout, spelt)
    hosts = [{*grid.cells[key]} for key in ("host", "machine") if key in grid.cells]
    host = next((own.pop() for own in hosts if len(own) == 1), "")
    found = sorted(reader.all_entries(), key=lambda entry: entries.natural_order(entry.id))
    runs = []
    for run in to_runs(found, side, entries.machine_of(host)):
        has_results = reader.metrics or grid.having("status")
        is_list = not has_results and all(case.candidate.fault for case in run.cases)
        warnings = (entries.FAILURES_ONLY,) if is_list else ()
        runs.append(replace(run, columns=reader.columns(), warnings=warnings))
    return runs


class _RowReader:
    def __init__(self, grid: Grid, layout: Layout, spelt: Spellings) -> None:
        self._grid, self._layout, self._spelt = grid, layout, spelt
        self._keys = [key for key in layout.keys if key in grid.cells]
        self.metrics = [grid.columns[key] for key in layout.metrics if key in grid.cells]
        roles: tuple[Role, ...] = ("status", "error", "unit", "better", "repeat", "metric")
        taken = {*layout.metrics, *layout.keys} - {"metric"}
        self._having = {role: [k for k in grid.having(role) if k not in taken] for role in roles}
        self._titled = [key for key in grid.having("value") if key not in titles.STATISTICS]
        self._titled += [key for key in titles.STATISTICS if key in grid.having("value")][:1]
        self._former_keys = sorted({*self._keys, *grid.having("open")})
        # A tool's settings that do not vary are in no id, so a history tells them apart by a hash.
        fixed = {titles.column(title).key for title in grid.table.settings} - {*self._keys}
        values = [(key, grid.values(key)[:1]) for key in sorted(fixed & grid.cells.keys())]
        self._settings_hash = digest(values) if values and layout.is_open_ended else None
        if layout.keys and not self._keys:
            raise InputError(f"it has no column {layout.keys[0]}, which names the other's cases.")
        if grid.table.sheet.is_cut_short and not self._may_end_early():
            raise InputError(f"its last row is cut short. {FETCH_AGAIN}")
        cells = [cell for each in self.metrics for cell in grid.cells[each.key]]
        self._mark = numbers.decimal_mark(cells, grid.table.sheet.delimiter)

    def columns(self) -> Columns:
        grid = self._grid
        metrics = [each.key for each in self.metrics]
        used = {*self._keys, *metrics, *grid.having("commit", "date")}
        used.update(key for role, keys in self._having.items() if role != "repeat" for key in keys)
        ignored = [
            grid.titles[key] for key in sorted(grid.cells.keys() - used) if any(grid.cells[key])
        ]
        return Columns(
            names=tuple(grid.titles[key] for key in self._keys),
            ignored=(
                *ignored,
                *grid.table.sheet.around,
                *([counted(grid.totals, "row") + " of totals"] if grid.totals else []),
            ),
            differing=(
                *(grid.titles[key] for key in self._layout.differing if key in grid.cells),
                *self._layout.differing_around,
            ),
        )

    def all_entries(self) -> Iterator[entries.Entry]:
        grid = self._grid
        metrics: list[Column | None] = [*self.metrics] or [None]
        for position, cells in enumerate(zip(*grid.cells.values(), strict=True)):
            row = dict(zip(grid.cells, cells, strict=True))
            names = {key: self._spelt[key, grid.values(key)[position]] for key in self._keys}
            stamp = entries.Stamp(
                grid.commits[position], grid.dates[position], self._cell(row, "repeat")
            )
            try:
                yield from (self._entry(row, names, each, stamp) for each in metrics)
            except InputError as error:
                raise InputError(f"on line {grid.lines[position]}, {error}") from error

    def _may_end_early(self) -> bool:
        """Tell whether a short last row is whole: it lacks only an error or a remark."""
        sheet = self._grid.table.sheet
        spare = {"fact", "commit", "date", "repeat"}
        spare |= {"error"} if self.metrics or self._having["status"] else set()
        last = max(n for n, cell in enumerate(sheet.rows[-1][1]) if cell)
        return all(titles.column(title).role in spare for title in sheet.titles[last + 1 :])

    def _entry(
        self, row: _Row, names: _Row, column: Column | None, stamp: entries.Stamp
    ) -> entries.Entry:
        first, *others = self._keys or [""]
        if not (name := names.get(first, _LONE_ROW)):
            raise InputError(f"the column {first} is empty. Fill it, or remove the row.")
        params = {key: entries.param_value(names[key]) for key in others if names[key]}
        # A history may know the case by every column that could be a setting.
        former = {key: row[key] for key in self._former_keys if key != first and row[key]}
        if column and (len(self._layout.metrics) > 1 or self._has_spread):
            params["metric"] = column.key
        if column and (len(self._titled) > 1 or column.key not in self._titled):
            former["metric"] = column.key
        workload, in_name = split_name(name)
        if isinstance(size := value_of(name), float):
            workload = f"{self._grid.titles[first]}={size:.15g}"
        status, message = self._state(row)
        cell = row[column.key] if column else ""
        number = numbers.parse_number(cell, self._mark) if status == "ok" else None
        if column and status == "ok" and not number and (cell or not self._having["status"]):
            status, message = entries.status_of(cell), cell or "The file gives no value."
        unit = (number and number[1]) or self._cell(row, "unit") or (column and column.unit) or ""
        metric = Metric(name=STATUS_METRIC)
        if column and (number or status != "ok"):
            metric = self._metric(row, column, unit, name)
        return entries.Entry(
            id=entries.case_id(name, params),
            alias=entries.case_id(row.get(first, name), former),
            workload=workload,
            params=in_name | params,
            metric=metric,
            unit=unit,
            trials=[[number[0]]] if number else (),
            status=status,
            message=message,
            stamp=stamp,
            workload_hash=self._settings_hash,
        )

    @property
    def _has_spread(self) -> bool:
        return not self._layout.is_stated and any(map(titles.is_spread, self._titled))

    def _state(self, row: _Row) -> tuple[Status, str]:
        """Return the first status that is not `ok`. An error's text may name its kind."""
        status: Status = "ok"
        message = ""
        for key in self._having["status"]:
            word = row[key]
            if word.lstrip(
                "-"
            ).isdecimal():  # Nonzero is good under `success`, bad as an exit code.
                is_ok = (int(word) != 0) == (key in ("success", "passed"))
                word = "ok" if is_ok else f"{key} {word}"
            if word and status == "ok" and (status := entries.status_of(word)) != "ok":
                message = word
        for key in self._having["error"]:
            if (error := row[key]).lower() not in _NO_ERROR:
                is_count = error[0].isdigit() and isinstance(value_of(error), float)
                error = f"The column {key} counts {error}." if is_count else error
                status = entries.status_of(error) if status in ("ok", "error") else status
                return "error" if status == "ok" else status, error
        return status, message

    def _metric(self, row: _Row, column: Column, unit: str, name: str) -> Metric:
        metric_name = self._cell(row, "metric") or column.key
        if metric_name in titles.STATISTICS and scale_of(unit)[0] == "time":
            metric_name = "time"
        metric = metric_of(metric_name, unit)
        if self._cell(row, "metric") and not unit:
            metric = replace(titles.metric_of_title(metric_name), name=metric_name)
        if metric_name in titles.STATISTICS:
            metric = replace(metric_of(name, unit), name=metric_name)
        if stated := self._cell(row, "better").lower():
            return Metric(name=metric_name, better=self._better(stated))
        kind = scale_of(unit)[0]
        is_speed = kind == "time" or kind.endswith("/time")
        is_left_over = column.role != "value" and not self._layout.is_stated
        is_unknown = (
            (column.may_be_rate and unit == column.unit)
            or (is_left_over and metric.direction != "known")
            or (self._grid.table.has_outside_direction and not is_speed)
        )
        return replace(metric, direction="unknown") if is_unknown else metric

    def _better(self, stated: str) -> Better:
        if (way := self._having["better"][0].removesuffix("_is_better")) in _OPPOSITES:
            stated = way if stated in ("true", "yes", "1") else _OPPOSITES[way]
        if stated.startswith(("high", "up", "more", "big", "max", "great")):
            return "higher"
        if stated.startswith(("low", "down", "less", "small", "min")):
            return "lower"
        raise InputError(f"{stated[:50]!r} is not a direction. Write higher or lower.")

    def _cell(self, row: _Row, role: Role) -> str:
        return row[self._having[role][0]] if self._having[role] else ""

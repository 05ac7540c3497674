"""Deciding which columns name a case and which are metrics, over all the files together.

Words and true or false always name a case. A column of numbers with an unknown title may be a
setting or a measurement. It is a setting if its title or its round values say so, or if it recurs:
the runs have the same values for the same rows. Nothing depends on the order of rows or columns.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from speedstats.core.errors import InputError
from speedstats.core.text import listed
from speedstats.formats.choices import Choices
from speedstats.formats.tables import titles
from speedstats.formats.tables.grid import Grid, Value, is_numeric
from speedstats.formats.tables.titles import Column

_LEADING_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d\d?)?")
_CHOSEN_DIGITS, _MEASURED_DIGITS = 2, 7
"""People choose fractions with few significant digits. Only a program writes many."""
_MOST, _SOME = 0.51, 1e-9
_SIZES = ("n", "size", "block")
"""A title that ends in one of these is a setting, if its numbers are whole."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    keys: tuple[str, ...]
    """These columns name a case. The first is its workload. A lone row needs none."""
    metrics: tuple[str, ...]
    is_stated: bool
    """This is true if the user or the tool named the metrics."""
    is_open_ended: bool
    differing: tuple[str, ...]
    """These columns were taken for measurements only because their values differ, or may."""
    differing_around: tuple[str, ...]
    """These values lie outside the table, and differ between the files."""


def decide(grids: Sequence[Grid], choices: Choices) -> Layout:
    data = _Data(grids)
    keys = _in_order(_stated(grids, choices.keys, choices), data) or _tools_keys(grids, data)
    if keys:
        keys += [key for key in _stated(grids, [choices.across or ""], None) if key not in keys]
    wanted = _stated(grids, choices.metrics, None)
    if both := [key for key in wanted if key in keys]:
        raise InputError(f"the column {both[0]} cannot both name a case and be a metric.")
    stated = wanted or _stated(grids, [m for grid in grids for m in grid.table.metrics], None)
    titled = data.having("value")
    free = [key for key in data.having("open", "either") if key not in (*keys, *stated)]
    measured = [key for key in free if data.columns[key].looks_measured and data.is_numeric(key)]
    has_result = bool(titled or measured or data.having("status", "error"))
    differing = []
    if not keys:
        # Beside a clear metric, `target_qps` may be a setting, if it is whole and recurs.
        doubtful = [key for key in free if key not in measured or (titled and data.is_whole(key))]
        words = [key for key in data.having("name", "metric", "setting") if key not in stated]
        keys = _infer_keys(data, words, doubtful, has_result, bool(stated), choices.is_open_ended)
        # A title with a unit, such as `chunk_kb`, may be that of a sweep.
        swept = [key for key in titled if key not in stated and data.is_sweep(key, keys)]
        if len(swept) < len({*titled, *stated}):
            keys, titled = _in_order(keys + swept, data), [k for k in titled if k not in swept]
        differing = [key for key in data.having("open") if key in free and key not in measured]
    left_over = [key for key in free if key not in keys and data.is_numeric(key)]
    if not has_result:
        measured = [k for k in left_over if data.columns[k].role == "open" or data.columns[k].unit]
    metrics = stated or _compared([*titled, *(key for key in measured if key not in keys)], grids)
    is_named = bool(keys) or all(len(grid.lines) == 1 for grid in grids)
    _require_some(is_named, bool(metrics or data.having("status", "error")), titled)
    differing = [key for key in differing if key not in (*keys, *metrics, *measured)]
    if not choices.is_open_ended:
        differing = [key for key in differing if not data.is_constant(key, keys)]
    around = [grid.table.sheet.around for grid in grids]
    return Layout(
        keys=tuple(keys),
        metrics=tuple(metrics),
        is_stated=bool(stated),
        differing=tuple(differing),
        differing_around=tuple(
            title for title in around[0] if len({own.get(title) for own in around} - {None}) > 1
        ),
        is_open_ended=choices.is_open_ended,
    )


def _tools_keys(grids: Sequence[Grid], data: "_Data") -> list[str]:
    """Add to a tool's keys the settings that vary, and any labels that tell its rows apart."""
    keys = _stated(grids, [title for grid in grids for title in grid.table.keys], None)
    if not keys:
        return []
    for key in sorted(_stated(grids, [t for grid in grids for t in grid.table.settings], None)):
        # A setting that only one file gives is new to the tool.
        giving = [grid for grid in grids if any(grid.cells.get(key, ()))]
        if len({value for grid in giving for value in grid.values(key)}) > 1:
            keys.append(key)
    labels = [key for key in data.having("open") if not data.is_numeric(key)]
    return keys + [
        key for key in labels if grids[0].table.settings and data.tells_rows_apart(key, keys)
    ]


def _infer_keys(
    data: "_Data",
    words: list[str],
    doubtful: list[str],
    has_result: bool,
    has_metric: bool,
    is_open_ended: bool,
) -> list[str]:
    """`has_result` says whether any title is that of a metric, a status or an error.

    If none is, the metrics are among the doubtful columns, so a key must be needed to be taken.
    """
    either = [key for key in doubtful if data.columns[key].role == "either"]
    numeric = [key for key in doubtful if key not in either and data.is_numeric(key)]
    keys = words + [key for key in doubtful if key not in (*either, *numeric)]
    numeric = sorted((k for k in numeric if data.digits(k) < _MEASURED_DIGITS), key=data.rank)
    if not (has_result or has_metric) and len(numeric) == len(data.numeric_open_columns()):
        numeric = numeric[:-1]  # The one that is least like a setting is surely a metric.
    keys += filter(data.is_setting, numeric)

    def add_if_needed(candidates: list[str], least_recurrence: float) -> None:
        for key in candidates:
            is_needed = key not in keys and data.tells_rows_apart(key, keys)
            if is_needed and data.recurrence(key, keys) >= least_recurrence:
                keys.append(key)

    if is_open_ended:  # One run cannot show what recurs, so only the digits can tell.
        numeric = [key for key in numeric if data.digits(key) <= _CHOSEN_DIGITS]
    elif has_result:
        keys += [key for key in numeric if key not in keys and data.recurrence(key, keys) == 1]
    sizes = [key for key in either if data.is_size(key)]
    add_if_needed([key for key in either if key in sizes or not data.is_numeric(key)], 0)
    add_if_needed([*numeric, *either], _MOST)
    # Two sweeps may share only a few of their values.
    add_if_needed([key for key in numeric if data.is_whole(key)], _SOME)
    keys += [key for key in sizes if key not in keys and data.recurrence(key, keys) < 1]
    return _in_order(keys or sizes[:1], data)


def _in_order(keys: list[str], data: "_Data") -> list[str]:
    def rank(key: str) -> tuple[int, bool, bool, str]:
        is_name = data.columns[key].role == "name"
        place = titles.NAMES.index(key) if is_name else len(titles.NAMES)
        return place, not data.is_filled(key), data.columns[key].role == "either", key

    return sorted(keys, key=rank)


def _compared(keys: list[str], grids: Sequence[Grid]) -> list[str]:
    """Leave out spreads, and all but one of the statistics of the same thing."""
    statistics = [key for key in titles.STATISTICS if key in keys]
    statistics.sort(key=lambda key: not all(key in grid.cells for grid in grids))
    return sorted(key for key in keys if key not in statistics[1:] and not titles.is_spread(key))


def _stated(grids: Sequence[Grid], names: Sequence[str], choices: Choices | None) -> list[str]:
    """Find the columns with those titles. The user's must be there, and a tool's need not be."""
    found = {name: _find(grids, name) for name in names}
    missing = [name for name, key in found.items() if not key]
    if choices and missing:
        if missing[0] in choices.optional:
            return []
        known = listed(sorted(grids[0].titles.values()), 30)
        raise InputError(f"it has no column {missing[0]!r}. Give --key one of these: {known}.")
    return list(dict.fromkeys(filter(None, found.values())))


def _find(grids: Sequence[Grid], name: str) -> str | None:
    return next(filter(None, (grid.find(name) for grid in grids)), None)


def _require_some(is_named: bool, has_result: bool, spreads: list[str]) -> None:
    if not has_result and spreads:
        raise InputError(f"it has only a spread, {spreads[0]}, and no value. Add the mean.")
    if not has_result:
        raise InputError(
            "no column holds a value, a status or an error. Name the one to compare with --metric."
        )
    if not is_named:
        raise InputError("no column names its cases. Name one with --key, or add a column name.")


class _Data:
    """The cells of all the files. A run is the rows of one file with one commit and day."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        self._grids = grids
        self.columns: dict[str, Column] = {}
        for grid in grids:
            for key, column in grid.columns.items():
                if key not in self.columns or self.columns[key].role in ("open", "error", "status"):
                    self.columns[key] = column
        # A column that counts each case's trials has the same numbers for many cases.
        self._repeats = [
            key
            for key in self.having("repeat")
            if any(
                len({*grid.values(key)}) < len(grid.lines) for grid in grids if key in grid.cells
            )
        ]

    def having(self, *roles: str) -> list[str]:
        return sorted(key for key, each in self.columns.items() if each.role in roles)

    def is_numeric(self, key: str) -> bool:
        return is_numeric([cell for grid in self._grids for cell in grid.cells.get(key, ())])

    def is_whole(self, key: str) -> bool:
        return all(number.is_integer() for number in self._numbers(key))

    def digits(self, key: str) -> int:
        """Return the most significant digits that any of its fractions has, up to 17."""
        fractions = [number for number in self._numbers(key) if not number.is_integer()]
        exact = (n for n in range(1, 18) if all(float(f"{x:.{n}g}") == x for x in fractions))
        return next(exact, 17)

    def is_filled(self, key: str) -> bool:
        return all(all(grid.cells.get(key, ())) for grid in self._grids)

    def numeric_open_columns(self) -> list[str]:
        return [key for key in self.having("open") if self.is_numeric(key)]

    def is_size(self, key: str) -> bool:
        return key.rpartition("_")[2] in _SIZES and self.is_numeric(key) and self.is_whole(key)

    def is_setting(self, key: str) -> bool:
        is_round = all(map(_is_round, numbers := self._numbers(key))) and bool(numbers)
        return self.is_size(key) or (is_round and not self.columns[key].looks_measured)

    def is_sweep(self, key: str, keys: list[str]) -> bool:
        may_be = titles.column(key).role == "open" and self.is_whole(key) and self.is_setting(key)
        return may_be and self.tells_rows_apart(key, keys) and self.recurrence(key, keys) == 1

    def rank(self, key: str) -> tuple[bool, bool, bool, int, str]:
        """Return a sort key that puts the likeliest setting first."""
        unlike = not self.is_size(key), not self.is_setting(key), not self.is_whole(key)
        return *unlike, len(self._numbers(key)), key

    def tells_rows_apart(self, key: str, keys: list[str]) -> bool:
        """Tell whether rows of one run that would otherwise be repeats differ in this column."""
        repeats = [] if self.columns[key].role == "either" else self._repeats
        by_name = self._by_name(key, [*keys, *repeats])
        return any(len(values) > 1 for runs in by_name for values in runs)

    def recurrence(self, key: str, keys: list[str]) -> float:
        """Return the share of its values that other runs have too, in rows of the same name."""
        shared = total = 0
        for runs in self._by_name(key, keys):
            if len(runs) > 1:
                fullest = max(runs, key=len)
                shared += sum(len(values & fullest) for values in runs) - len(fullest)
                total += sum(map(len, runs)) - len(fullest)
        return shared / total if total else 1

    def is_constant(self, key: str, keys: list[str]) -> bool:
        return all(len(set().union(*runs)) == 1 for runs in self._by_name(key, keys))

    def _by_name(self, key: str, keys: list[str]) -> Iterator[list[set[Value]]]:
        """For each name that `keys` give to a row, yield each run's values of the column."""
        found: dict[object, dict[object, set[Value]]] = defaultdict(lambda: defaultdict(set))
        for number, grid in enumerate(self._grids):
            columns = grid.values(key), grid.commits, grid.dates, *map(grid.values, keys)
            for value, commit, date, *name in zip(*columns, strict=True):
                if value != "":
                    found[tuple(name)][number, commit, date[:10]].add(value)
        return (list(runs.values()) for runs in found.values())

    def _numbers(self, key: str) -> set[float]:
        """Return the column's distinct numbers, without their units."""
        cells = {cell for grid in self._grids for cell in grid.cells.get(key, ())}
        found = filter(None, map(_LEADING_NUMBER.match, cells))
        return {float(each[0].replace(",", ".")) for each in found}


def _is_round(number: float) -> bool:
    """People choose powers of two and ten, three times a power of two, and fractions like 0.3."""
    if number <= 0:
        return False
    is_binary = math.frexp(number)[0] in (0.5, 0.75) and (number < 1 or number.is_integer())
    digit = f"{number:.0e}"
    return is_binary or (float(digit) == number and (number < 1 or digit.startswith("1")))

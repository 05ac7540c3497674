"""The cases' settings: those that all share go above the table, and the rest become columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from speedstats.core.text import clipped
from speedstats.method.stored_cases import is_stored
from speedstats.reports import sides
from speedstats.results.records import Case, ParamValue, Result

_ORDER: tuple[str, ...] = ("workload", "scenario", "optimizer", "variant", "execution", "mode")
_ORDER += ("world_size", "batch_size", "input_shape", "dtype")
_MAX_COLUMNS = 12
_NAME_CHARACTERS = 100
_DEFAULTS = {"scenario": "performance", "execution": "eager"}
_TITLES = {"batch_size": "batch", "world_size": "ranks", "input_shape": "input"}


@dataclass(frozen=True, kw_only=True)
class Axes:
    shared: tuple[str, ...]
    """Each shared setting is a phrase, such as `DDP ×2`."""
    titles: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    """Each case has one cell under each title."""


def split(result: Result, shown: Sequence[Case]) -> Axes:
    """Find the settings that all the result's cases share, and the cells of the cases shown."""
    all_settings = [_settings(case) for case in result.cases]
    keys = sorted({key for settings in all_settings for key in settings}, key=_rank)
    defaults = {key: value for key, value in _DEFAULTS.items() if key in keys}
    if "metric" in keys and not is_stored(result):
        defaults["metric"] = "time"
    if defaults:
        all_settings = [defaults | settings for settings in all_settings]
    varying = [key for key in keys if len({settings.get(key) for settings in all_settings}) > 1]
    own = sides.own_axes(result)
    shared = [_phrase(key, all_settings[0]) for key in keys if key not in (*varying, *own)]
    # The tests of one file differ only after its name.
    files = {each.get("test", "").partition("::")[0] for each in all_settings}
    file = f"{files.pop()}::" if len(files) == 1 and "test" in varying else ""
    if file and file[:-2] not in " ".join(shared):
        shared.append(file[:-2])
    titles = [_TITLES.get(key, key.replace("_", " ")) for key in varying]
    devices = {sides.device_name(result, case) for case in result.cases}
    has_device_column = len(devices) > 1 and (result.machines or "device" not in varying)
    if has_device_column:
        titles.append("on")
    cells = []
    for case in shown:
        settings = defaults | _settings(case)
        settings["test"] = settings.get("test", "").removeprefix(file)
        row = tuple(settings.get(key, "") for key in varying[:_MAX_COLUMNS])
        cells.append((*row, sides.device_name(result, case)) if has_device_column else row)
    if len(set(cells)) < len(cells) or len(varying) > _MAX_COLUMNS:
        titles, cells = ["case"], [(case.id,) for case in shown]
    return Axes(shared=tuple(filter(None, shared)), titles=tuple(titles), cells=tuple(cells))


def name(result: Result, case: Case) -> str:
    return names(result, [case])[0]


def names(result: Result, shown: Sequence[Case]) -> list[str]:
    """Name each case for a sentence, with only the settings that tell it from its neighbours."""
    wanted: dict[str, list[Case]] = {case.workload: [] for case in shown}
    for case in result.cases:
        if case.workload in wanted:
            wanted[case.workload].append(case)
    varying = {workload: _varying(cases) for workload, cases in wanted.items()}
    functions = Counter(_function(each) for each in {case.workload for case in result.cases})
    found = []
    for case in shown:
        settings, function = _settings(case), _function(case.workload)
        subject = function if case.workload and functions[function] == 1 else settings["workload"]
        subject = settings.get("test", subject).partition("::")[2] or settings.get("test", subject)
        keys = [key for key in settings if key in varying[case.workload] | {"metric"}]
        phrases = [_own_phrase(key, settings) for key in sorted(keys, key=_rank) if key != "test"]
        qualifier = f" ({clipped(', '.join(phrases), _NAME_CHARACTERS)})" if phrases else ""
        found.append(clipped(subject, _NAME_CHARACTERS) + qualifier)
    return found


def _varying(cases: Sequence[Case]) -> set[str]:
    all_settings = [_settings(case) for case in cases]
    keys = {key for settings in all_settings for key in settings}
    return {key for key in keys if len({settings.get(key) for settings in all_settings}) > 1}


def _function(workload: str) -> str:
    found = re.fullmatch(r"\S+\.py:(\w+)", workload)
    return found[1] if found and not workload.startswith(("cmd:", "pytest:")) else workload


def _own_phrase(key: str, settings: dict[str, str]) -> str:
    if key in ("metric", "variant", "device"):
        return settings[key]
    return _phrase(key, settings) or f"{key}={settings[key]}"


def _settings(case: Case) -> dict[str, str]:
    settings = {key: _text(value) for key, value in case.params.items()}
    if "input_shape" in settings:
        # Without its batch size, the shape stays the same across a sweep of batch sizes.
        shape = settings["input_shape"].removeprefix(f"{settings.get('batch_size')}x")
        settings["input_shape"] = shape.replace("x", "×")
    return settings | {"workload": case.workload or case.id}


def _text(value: ParamValue) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def _rank(key: str) -> tuple[int, str]:
    return (_ORDER.index(key) if key in _ORDER else len(_ORDER), key)


def _phrase(key: str, settings: dict[str, str]) -> str:
    """Put a shared setting into words. Return an empty string if it need not be mentioned."""
    value = settings[key]
    match key:
        case "workload" | "mode" | "input_shape" | "dtype" | "optimizer" | "execution":
            return value
        case "scenario":
            return value.replace("_", " ")
        case "device":
            return ""  # The header gives the device's own name.
        case "batch_size":
            return f"batch {value}"
        case "world_size" if value == "1":
            return ""
        case "world_size":
            return f"DDP ×{value}" if settings.get("mode") == "training" else f"{value} ranks"
        case "broadcast_buffers":
            return "" if value == "yes" else "buffers not broadcast"
    return f"{key}={value}"

"""The cases' settings: those that all share go above the table, and the rest become columns."""

from dataclasses import dataclass

from speedstats.reports import sides
from speedstats.results.records import Case, ParamValue, Result

_ORDER = (
    "workload",
    "scenario",
    "optimizer",
    "variant",
    "execution",
    "mode",
    "world_size",
    "batch_size",
    "input_shape",
    "dtype",
)
_UNSAID = {"scenario": "performance", "execution": "eager"}
_TITLES = {"batch_size": "batch", "world_size": "ranks", "input_shape": "input"}


@dataclass(frozen=True, kw_only=True)
class Axes:
    shared: tuple[str, ...]
    """Phrases, such as `DDP ×2`."""
    titles: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    """For each case, a cell under each title."""


def split(result: Result) -> Axes:
    settings = [_settings(case) for case in result.cases]
    for key, usual in _UNSAID.items():
        if any(key in each for each in settings):
            settings = [{key: usual} | each for each in settings]
    keys = sorted({key for each in settings for key in each}, key=_rank)
    varying = [key for key in keys if len({each.get(key) for each in settings}) > 1]
    shared = [_phrase(key, settings[0]) for key in keys if key not in varying]
    titles = tuple(_TITLES.get(key, key.replace("_", " ")) for key in varying)
    cells = tuple(tuple(each.get(key, "") for key in varying) for each in settings)
    if len({sides.device_name(result, case) for case in result.cases}) > 1:
        titles += ("on",)
        cells = tuple(
            (*row, sides.device_name(result, case))
            for row, case in zip(cells, result.cases, strict=True)
        )
    if len(set(cells)) < len(cells):
        titles, cells = ("case",), tuple((case.id,) for case in result.cases)
    return Axes(shared=tuple(filter(None, shared)), titles=titles, cells=cells)


def _settings(case: Case) -> dict[str, str]:
    settings = {key: _text(value) for key, value in case.params.items()}
    if "input_shape" in settings:
        # Without its batch size, the shape is the same down a sweep of batch sizes.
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
    """A shared setting in words, or nothing where it goes without saying."""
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

"""The cases' settings: those that all share go above the table, and the rest become columns."""

from collections.abc import Sequence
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
_MOST_COLUMNS = 12
_UNSAID = {"scenario": "performance", "execution": "eager"}
_TITLES = {"batch_size": "batch", "world_size": "ranks", "input_shape": "input"}


@dataclass(frozen=True, kw_only=True)
class Axes:
    shared: tuple[str, ...]
    """Phrases, such as `DDP ×2`."""
    titles: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    """For each case, a cell under each title."""


def split(result: Result, shown: Sequence[Case]) -> Axes:
    """What is shared is so among all of the result's cases. The cells are of those shown."""
    settings = {id(case): _settings(case) for case in result.cases}
    for key, usual in _UNSAID.items():
        if any(key in each for each in settings.values()):
            settings = {case: {key: usual} | each for case, each in settings.items()}
    every = [*settings.values()]
    keys = sorted({key for each in every for key in each}, key=_rank)
    first = every[0] if every else {}
    varying = [key for key in keys if any(each.get(key) != first.get(key) for each in every)]
    shared = [_phrase(key, first) for key in keys if key not in varying]
    titles = tuple(_TITLES.get(key, key.replace("_", " ")) for key in varying[:_MOST_COLUMNS])
    cells = tuple(
        tuple(settings[id(case)].get(key, "") for key in varying[:_MOST_COLUMNS]) for case in shown
    )
    is_named = bool(result.machines) or "device" not in varying
    if is_named and len({sides.device_name(result, case) for case in result.cases}) > 1:
        titles += ("on",)
        cells = tuple(
            (*row, sides.device_name(result, case)) for row, case in zip(cells, shown, strict=True)
        )
    if len(set(cells)) < len(cells) or len(varying) > _MOST_COLUMNS:
        titles, cells = ("case",), tuple((case.id,) for case in shown)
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

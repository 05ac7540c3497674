"""What a column's title says about it. Where it says nothing, the cells decide in `layout`."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Literal

from speedstats.core.units import is_known_unit, scale_of
from speedstats.formats.directions import metric_of, says_higher
from speedstats.results.records import Metric

Role = Literal[
    "name", "value", "unit", "status", "error", "metric", "better", "commit", "date", "repeat",
    "fact", "either", "open", "setting",
]  # fmt: skip
_ROLES: dict[Role, str] = {
    "name": "name model benchmark workload case test id",
    "value": "value time latency abs_latency duration elapsed runtime step_time wall_time mean "
    "median avg average throughput speed speedup ops qps fps score memory peak_memory",
    "unit": "unit units",
    "status": "status result outcome accuracy success passed exit_code exit_status returncode",
    "error": "error errors error_message failure exception",
    "metric": "metric",
    "better": "better direction higher_is_better lower_is_better",
    "commit": "commit sha",
    "date": "date timestamp",
    "repeat": "trial run run_id repeat repetition iteration",
    # These differ between two runs of one case, so they cannot tell cases apart.
    "fact": "note notes comment comments url log min max std stddev stdev sd stderr variance iqr "
    "outliers p50 p90 p95 p99 user system remark remarks description",
    # These may differ too. They name a case only if rows would otherwise have the same name.
    "either": "n version host hostname machine iterations rounds samples size block",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
NAMES = _ROLES["name"].split()
"""These are the titles of a column of case names, with the most likely first."""
STATISTICS = ("value", "mean", "avg", "average", "median")
"""A table that has several of these compares only the first."""
DTYPES = ("float32", "float16", "bfloat16", "amp_fp16", "amp_bf16", "amp")
_SPREAD = re.compile(r"(^|[\W_])(std|stddev|stdev|stderr|variance|iqr)($|[\W_])|[\W_]cv$")
_COUNTED = re.compile(r"tok|img|req|it|(tok|token|sample|im(a?ge?)|item|request|querie|step|iter)s")
"""`tokens_sec` counts things in a second, where `decode_sec` counts seconds."""


@dataclass(frozen=True)
class Column:
    key: str
    role: Role
    """The role is `open` if the title does not settle it."""
    unit: str = ""
    looks_measured: bool = False
    """This is true if an open title ends like a metric's, as `forward_time` does."""
    may_be_rate: bool = False
    """This is true for a title like `words_sec`, which may be a time or a rate."""


@functools.lru_cache(maxsize=4096)
def column(title: str) -> Column:
    """Split a title into a key and a unit. `Time (ms)` and `time_ms` are the same column."""
    name, unit = title, ""
    if bracketed := re.fullmatch(r"(.{1,200}?)\s*[(\[](?:in )?(.{1,40})[)\]]", title):
        name, unit = bracketed.groups()
    key = slug(name)
    stem, _, last = key.rpartition("_")
    if not unit and is_known_unit(last) and last not in ("b", "m", "h", "min"):
        if rate := _rate(stem, last, title):
            return Column(stem if "/" in title else key, "value", rate)
        if scale_of(last)[0] == "size/time":  # Only the title's own letters tell bits from bytes.
            return Column(stem or "value", "value", re.findall(r"[^\W_]+", name)[-1])
        is_plural = re.search(r"[^s]s$", stem) or _COUNTED.fullmatch(f"{stem}s")
        may_be_rate = scale_of(last) == ("time", 1) and bool(is_plural) and stem != "step"
        return _classified(stem or "value", last, may_be_rate)
    if is_known_unit(title) and "/" in title:
        return Column(key, "value", title)
    cost = re.search(r"([a-zµ]+)(?:[ _]per[ _]|/)([a-z]+)$", name.lower())
    if cost and not unit and scale_of(cost[1])[0] in ("time", "size"):
        return Column(key, "open", f"{cost[1]}/{cost[2]}", looks_measured=True)
    return _classified(key, unit, may_be_rate=False)


def metric_of_title(title: str) -> Metric:
    """Return the metric that a title names, with the direction that its words and unit give."""
    found = column(title)
    metric = metric_of(found.key, found.unit)
    return replace(metric, direction="unknown") if found.may_be_rate else metric


def slug(title: str) -> str:
    return re.sub(r"\W+", "_", title.lower()).strip("_")


def is_spread(name: str) -> bool:
    """Tell whether a metric describes how much another one varies."""
    return bool(_SPREAD.search(name.lower()))


def names_metric(wanted: str, name: str) -> bool:
    """Tell whether the user's word for a metric, which may be a column's title, means that one."""
    keys = {wanted.casefold(), slug(wanted), column(wanted).key}
    is_time = name == "time" and not keys.isdisjoint(STATISTICS)
    # Every title that is only a unit has the key `value`, so that key tells nothing.
    return is_time or name.casefold() in keys or column(name).key in keys - {"value"}


def dtype_axes(key: str) -> dict[str, str] | None:
    """Return the axes in the title of a status column, such as `training_amp_bf16`."""
    mode, _, dtype = key.partition("_")
    if mode in ("training", "inference") and dtype in DTYPES:
        return {"mode": mode, "dtype": dtype}
    return {"dtype": key} if key in DTYPES else None


def _rate(stem: str, last: str, title: str) -> str:
    """Return the unit of a title that counts things per time, or an empty string."""
    counted = stem.rpartition("_")[2]
    if scale_of(last)[0] != "time" or not stem:
        return ""
    if stem.endswith("_per"):
        return f"{stem.removesuffix('_per')}/{last}"
    if "/" in title:
        return title if is_known_unit(title) else ""
    is_size = scale_of(counted)[0] == "size"
    is_rate = is_size or _COUNTED.fullmatch(counted) or says_higher(stem)
    return f"{counted}/{last}" if is_rate and scale_of(last)[1] >= 1 else ""


def _classified(key: str, unit: str, may_be_rate: bool) -> Column:
    words = key.split("_")
    if re.search(r"_(std|stddev|stdev|sd|var|min|max|ci|error)(_\d+)*$", key) and (
        unit or _ROLE_OF.get(words[0]) == "value"
    ):
        return Column(key, "fact", unit)
    role = _ROLE_OF.get(key, "value" if is_known_unit(unit) else "open")
    ends_as_a_metric = _ROLE_OF.get(words[-1]) == "value" and words[-1] != "value"
    looks_measured = role == "open" and ends_as_a_metric
    # A throughput in MB has lost its "per second".
    may_be_rate |= words[-1] in ("throughput", "bandwidth") and scale_of(unit)[0] in (
        "time",
        "size",
    )
    return Column(key, role, unit, looks_measured, may_be_rate)

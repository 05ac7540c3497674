"""Inferring what a table's column holds from its title."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from speedstats.core.units import is_known_unit

Role = Literal[
    "name", "value", "unit", "status", "error", "metric", "better", "fact", "either", "axis"
]

_ROLES: dict[Role, str] = {
    "name": "name model benchmark workload case test id",
    "value": "value time latency abs_latency duration elapsed runtime step_time wall_time mean "
    "median avg average throughput speed speedup ops qps fps score memory peak_memory",
    "unit": "unit units",
    "status": "status result outcome accuracy success passed exit_code exit_status returncode",
    "error": "error errors error_message failure exception",
    "metric": "metric",
    "better": "better direction higher_is_better lower_is_better",
    # These differ between two runs of one case, so they cannot tell cases apart.
    "fact": "commit sha date timestamp note notes comment comments url log trial run run_id repeat "
    "repetition iteration min max std stddev stdev sd stderr variance iqr outliers p50 p90 p95 p99 "
    "user system remark remarks description",
    # These may differ too. They are axes only if rows would otherwise have the same name.
    "either": "n version host hostname machine iterations rounds samples size block",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
NAMES = _ROLES["name"].split()
"""These are the titles of a column of case names, with the most likely first."""
DTYPES = ("float32", "float16", "bfloat16", "amp_fp16", "amp_bf16", "amp")


@dataclass(frozen=True)
class Column:
    key: str
    role: Role
    unit: str = ""


@functools.lru_cache(maxsize=1024)
def column(title: str) -> Column:
    """Classify a title. For example, `Time (ms)` and `time_ms` are values with a unit."""
    name, unit = title, ""
    if bracketed := re.fullmatch(r"(.{1,200}?)\s*[(\[](?:in )?(.{1,40})[)\]]", title):
        name, unit = bracketed.groups()
    key = re.sub(r"\W+", "_", name.lower()).strip("_")
    stem, _, suffix = key.rpartition("_")
    if not unit and is_known_unit(suffix) and suffix not in ("b", "m", "h", "min"):
        if stem.endswith("_per"):
            return Column(key, "value", f"{stem.removesuffix('_per')}/{suffix}")
        key, unit = stem or "value", suffix
    if is_known_unit(title) and "/" in title:
        return Column(key, "value", title)
    if re.search(r"_(std|stddev|stdev|sd|var|min|max|ci|error)(_\d+)*$", key) and (
        unit or key.partition("_")[0] in _ROLES["value"].split()
    ):
        return Column(key, "fact")
    return Column(key, _ROLE_OF.get(key, "value" if is_known_unit(unit) else "axis"), unit)


def dtype_axes(key: str) -> dict[str, str] | None:
    """Return the axes in the title of a status column, such as `training_amp_bf16`."""
    mode, _, dtype = key.partition("_")
    if mode in ("training", "inference") and dtype in DTYPES:
        return {"mode": mode, "dtype": dtype}
    return {"dtype": key} if key in DTYPES else None


def header_score(titles: Sequence[str]) -> int:
    """Score a line as a header: 0 if it is not one, and higher the more titles are known."""
    found = [column(title) for title in titles if 0 < len(title) <= 250]
    results = sum(
        c.role in ("value", "status", "error") or bool(c.unit or dtype_axes(c.key)) for c in found
    )
    if not results or len(found) < 2 or any(re.fullmatch(r"[\d_]+", c.key) for c in found):
        return 0
    return len(found) + results + sum(c.role == "name" for c in found)

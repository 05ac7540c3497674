"""Which way is better for a metric, as far as its unit and its name tell."""

import functools
import re

from speedstats.core.units import scale_of
from speedstats.results.records import Metric

_HIGHER = re.compile(
    r"(^|[\W_])(throughput|speed|speedup|ops|[qfrt]ps|iops|[gt]?flops|bandwidth|score|accuracy"
    r"|success|passed|compression_ratio|per[ _]s(ec(ond)?)?|\w+/s(ec(ond)?)?)($|[\W_])"
)
_LOWER = re.compile(r"(^|[\W_])(time|latency|latencies|duration|elapsed|runtime|memory)($|[\W_])")


@functools.lru_cache(maxsize=1024)
def metric_of(name: str, unit: str) -> Metric:
    """Go by the unit, or else by the name. If neither tells, lower is only assumed to be better."""
    kind, text = scale_of(unit)[0], f"{name} {unit}".lower()
    if kind.endswith("/time"):
        return Metric(name=name, better="higher")
    if kind.partition("/")[0] in ("time", "size"):
        return Metric(name=name)
    is_lower = bool(_LOWER.search(text))
    if says_higher(text):
        return Metric(name=name, better="higher", direction="assumed" if is_lower else "known")
    return Metric(name=name, direction="known" if is_lower else "assumed")


def says_higher(name: str) -> bool:
    is_rate = any(scale_of(word)[0].endswith("/time") for word in re.findall("[a-z]+", name))
    return is_rate or bool(_HIGHER.search(name))

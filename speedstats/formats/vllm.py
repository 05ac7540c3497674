"""The JSON of `vllm bench serve`, `vllm bench latency` and `vllm bench throughput`."""

from speedstats.formats.source import Source
from speedstats.formats.tables import records
from speedstats.formats.tables.sheet import Table

TOOL = "vLLM"
SERVING_UNITS = {
    "request_throughput": "requests/s",
    "request_goodput": "requests/s",
    **{f"{each}_throughput": "tokens/s" for each in ("input", "output", "total", "total_token")},
}
SERVING_METRICS = ("output_throughput", "mean_ttft_ms", "mean_tpot_ms")
_SERVING_KEYS = ("model_id", "request_rate", "max_concurrency")
_SERVING_SETTINGS = ("backend", "num_prompts", "burstiness", "ramp_up_strategy")


def read(source: Source) -> Table | None:
    first = source.records[0].keys() if source.records else {}.keys()
    if {"completed", "model_id"} <= first and first & SERVING_UNITS.keys():
        # A pooling model has no output tokens, and older files do not count failed requests.
        metrics = SERVING_METRICS if "output_throughput" in first else ("request_throughput",)
        rows = [{"failed": _unfinished(each), **each, "errors": ""} for each in source.records]
        return Table(
            sheet=records.parse(rows),
            tool=TOOL,
            keys=_SERVING_KEYS,
            settings=_SERVING_SETTINGS,
            metrics=metrics,
            units=SERVING_UNITS,
        )
    if first >= {"avg_latency", "percentiles"}:
        return _offline(source, "latency", {"avg_latency": "s"})
    if first >= {"elapsed_time", "num_requests", "requests_per_second"}:
        return _offline(source, "throughput", {"tokens_per_second": "tokens/s"})
    return None


def _unfinished(record: dict[str, object]) -> int:
    sent, completed = record.get("num_prompts"), record.get("completed")
    return max(sent - completed, 0) if isinstance(sent, int) and isinstance(completed, int) else 0


def _offline(source: Source, name: str, units: dict[str, str]) -> Table:
    return Table(
        sheet=records.parse([{"benchmark": name, **each} for each in source.records]),
        tool=TOOL,
        keys=("benchmark",),
        settings=("model_id", "num_requests"),
        metrics=tuple(units),
        units=units,
    )

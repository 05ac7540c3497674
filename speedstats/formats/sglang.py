"""The JSON Lines of SGLang's `bench_serving`, `bench_one_batch` and `bench_one_batch_server`."""

from typing import Any

from speedstats.formats.source import Source
from speedstats.formats.tables import records
from speedstats.formats.tables.sheet import Table
from speedstats.formats.vllm import SERVING_METRICS, SERVING_UNITS

TOOL = "SGLang"
_LOAD = ("dataset_name", "request_rate", "max_concurrency")
_LENGTHS = ("random_input_len", "random_output_len", "random_range_ratio", "sharegpt_output_len")
_BATCH = ("batch_size", "input_len", "output_len")
_BATCH_UNITS = {
    **dict.fromkeys(("prefill_latency", "median_decode_latency", "total_latency"), "s"),
    **dict.fromkeys(("latency", "last_ttft"), "s"),
    **{
        f"{each}_throughput": "tokens/s"
        for each in ("prefill", "median_decode", "overall", "input", "output")
    },
}
_BATCH_METRICS = ("prefill", "median_decode", "input", "output")


def read(source: Source) -> Table | None:
    first = source.records[0].keys() if source.records else {}.keys()
    if first >= {"completed", "dataset_name", "output_throughput"}:
        return Table(
            sheet=records.parse([_serving_row(each) for each in source.records]),
            tool=TOOL,
            keys=_LOAD,
            settings=("backend", "model", *_LENGTHS),
            metrics=SERVING_METRICS,
            units=SERVING_UNITS,
        )
    if first >= {*_BATCH, "overall_throughput"}:
        return Table(
            sheet=records.parse([{"benchmark": "one_batch", **each} for each in source.records]),
            tool=TOOL,
            keys=("benchmark", *_BATCH),
            metrics=tuple(f"{each}_throughput" for each in _BATCH_METRICS),
            units=_BATCH_UNITS,
        )
    return None


def _serving_row(record: dict[str, Any]) -> dict[str, Any]:
    """Take only the model from `server_info`, which also holds the server's API key."""
    server, errors = record.get("server_info"), record.get("errors")
    return record | {
        "server_info": None,
        "model": server.get("model_path") if isinstance(server, dict) else None,
        "errors": sum(map(bool, errors)) if isinstance(errors, list) else 0,
    }

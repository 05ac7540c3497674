"""The formats of ML teams' own tools, on small files with each one's quirks."""

import json

import pytest

from tests.stored import by_id, diff, speeds, values

pytestmark = pytest.mark.usefixtures("in_tmp")
MLPERF = """\
================================================
MLPerf Results Summary
================================================
SUT name : PySUT
Scenario : {scenario}
Mode     : PerformanceOnly
{headline}
Result is : {validity}
  Min duration satisfied : {met}
================================================
Additional Stats
================================================
Mean latency (ns)               : {mean}
================================================
Test Parameters Used
================================================
target_latency (ns): 15000000
"""


def llama(rate, **more):
    row = {
        "build_commit": f"c{rate}",
        "build_number": rate,
        "model_type": "tiny 1B",
        "n_threads": 8,
    }
    row |= {"n_prompt": 512, "n_gen": 0, "test_time": "2026-01-02T03:04:05Z"}
    return row | {"avg_ns": 10**12 // rate, "avg_ts": rate, "stddev_ts": rate / 9} | more


def as_csv(row):
    return ",".join(row) + "\n" + ",".join(f'"{value}"' for value in row.values()) + "\n"


def mlperf(scenario, headline, mean=5, validity="VALID", met="Yes"):
    return MLPERF.format(**locals())


def test_llama_bench_reads_alike_as_json_and_csv():
    run = diff([llama(900, samples_ts=[899.5, 900.5])], as_csv(llama(450, new_option=0)))
    assert speeds(run) == {"tiny 1B n_gen=0 n_prompt=512": 0.5}
    assert (run.case["candidate"]["unit"], run.result["candidate"]["commit"]) == (
        "tokens/s",
        "c450",
    )


def test_llama_benchs_settings_name_a_case_where_they_vary():
    assert diff([llama(900)], [llama(900, n_threads=6)]).status == 3


def test_llama_benchs_markdown():
    text = "loading\n| model | size | ngl | test | t/s |\n| - | -: | -: | -: | -: |\n"
    text += "| tiny | {} GiB | 99 | {} | {} ± 9.1 |\n\nbuild: abc1234 (7)\n"
    run = diff(text.format(1.5, "pp 512", 900), text.format(1.6, "pp512", 450))
    assert speeds(run) == {"tiny ngl=99 test=pp512": 0.5}


def test_vllm_serving_has_three_metrics_and_unfinished_requests_fail():
    def file(factor, completed=100):
        record = {"date": "20260102-030405", "model_id": "m", "request_rate": "inf"}
        record |= {"num_prompts": 100, "completed": completed, "duration": 9.1 * factor}
        times = dict.fromkeys(["mean_ttft_ms", "mean_tpot_ms", "std_ttft_ms"], 4 * factor)
        return record | times | {"output_throughput": 100 / factor}

    run = diff(file(1), file(2))
    assert [*speeds(run).values()] == [0.5] * 3
    assert run.result["started_at"] == "2026-01-02T03:04:05+00:00"
    assert {*by_id(diff(file(1), file(0.1, completed=20)), "failure").values()} == {"new"}


@pytest.mark.parametrize(
    "record",
    [
        lambda factor: {"avg_latency": factor, "latencies": [factor], "percentiles": {"50": 1}},
        lambda factor: (
            {"elapsed_time": factor, "num_requests": 9, "requests_per_second": 9 / factor}
            | {"tokens_per_second": 90 / factor}
        ),
        lambda factor: (
            {"run_name": str(factor), "batch_size": 1, "input_len": 9, "output_len": 9}
            | {"prefill_throughput": 8 / factor, "overall_throughput": 1}
        ),
    ],
    ids=["vllm latency", "vllm throughput", "sglang one batch"],
)
def test_offline_benchmarks(record):
    assert [*speeds(diff(record(1.0), record(2.0))).values()] == [0.5]


def test_sglang_serving_keeps_its_api_key_out():
    def line(rate):
        record = {"dataset_name": "random", "request_rate": float("inf"), "completed": 9}
        server = {"model_path": "m", "api_key": "hidden-key"}
        return json.dumps(record | {"server_info": server, "output_throughput": rate}) + "\n"

    run = diff(line(10) + line(30), line(10))
    assert speeds(run) == {"random request_rate=inf": 0.5}
    assert "hidden-key" not in json.dumps(run.result) and "api_key" not in run.out


def test_mlperf_goes_by_its_scenarios_own_figure():
    rates = (mlperf("Offline", f"Samples per second: {rate}") for rate in (90, 45))
    assert speeds(diff(*rates)) == {"Offline": 0.5}
    files = [
        mlperf("SingleStream", "90th percentile latency (ns) : 10", mean=5),
        mlperf("SingleStream", "90.0th percentile latency (ns) : 20", mean=50),
    ]
    assert speeds(diff(*files)) == {"SingleStream": 0.5}
    assert speeds(diff(*files, options=["--metric", "Mean latency"])) == {"SingleStream": 0.1}
    invalid = mlperf("SingleStream", "90th percentile latency (ns) : 1", 1, "INVALID", "NO")
    assert "Not satisfied: Min duration" in diff(files[0], invalid).out


def test_nvbench_reads_alike_as_json_and_csv():
    time = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.001"}]}
    states = [
        {"device": 0, "axis_values": [{"name": "N", "value": "8"}], "summaries": [time]},
        {"device": 0, "axis_values": [{"name": "N", "value": "16"}], "summaries": None},
    ]
    text = "Benchmark,Device,Device Name,N (pow2),N,Skipped,Samples,CPU Time (sec),Noise,"
    text += "GPU Time (sec),Noise\ncopy,0,GPU,2^3,8,No,9,0.1,0.01,0.002,0.02\n"
    text += "copy,0,GPU,2^4,16,Yes,,,,,\n"
    run = diff({"devices": [], "benchmarks": [{"name": "copy", "states": states}]}, text)
    assert by_id(run) == {"copy n=8": "slower", "copy n=16": "skipped"}


def test_tritons_newer_header_gives_the_direction():
    text = "N,Triton (GB/s),Torch (GB/s)\n256.000000,{},400.000000\n"
    assert [*speeds(diff(text.format(500), text.format(250))).values()] == [1, 0.5]


def test_google_benchmarks_csv_has_a_context_errors_and_skips():
    text = "Running ./bench\nLoad Average: 0.1, 0.2, 0.3\nname,iterations,real_time,cpu_time,"
    text += "time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message\n"
    text += '"a",500,21,20.8,ns,,,,,\n"a_cv",2,0.1,0.1,,,,,,\n'
    text += '"b",,,,,,,,true,"no"\n"c",,,,,,,,false,"later"\n'
    assert values(diff(text)) == {"a": 21, "b": "error", "c": "skipped"}


def test_google_benchmarks_counters_are_metrics():
    def file(rate):
        row = {"name": "zip", "real_time": 5, "bytes_per_second": rate}
        return {"context": {}, "benchmarks": [row]}

    assert speeds(diff(file(8), file(4), options=["--metric", "bytes_per_second"])) == {"zip": 0.5}
    run = diff(file(8), file(4), options=["--metric=bytes_per_second", "--metric=real_time"])
    assert speeds(run) == {"zip metric=bytes_per_second": 0.5, "zip metric=real_time": 1}
    assert "has no metric 'hits'" in diff(file(8), options=["--metric", "hits"]).err


def test_a_file_with_only_spreads_says_so():
    file = {"context": {}, "benchmarks": [{"name": "copy_stddev", "real_time": 8}]}
    assert "only rows such as copy_stddev" in diff(file).err


def test_hyperfines_parameters_tell_commands_of_one_name_apart():
    def file(time):
        runs = [("8", time), ("1", 8)]
        found = [{"command": "run", "mean": t, "parameters": {"threads": n}} for n, t in runs]
        return {"results": found}

    assert speeds(diff(file(1), file(2))) == {"run threads=8": 0.5, "run threads=1": 1}


def test_asv_has_a_case_for_each_combination_of_parameters():
    results = {
        "b.time_fit": [[0.5, None, float("nan"), 2], [["1", "2"], ["'x'", "'y'"]]],
        "b.peakmem_fit": [[4096], []],
        "b.time_broken": [None, []],
    }
    file = {"commit_hash": "a" * 40, "date": 1767225600000, "result_columns": ["result", "params"]}
    run = diff(file | {"results": results})
    assert [*values(run).values()] == [0.5, "error", "skipped", 2, 4096, "error"]
    assert "b.time_fit(2, 'y')" in values(run) and run.result["started_at"].startswith("2026-01-01")


def test_the_custom_json_of_the_action_trusts_only_times_and_rates():
    def file(value):
        units = {"decode": "tok/s", "free memory": "MB"}
        return [
            {"name": n, "unit": u, "value": value, "extra": f"{value}!"} for n, u in units.items()
        ]

    assert by_id(diff(file(70), file(35))) == {"decode": "slower", "free memory": "unsure"}


def test_benchers_built_in_measures_have_units():
    def file(value):
        return {"decode": {"latency": {"value": value}, "Throughput": {"value": 4 / value}}}

    run = diff(file(1), file(2))
    assert speeds(run) == {"decode metric=latency": 0.5, "decode metric=throughput": 0.5}

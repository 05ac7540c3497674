"""Each tool's quirks, on small files."""

import json

import pytest

from speedstats.reports.formats import render
from tests.reports import examples
from tests.stored import by_id, command, diff, speeds, torchbench, values

pytestmark = pytest.mark.usefixtures("in_tmp")
DYNAMO = "dev,name,batch_size,speedup,abs_latency\n"


def google(*rows):
    return json.dumps({"context": {}, "benchmarks": rows})


def test_torchbench_names_become_axes_and_text_becomes_a_status():
    key = "model=net, test=eval, device=cuda, bs={}, extra_args=['--a', '--b'], metric=latencies"
    texts = ["err", "Exceeded timeout: 3600", "Subprocess terminates with code 11", "skip", "pass"]
    metrics = {key.format(n): text for n, text in enumerate([*texts, "not_implemented", 2.5])}
    metrics |= {"net-train_latency": 3, "net, SGD, cpu, (pt2) foreach, momentum=0.9": float("nan")}
    run = diff(torchbench(metrics))
    assert [*values(run).values()] == [
        *("error", "timeout", "crashed", "skipped", "ok", "unsupported", 2.5, 3, "error")
    ]
    *_, keyed, suffixed, optimizer = by_id(run, "params").values()
    assert keyed == {"mode": "inference", "device": "cuda", "batch_size": 6} | {
        "extra_args": "['--a', '--b']",
        "metric": "latencies",
    }
    assert suffixed == {"mode": "training", "metric": "latency"}
    assert (optimizer["variant"], optimizer["pt2"]) == ("foreach, momentum=0.9", True)
    assert run.status == 3


def test_a_compiler_benchmarks_failure_meets_the_case_whose_batch_size_it_lacks():
    before = DYNAMO + 'cuda,a,8,1.2,10\ncuda,b,0,0.0\ncuda,c,4,1,5\ncuda,d,"[(2, 3)]",1,4\n'
    after = DYNAMO + 'cuda,a,0,0.0\ncuda,b,2,1.1,7\ncuda,c,8,1,9\ncuda,d,"[(2, 3)]",1,4\n'
    run = diff(before, after)
    assert {c["id"]: c["failure"] or c["verdict"] for c in run.result["cases"]} == {
        "a batch_size=8 device=cuda": "new",
        "b batch_size=2 device=cuda": "fixed",
        "c batch_size=4 device=cuda": "removed",
        "c batch_size=8 device=cuda": "added",
        "d batch_size=[(2, 3)] device=cuda": "same",
    }


def test_without_a_latency_on_one_side_speedups_are_compared():
    run = diff(DYNAMO + "cuda,a,8,2,10\n", "dev,name,batch_size,speedup\ncuda,a,8,1\n")
    assert (run.case["metric"], run.case["verdict"]) == (
        {"name": "speedup", "better": "higher", "direction": "known"},
        "slower",
    )


def test_accuracy_files_have_comments_and_a_column_for_each_dtype():
    text = "name,training_float32,amp_bf16\n# a remark, with a comma\n\nnet,pass,{}\n"
    run = diff(text.format("pass"), text.format("eager_1st_run_OOM"))
    assert values(run) == {
        "net dtype=float32 mode=training scenario=accuracy": "ok",
        "net dtype=amp_bf16 scenario=accuracy": "oom",
    }
    assert (run.status, diff(text.format("pass"), text.format("pass")).status) == (3, 0)


def test_pytest_benchmark_goes_by_full_name_and_one_process_confirms_nothing():
    def file(factor):
        data = [factor * (1 + n / 1000) for n in range(50)]
        stats = [{"mean": factor}, {"mean": sum(data) / 50, "rounds": 50, "data": data}]
        found = [{"name": "t", "fullname": f"{n}.py::t", "stats": s} for n, s in enumerate(stats)]
        return {"machine_info": {}, "benchmarks": found}

    lone, sampled = diff(file(1), file(2)).result["cases"]
    assert lone["relative_speed"]["low"] is None and 0.49 < sampled["relative_speed"]["low"] < 0.5
    assert not (lone["confirmed"] or sampled["confirmed"])


@pytest.mark.parametrize(("step", "verdict"), [(0.01, "slower"), (0.5, "unsure")])
def test_pyperfs_processes_are_the_samples(step, verdict):
    def file(level):
        runs = [{"warmups": [[1, 99]]}, *({"values": [level + step * n] * 50} for n in range(6))]
        top = {"name": "top", "unit": "byte"}
        return {"version": "1.0", "metadata": top, "benchmarks": [{"runs": runs}]}

    case = diff(file(1), file(1.2)).case
    assert (case["id"], case["candidate"]["unit"], case["verdict"]) == ("top", "B", verdict)
    assert len(case["candidate"]["trials"]) == 6 and case["confirmed"]


def test_google_benchmarks_aggregates_are_no_samples():
    text = google(
        *({"name": "a/8/threads:2", "real_time": time} for time in (1, 3)),
        *({"name": f"a/8/threads:2_{each}", "real_time": 99} for each in ("mean", "stddev")),
        {"name": "b_cv", "run_name": "b", "run_type": "aggregate", "real_time": "nothing"},
        {"name": "b_mean", "run_name": "b", "run_type": "aggregate", "real_time": 5},
        {"name": "c_BigO"},
        {"name": "row_mean", "real_time": 7},
        {"name": "d", "error_occurred": True, "error_message": "no", "real_time": 0},
        {"name": "e", "skipped": True, "real_time": 0},
    )
    run = diff(text.replace('"nothing"', "-NaN"))
    assert values(run) == {"a/8/threads:2": 2, "b": 5, "row_mean": 7, "d": "error", "e": "skipped"}
    assert by_id(run, "params")["a/8/threads:2"] == {"arg1": 8, "threads": 2}


def test_the_classic_text_holds_both_sides_in_either_order():
    text = """Speed stats:
        PyTorch net time: 20.0ms (= 1000.0ms / 50, input_shape=[8, 3, 4, 4], backward is enabled)
        PyTorch GPU used (rank 0): 0 MiB

        ❌ OneFlow net time: 10.0ms (= 500.0ms / 50, input_shape=[8, 3, 4, 4], backward is enabled)
        OneFlow swin dataloader time: 0.005s (= 0.900s / 200, num_workers=2)
        PyTorch swin dataloader time: 0.003s (= 0.540s / 200, num_workers=2)
    """
    assert speeds(diff(text)) == {
        "net input_shape=8x3x4x4": 2,
        "swin dataloader num_workers=2": 0.6,
    }


def test_our_own_classic_text_keeps_its_failures():
    run = diff(render(examples.result(examples.case(), examples.crashed()), "classic"))
    assert sorted(by_id(run).values()) == ["failed", "faster"] and run.status == 3


def test_hud_records_come_as_an_array_or_one_a_line():
    record = {"benchmark": {"name": "b"}, "model": {"name": "net"}}
    record["metric"] = {"name": "latency (ms)", "benchmark_values": [2]}
    other = record | {"model": {"name": "other"}}
    run = diff([record, other], f"{json.dumps(other)}\n{json.dumps([record])}\n")
    assert [*by_id(run).values()] == ["same", "same"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("model,batch,Time (ms),stddev,date\nn,8,2,0.1,2026-01-02\n", {"n batch=8": 2}),
        ("name,latency_ms,items/s\nn,2,5\n", {"n metric=latency": 2, "n metric=items": 5}),
        ("name,value,status\nn,0.01,OOM\nm,3,PASSED\n", {"n": "oom", "m": 3}),
        ("name,value,error\nn,2,0.05\n", {"n": 2}),
        ("name,value,error\nn,2,\nm,1,Segmentation fault\n", {"n": 2, "m": "crashed"}),
        ("name,mean,median,trial\nn,1,9,1\nn,3,9,2\n", {"n": 2}),
        ("name;value\nn;1.234,5\nm;2,100\n", {"n": 1234.5, "m": 2.1}),
        ("name,error,remarks\nn,out\u00a0of memory,seen\n", {"n": "oom"}),
        ('name,value\nn,"2,100"\n', {"n": 2100}),
        ("dtype,mode,value\nfloat32,eval,4\n", {"float32 mode=eval": 4}),
    ],
)
def test_a_plain_tables_columns_go_by_their_titles(text, expected):
    assert values(diff(text)) == expected


def test_metric_chooses_a_column():
    text = "name,time_ms,rss\nn,2,{}\n"
    run = diff(text.format(10), text.format(20), options=["--metric", "rss"])
    assert speeds(run) == {"n": 0.5}
    assert "has no metric 'cost'" in diff(text, options=["--metric", "cost"]).err


def test_the_help_of_diff_names_the_tools_that_have_a_reader():
    text = " ".join(command("diff", "--help").out.split())
    assert "speedstats, TorchBench" in text and "hyperfine" in text and "CSV, Markdown" in text

"""Which columns of a table name a case and which are metrics, and how the user says so."""

import json
import random
import unicodedata

import pytest

import speedstats
from speedstats.reports.formats import FORMATS
from tests.stored import DATA, by_id, diff, needs_data, save, speeds, torchbench, values

pytestmark = pytest.mark.usefixtures("in_tmp")
TRITON = "N,Triton,Torch\n256.0,{},400.0\n512.0,700.0,600.0\n"


def both(text, before, after, *options):
    return diff(text.format(*before), text.format(*after), options=options)


@pytest.mark.parametrize(
    "title",
    [
        *("tokens_sec", "throughput_tok_s", "bandwidth_gbps", "infer_samples_per_sec", "img/s"),
        *("decode (tok/s)", "GB_s", "it_s", "train_throughput", "TFLOPS"),
        *("requests_hour", "queries_sec", "success"),
    ],
)
def test_a_halved_rate_is_slower(title):
    run = both(f"model,{title}\nnet,{{}}\n", [900], [450], "--check")
    assert (speeds(run), run.case["verdict"], run.status) == ({"net": 0.5}, "slower", 1)


@pytest.mark.parametrize("title", ["decode_s", "time_sec", "ms_per_token", "forward_time", "ms/it"])
def test_a_halved_time_is_faster(title):
    assert both(f"model,{title}\nnet,{{}}\n", [9], [4.5]).case["verdict"] == "faster"


def test_a_rate_in_a_torchbench_name_is_seen():
    name = "add[x_1-kernel-gbps]"
    assert diff(torchbench({name: 900}), torchbench({name: 450})).case["verdict"] == "slower"


@pytest.mark.parametrize(
    ("title", "halved", "doubled"),
    [
        ("value", "unsure", "slower"),
        *((each, "unsure", "unsure") for each in ("words_sec", "token_sec", "bandwidth_gb", "foo")),
    ],
)
def test_an_assumed_direction_is_never_faster_and_names_the_option(title, halved, doubled):
    text = f"name,{title}\nnet,{{}}\n"
    run = both(text, [90], [45], "--check")
    assert (run.case["verdict"], run.case["marker"]) == (halved, "unsure")
    assert "--better" in run.out and "Passed" not in run.out
    assert both(text, [90], [180]).case["verdict"] == doubled
    assert both(text, [90], [90]).case["marker"] == "pass"
    assert both(text, [90], [45], f"--better={title}=higher").case["verdict"] == "slower"
    assert both(text, [90], [45], f"--better={title}=lower").case["verdict"] == "faster"


def test_a_pattern_gives_the_direction_of_cases_that_name_their_metric():
    files = torchbench({"a-hits": 9, "b": 9}), torchbench({"a-hits": 3, "b": 3})
    assert by_id(diff(*files, options=["--better", "*hits=higher"])) == {
        "a-hits": "slower",
        "b": "unsure",
    }
    assert "the metrics are: value" in diff(*files, options=["--better", "hit=higher"]).err


def test_a_table_of_bare_numbers_is_read_once_its_direction_is_given():
    assert by_id(both(TRITON, [500], [250]))["256.0 metric=triton"] == "unsure"
    run = both(TRITON, [500], [250], "--metric", "Triton", "--better", "Triton=higher")
    assert by_id(run) == {"256.0": "slower", "512.0": "same"}
    assert run.result["cases"][0]["workload"] == "N=256"


@pytest.mark.parametrize(
    ("text", "before", "after", "expected"),
    [
        # A measurement that differs joins no name.
        (
            "model,latency_ms,gpu_util\nnet,{},{}\nbig,50,99",
            (10, 91),
            (20, 55),
            {"net": 0.5, "big": 1},
        ),
        ("model,latency_ms,power\nnet,{},{}", (10, "251W"), (20, "198W"), {"net": 0.5}),
        ("model,time,loss\nnet,1,0.31\nnet,{},{}", (1, 0.35), (3, 0.37), {"net": 0.5}),
        ("model,time,created\nnet,{},{}", (1, "2026-01-02"), (2, "2026-01-03"), {"net": 0.5}),
        ("model,time,git_sha\nnet,{},{}", (1, "abc1234"), (2, "def5678"), {"net": 0.5}),
        ("model,time,iterations\nnet,{},{}", (1, 1000), (2, 500), {"net": 0.5}),
        (",name,time\n{},net,{}", (0, 1), (7, 2), {"net": 0.5}),
        # A setting that recurs stays in the name, in one spelling.
        ("model,seq_len,time\nnet,77,{}", [1], [2], {"net seq_len=77": 0.5}),
        ("model,batch_size,time\nnet,{},{}", ("256.0", 1), (256, 2), {"net batch_size=256": 0.5}),
        ("model,lr,time\nnet,{},{}", ("1e-3", 1), ("0.001", 2), {"net lr=1e-3": 0.5}),
        ("model,time\n{},{}", ("né", 1), (unicodedata.normalize("NFD", "né"), 2), {"né": 0.5}),
        ("model,target_qps,time\nnet,15,{}", [1], [2], {"net target_qps=15": 0.5}),
        (
            "model,amp,time\nnet,True,{}\nnet,False,4",
            [1],
            [2],
            {"net amp=True": 0.5, "net amp=False": 1},
        ),
        (
            "name,size,time\n{}copy,4096,{}",
            ("copy,1024,5\n", 9),
            ("", 18),
            {"copy size=4096": 0.5, "copy size=1024": None},
        ),
        (
            "name,n,trial,time\na,7,1,{}\na,9,2,1",
            [1],
            [2],
            {"a n=7": 0.5, "a n=9": 1},
        ),
        # Spreads, totals and a row of units are not cases.
        ("name,time_ms,time_std_ms\nnet,1,{}", [1], [9], {"net": 1}),
        ("name,metric,value\nnet,time,1\nnet,time_stddev,{}", [1], [9], {"net metric=time": 1}),
        ("name,time\na,{}\nTotal,{}", (1, 1), (2, 2), {"a": 0.5}),
        ("name,time\na,1\ntotal,{}", [5], [10], {"a": 1, "total": 0.5}),
        ("name,decode,util\n,{},-\nnet,{},5", ("ms", 1000), ("s", 2), {"net util=5": 0.5}),
        # A sweep is not averaged.
        (
            "name,threads,time\na,5,{}\na,{},1",
            (1, 10),
            (2, 20),
            {"a threads=5": 0.5, "a threads=10": None, "a threads=20": None},
        ),
        (
            "name,chunk_kb,time\na,4,{}\na,64,1.5",
            [1.1],
            [2.2],
            {"a chunk=4": 0.5, "a chunk=64": 1},
        ),
        # The files need not have the same columns, and one row needs no name.
        ("name,median_ms{}\na,{}", (",mean_ms", "1,9"), ("", 2), {"a": 0.5}),
        (
            "name,time{}\na,{}",
            ("", 1),
            (",memory_mb", "2,9"),
            {"a metric=time": 0.5, "a metric=memory": None},
        ),
        ("latency_ms,notes\n{},x", [1], [2], {"result": 0.5}),
        ("name,metric,value\na,tokens_sec,{}", [2], [1], {"a metric=tokens_sec": 0.5}),
        # A case that was run again replaces only itself, and a row without a date is the oldest.
        (
            "name,date,time\na,2026-01-02 10:00,7\nb,2026-01-02 10:01,{}\na,2026-01-02 10:20,1",
            [1],
            [2],
            {"a": 1, "b": 0.5},
        ),
        ("name,date,time\na,,30\na,2026-01-02,{}", [1], [2], {"a": 0.5}),
        ("name,decode\n,{}\nnet,{}", ("ms", 1000), ("s", 2), {"net": 0.5}),
    ],
)
def test_two_files_are_read_together(text, before, after, expected):
    assert speeds(both(text + "\n", before, after)) == expected


@pytest.mark.parametrize(
    ("title", "before", "after"),
    [
        *(("batch_size", 250, 125), ("threads", 8, 4), ("n", 777, 778), ("dropout", 0.1, 0.3)),
        *(("dtype", "fp16", "bf16"), ("params", "7B", "13B"), ("python", "v3.1", "v3.10")),
    ],
)
def test_a_setting_that_differs_stays_in_the_name(title, before, after):
    run = both(f"model,{title},time\nnet,{{}},{{}}\n", (before, 2), (after, 1))
    assert sorted(by_id(run).values()) == ["added", "removed"] and run.status == 3


def test_a_column_that_may_be_a_setting_is_named_and_key_settles_it():
    arguments = "model,seq_len,time\nnet,{},{}\nbig,77,1\n", (77, 2), (39, 1)
    assert "ignored as measurements: seq_len" in both(*arguments).out
    run = both(*arguments, "--key", "model", "--key", "seq_len")
    assert by_id(run)["net seq_len=39"] == "added"
    assert "has no column 'seq'" in both(*arguments, "--key", "seq").err


def test_key_leaves_out_a_label_that_differs():
    run = both("model,run_name,time\nnet,{},{}\n", ("old", 1), ("new", 2), "--key", "Model")
    assert speeds(run) == {"net": 0.5}


def test_failed_requests_are_a_failure():
    text = "model,concurrency,completed,failed,mean_ttft_ms\nsmall,1,100,0,40\nsmall,64,{},{},{}\n"
    run = both(text, (100, 0, 900), (20, 80, 300))
    assert by_id(run, "failure") == {"small concurrency=1": None, "small concurrency=64": "new"}
    assert run.status == 3 and "failed counts 80" in run.out


@pytest.mark.parametrize("title", ["failed_pct", "failure_rate"])
def test_a_share_of_failed_requests_is_a_failure(title):
    assert both(f"model,{title},time\nnet,{{}},{{}}\n", (0.0, 9), (0.8, 3)).case["failure"] == "new"


def test_a_value_around_the_table_is_named_if_it_differs():
    files = ({"config": {"bs": n, "os": "x"}, "rows": [{"name": "a", "time": 1}]} for n in (1, 64))
    assert "ignored as measurements: config.bs." in diff(*map(json.dumps, files)).out


def test_a_time_zone_that_is_not_known_is_refused():
    assert "time zone" in both("name,date,time\na,2026-01-02 10:00 {},1\n", ["UTC"], ["PST"]).err


@pytest.mark.parametrize("name", ["p99", "p99_ms", "P99 (ms)"])
def test_a_metric_is_chosen_by_its_title_and_several_can_be(name):
    arguments = "model,mean_ms,p99_ms\nnet,40,{}\n", [50], [500]
    assert speeds(both(*arguments, "--metric", name)) == {"net": 0.1}
    run = both(*arguments, "--metric", name, "--metric", "mean_ms")
    assert speeds(run) == {"net metric=mean": 1, "net metric=p99": 0.1}


def test_the_configuration_states_the_same_and_options_win():
    save('[diff]\nkey = "N"\nmetric = ["Triton"]\nbetter.Triton = "higher"\n', "speedstats.toml")
    assert by_id(both(TRITON, [500], [250]))["256.0"] == "slower"
    assert by_id(both(TRITON, [500], [250], "--better", "triton=lower"))["256.0"] == "faster"
    assert speeds(both("name,time\na,{}\n", [1], [2])) == {"a": 0.5}


def test_the_api_takes_them_too():
    files = save(TRITON.format(500), "a"), save(TRITON.format(250), "b")
    result = speedstats.diff(*files, key="N", metric=["Triton", "Torch"], better={"*": "higher"})
    assert [case.verdict for case in result.cases] == ["same", "slower", "same", "same"]


@pytest.mark.parametrize("name", sorted({*FORMATS} - {"json", "csv"}))
def test_every_report_shows_the_reading(name):
    text = "model,latency_ms,util\nnet,{},{}\n"
    out = both(text, (10, 91), (20, 55), "--format", name).out
    (line,) = (line for line in out.splitlines() if "Read as" in line)
    assert all(part in line for part in ("model", "latency", "ms, lower is better", "util"))


@pytest.mark.parametrize("seed", range(25))
def test_the_order_of_rows_and_columns_changes_nothing(seed):
    rng = random.Random(seed)
    settings = {"dtype": ["f32", "f16"], "size": [7, 9], "threads": [1, 8], "seq": [77, 99]}
    measured = ["latency_ms", "tokens_sec", "util", "Triton", "forward_time", "time_std_ms"]
    titles = [*rng.sample(["model", *settings], rng.randint(1, 4)), *rng.sample(measured, 3)]
    choices = settings | {"model": ["a", "b", "c"]}
    names = {tuple(rng.choice(choices[t]) for t in titles if t in choices) for _ in range(12)}

    def rows():
        kept = [name for name in sorted(names) if rng.random() < 0.9]
        return [[*name, *(round(rng.uniform(10, 99), 1) for _ in range(3))] for name in kept]

    def text(found, is_mixed):
        order = rng.sample(range(len(titles)), len(titles)) if is_mixed else range(len(titles))
        found = rng.sample(found, len(found)) if is_mixed else found
        return "".join(",".join(str(row[n]) for n in order) + "\n" for row in [titles, *found])

    tables = rows(), rows()
    plain, mixed = (diff(*(text(each, is_mixed) for each in tables)) for is_mixed in (False, True))
    assert plain.status != 2 and (mixed.status, mixed.out) == (plain.status, plain.out)
    assert mixed.result["cases"] == plain.result["cases"]
    assert {*plain.result["columns"]["names"]}.isdisjoint(measured)


def test_a_row_that_reads_like_a_header_is_still_a_row():
    rows = ["eval,accuracy,net,time error", "train,performance,model,out of memory"]
    for order in (rows, rows[::-1]):
        assert len(diff("\n".join(["mode,scenario,model,error", *order, ""])).result["cases"]) == 2


@needs_data
def test_the_xpu_failures_survive_filtering_and_sorting():
    header, *rows = (DATA / "field-reports/xpu-failures.tsv").read_text().splitlines(True)
    assert len(diff(header + "".join(sorted(rows))).result["cases"]) == 67
    assert len(diff(header + "".join(r for r in rows if "llava" not in r)).result["cases"]) == 52


@pytest.mark.parametrize(
    "content",
    [
        "# Results\n\n| Model | Time (ms) |\n|:--|--:|\n| **a** | 1.5 ± 0.1 |\n\nThat is all.\n",
        "model | time_ms\n--- | ---\n`a` | 1.5\n",
        json.dumps([{"model": "a", "time_ms": 1.5, "raw": [1.4, 1.6]}]),
        json.dumps({"date": "2026-01-01", "results": [{"model": "a", "time_ms": 1.5}]}),
        '{"model": "a", "time_ms": 1}\n{"model": "a", "time_ms": 2}\n',
    ],
)
def test_markdown_and_json_records_are_tables(content):
    assert values(diff("model,time_ms\na,1\n", content)) == {"a": 1.5}

"""`speedstats diff`, from the faults reported against other tools to its properties."""

import csv
import io
import random
import re
from pathlib import Path

import pytest

from speedstats.pull_requests import comment_layout
from speedstats.pull_requests.message import Section, message_for
from speedstats.reports.formats import FORMATS
from speedstats.results import store
from tests.running import BRIEF, NO_FRAMEWORK, speedstats, write_on_fake_clock
from tests.stored import by_id, command, diff, jitter, optim, save, speeds, torchbench

pytestmark = pytest.mark.usefixtures("in_tmp")


def table(*rows):
    return "name,value,unit\n" + "".join(f"{row}\n" for row in rows)


def planted(name):
    return 1.3 if "Adadelta" in name and "pt2" in name else 1


@pytest.mark.parametrize("name", FORMATS)
def test_a_baseline_of_zero_gives_no_ratio_and_still_a_report(name):
    run = diff(table("a,0,s", "b,1,s"), table("a,5,s", "b,1,s"), options=["--format", name])
    assert (run.status, speeds(run), by_id(run)["a"]) == (0, {"a": None, "b": 1}, "unsure")
    assert run.out and not re.search(r"(?i)\b(nan|inf|infinity)\b", run.out)


def test_units_convert_or_are_refused():
    assert speeds(diff(table("a,2,ms"), table("a,2100,µs"))) == {"a": pytest.approx(1 / 1.05)}
    run = diff(table("a,2,bytes"), table("a,2,s"))
    assert run.status == 2 and "'bytes' in the baseline and 's' in the candidate" in run.err


def test_each_metric_has_its_direction():
    run = diff(table("a,100,items/s", "b,1,s"), table("a,50,items/s", "b,2,s"))
    assert speeds(run) == {"a": 0.5, "b": 0.5} and {*by_id(run).values()} == {"slower"}


def test_a_case_in_one_file_only_is_named_and_has_no_ratio():
    run = diff(table("kept,1,s", "gone,1,s"), table("kept,1,s", "fresh,9,s"))
    assert by_id(run) == {"kept": "same", "fresh": "added", "gone": "removed"}
    assert speeds(run) == {"kept": 1, "fresh": None, "gone": None}
    assert "gone" in run.out and "fresh" in run.out and "Passed" not in run.out


@pytest.mark.parametrize("sides", [(table("a,1,s"), table("b,1,s")), (table(), table())])
def test_no_case_in_common_is_never_a_pass(sides):
    assert diff(*sides).status == 3


@pytest.mark.parametrize("code", [1, None])
def test_a_failed_run_with_a_small_time_has_no_ratio(code):
    def file(mean, code):
        return {"results": [{"command": "a", "mean": mean, "stddev": None, "exit_codes": [code]}]}

    run = diff(file(9, 0), file(0.001, code))
    assert (run.status, run.case["verdict"], run.case["relative_speed"]) == (3, "failed", None)


@pytest.mark.parametrize("name", ["terminal", "classic"])
def test_nanoseconds_keep_their_fractions(name):
    run = diff(table("a,1.8,ns"), table("a,2.2,ns"), options=["--format", name])
    assert speeds(run) == {"a": pytest.approx(1.8 / 2.2)} and "2.200 ns" in run.out


def test_one_value_a_side_claims_no_significance():
    run = diff(table("a,1,s"), table("a,1.2,s"))
    assert run.case["relative_speed"]["low"] is None and not run.case["confirmed"]
    assert "slower (unconfirmed)" in run.out and "99%" not in run.out
    assert "not interleaved" in run.out


def test_a_huge_report_becomes_a_comment_that_fits():
    rng = random.Random(0)
    after = optim(
        150, lambda name: 9 if name == "net77, SGD, cuda, default" else rng.uniform(1.1, 2)
    )
    run = diff(torchbench(optim(150)), torchbench(after), options=["--format", "markdown"])
    section = Section(title="diff", content=store.load(Path("diff.json")))
    text = comment_layout.render(message_for([section]), "a" * 40)
    assert len(run.out) > 200_000 and len(text.encode()) < 65_536
    assert re.search(r"\| ❌ \| (\w+)", text)[1] == "net77" and "no room for 2" in text


@pytest.mark.parametrize(
    ("after", "options", "status"),
    [
        ("110,ms", [], 0),
        ("110,ms", ["--check"], 1),
        ("103,ms", ["--check"], 0),
        ("110,ms", ["--check", "--tolerance", "15%"], 0),
        ("95,ms", ["--min-speed", "1.1"], 1),
        ("0.1,s", ["--max-time", "100ms"], 0),
        ("0.101,s", ["--max-time", "100ms"], 1),
        ("100,ms", ["--max-memory", "1GiB"], 2),
        ("100,ms", ["--out", "base"], 2),
    ],
)
def test_gates_set_the_exit_status(after, options, status):
    assert diff(table("a,100,ms"), table(f"a,{after}"), options=options).status == status


def test_two_lists_of_failures_come_out_as_new_fixed_or_on_both():
    run = diff("model,error\na,x\nb,x\n", "model,error\nb,x\nc,x\n")
    assert by_id(run, "failure") == {"a": "fixed", "b": "both", "c": "new"} and run.status == 3
    assert diff("model,error\na,x\n", "model,error\n").status == 0


def test_across_lines_up_two_devices():
    head, cuda, xpu = "model,device,time_ms\n", "a,cuda,1\nb,cuda,1\n", "a,xpu,2\nb,xpu,OOM\n"
    for files in ([head + cuda, head + xpu], [head + xpu + cuda]):
        assert by_id(diff(*files, options=["--across", "device"])) == {"a": "slower", "b": "failed"}
    turned = diff(head + xpu + cuda, options=["--across", "device=xpu,cuda"])
    assert speeds(turned)["a"] == 2
    assert "The axes are: device" in diff(head + cuda, options=["--across", "gpu"]).err


def test_it_says_when_machines_differ():
    run = diff(torchbench({"a": 1}, device="T4"), torchbench({"a": 2}, device="A100"))
    assert "The machines differ: accelerator T4 against A100" in run.out


def test_our_own_runs_are_compared_and_a_changed_workload_is_named():
    for name, step_s in (("base", 0.02), ("head", 0.03)):
        write_on_fake_clock(f"def f(): return lambda: time.sleep({step_s})")
        speedstats("run", "w.py:f", "--target", NO_FRAMEWORK[1], "--trials", "1", "--steps", "4")
        Path("result.json").rename(name)
    run = diff(Path("base"), Path("head"))
    assert run.case["relative_speed"]["estimate"] == pytest.approx(2 / 3, rel=0.001)
    assert "the workload's source differs" in run.out and not run.case["confirmed"]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_the_cause(name):
    run = diff(torchbench(optim()), torchbench(optim(times=planted)), options=["--format", name])
    (cause,) = run.result["causes"]
    assert (cause["where"], cause["among"]) == ({"optimizer": "Adadelta", "pt2": True}, 16)
    assert name == "json" or "Adadelta with pt2" in run.out


def test_a_cause_is_found_within_noise_that_no_single_case_stands_out_of():
    rng = random.Random(1)
    after = optim(times=lambda name: jitter(rng, 0.05) * planted(name))
    run = diff(torchbench(optim()), torchbench(after))
    assert run.result["noise"]["bound"] > 0.3 and "looks like noise" in run.out
    assert re.search(r"1\d slower beyond the noise: all Adadelta with pt2", run.out)


def test_the_signal_report_of_500_changes_fits_one_screen(monkeypatch):
    for name, value in {"SERVER_URL": "https://f.test", "REPOSITORY": "a/b", "RUN_ID": "7"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    owner = '[[signal.owners]]\nwhere.optimizer = "{}"\nnotify = ["@{}"]\n'
    save(owner.format("Adam", "acme/adam") + owner.format("Lion", "acme/lion"), "speedstats.toml")
    rng = random.Random(0)

    def after(name):
        odd = {"net0,": None, "net1,": f"{rng.choice('ABCDEFGHIJ')}Error: @all"}
        return odd.get(name.split()[0], rng.uniform(2, 2.1) if "Adam" in name else 1)

    files = torchbench(optim(60)), torchbench(optim(61, after), "b" * 40, pytorch_version="2.9")
    out = diff(*files, options=["--format", "signal"]).out
    screen = re.sub(r"(?s)</summary>.*?</details>", "", out)
    assert len([line for line in screen.splitlines() if line]) <= 30
    assert f"pytorch/compare/{'a' * 40}...{'b' * 40}" in screen and "a/b/actions/runs/7" in screen
    assert "cc @acme/adam\n" in screen and "@all" not in out
    assert "| net0, SGD, cuda, default | 1.000 s |" in out and "20 new cases" in screen
    assert "PyTorch 2.9" in out and "How to repeat this" in out


def test_text_in_csv_is_no_formula():
    out = diff(table("=1+1,1,s"), table("=1+1,@SUM(A1),s"), options=["--format", "csv"]).out
    assert not [c for row in csv.reader(io.StringIO(out)) for c in row if c.startswith(("=", "@"))]


@pytest.mark.parametrize("seed", range(6))
def test_swapping_sides_inverts_and_order_and_units_change_nothing(seed):
    rng = random.Random(seed)
    sizes = {"s": 1, "ms": 1e3, "us": 1e6}

    def rows(factor):
        return [
            (f"m{model},d{dtype}", jitter(rng, 0.04) * (factor if dtype == 1 else 1))
            for model in range(10)
            for dtype in range(4)
            for _ in range(1 + seed % 3)
        ]

    def text(found, is_mixed=False):
        found = rng.sample(found, len(found)) if is_mixed else found
        units = [rng.choice([*sizes]) if is_mixed else "s" for _ in found]
        lines = (f"{name},{v * sizes[u]},{u}\n" for (name, v), u in zip(found, units, strict=True))
        return "name,dtype,value,unit\n" + "".join(lines)

    before, after = rows(1), rows(1.5)
    plain, mixed = diff(text(before), text(after)), diff(text(before, True), text(after, True))
    assert speeds(mixed) == pytest.approx(speeds(plain)) and by_id(mixed) == by_id(plain)
    assert mixed.result["causes"] == plain.result["causes"]
    swapped = diff(text(after), text(before))
    assert speeds(swapped) == pytest.approx({name: 1 / v for name, v in speeds(plain).items()})
    turned = {"slower": "faster", "faster": "slower"}
    assert by_id(swapped) == {name: turned.get(v, v) for name, v in by_id(plain).items()}


def test_cases_narrows_a_suite_to_the_listed_ids():
    save("resnet18 batch_size=4 device=cpu input_shape=4x3x64x64\n", "ids")
    out = command("compare", "resnet18", "resnet50", "--cases", "ids", "--dry-run").out
    assert "batch_size=4" in out and "batch_size=8" not in out and "resnet50" not in out
    save("w.py:f device=cpu", "ids")
    write_on_fake_clock("def f(): return lambda: time.sleep(0.02)")
    assert speedstats(
        "compare", "w.py:f", "--mode=inference", "--cases=ids", *NO_FRAMEWORK, *BRIEF
    ).case


@pytest.mark.parametrize(
    ("text", "before", "after", "verdict"),
    [
        ("name,latency_ms,accuracy\na,{},pass", 10, 30, "slower"),
        ("name,float16,float32\na,{},1", 10, 30, "slower"),
        ("name,metric,value\na,tokens/sec,{}", 100, 50, "slower"),
        ("name,value,unit\na,{},MBps", 100, 50, "slower"),
        ("name,value,unit\na,{}", "2000,ops/s", "1,kops/s", "slower"),
        ("name,value,unit\na,{}", "80,MB/s", "100,Mb/s", "slower"),
        ("name,value,higher_is_better\na,{},true", 100, 50, "slower"),
        ("name,score,lower_is_better\na,{},1", 50, 100, "slower"),
        ("name,n,time_ms\na,10,{}\na,100000,1000", 1, 10, "slower"),
        ("name,size (MB),time_ms\na,1,{}\na,9,1000", 1, 10, "slower"),
        ("id,name,time_ms\n{}", "1,a,1", "2,a,10", "slower"),
        ("name,time\n#include,{}", "1.5 ± 0.1", 9, "slower"),
        ("name,time,status,error\na,{}", "10,done,", "1,done,OOM", "failed"),
        ("name,time,exit_code\na,{}", "10,0", "1,137", "failed"),
        ("name,latency_ms,latency_std_ms,status\na,1,{},True", 0.1, 0.3, "same"),
        ("Results, mean time (ms), nightly, xpu\nname,time\na,{}\nb,1\n", 1, 2, "slower"),
    ],
)
def test_tables_as_people_write_them(text, before, after, verdict):
    assert diff(text.format(before), text.format(after)).result["cases"][0]["verdict"] == verdict


def test_a_column_that_keeps_cases_from_matching_is_named():
    text = "name,threads,time\na,{},1\n"
    assert "since threads differs" in diff(text.format(8), text.format(4)).out


@pytest.mark.parametrize(
    ("factors", "spread", "outstanding"),
    [
        ([10] * 6 + [0.1] * 6 + [1] * 88, 0.005, 6),
        ([1.2] * 160, 0.03, 160),
        ([1.04] * 160, 0.003, 0),
        ([1.8] * 3 + [1] * 3, 0.005, 3),
    ],
)
def test_what_stands_out(factors, spread, outstanding):
    rng = random.Random(0)
    after = {f"case{n}": factor * jitter(rng, spread) for n, factor in enumerate(factors)}
    cases = diff(torchbench(dict.fromkeys(after, 1)), torchbench(after)).result["cases"]
    assert sum(c["verdict"] == "slower" and c["stands_out"] for c in cases) == outstanding

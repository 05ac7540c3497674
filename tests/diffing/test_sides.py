"""Several files for a side, several runs in a file, and runs of the history."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.running import SPEEDSTATS
from tests.stored import command, diff, save, speeds

pytestmark = pytest.mark.usefixtures("in_tmp")


def folder(name, times, commit=lambda number: "abc1234"):
    Path(name).mkdir()
    for number, time in enumerate(times):
        save(f"commit,name,time\n{commit(number)},net,{time}\n", f"{name}/{number}.csv")
    save("Run make bench, then wait.", f"{name}/README.md")
    return Path(name)


def case_of(*arguments):
    run = command("diff", *arguments, "--format", "json")
    assert run.status != 2, run.err
    (case,) = json.loads(run.out)["cases"]
    return case


def test_five_files_a_side_confirm_a_change():
    before = folder("a", [f"{n} ms" for n in (100, 101, 99, 102, 98)])
    after = folder("b", ["0.12 s", *(f"{n} ms" for n in (121, 119, 122, 118))])
    case = diff(before, after).case
    assert (case["verdict"], case["confirmed"]) == ("slower", True)
    assert case["relative_speed"]["low"] < 100 / 120 < case["relative_speed"]["high"] < 0.9
    repeated = [f"--baseline=a/{number}.csv" for number in range(5)]
    assert case_of(*repeated, "b")["relative_speed"] == case["relative_speed"]
    assert not case_of(*repeated[:4], "--candidate", "b")["confirmed"]


def test_noisy_files_leave_it_unsure_and_one_failure_counts():
    before = folder("a", [100, 150, 70, 120, 90])
    assert diff(before, folder("b", [110, 160, 80, 130, 100])).case["verdict"] == "unsure"
    assert diff(before, folder("c", [100, "OOM", 100])).case["failure"] == "new"


def test_what_is_no_repeat_is_refused():
    mixed = folder("a", [1, 2], commit=lambda number: f"abc123{number}")
    assert "several commits (abc1230, abc1231)" in diff(mixed, mixed).err
    assert "given twice" in command("diff", "--baseline=a/0.csv", "--baseline=./a/0.csv", "a").err
    assert "each side once" in command("diff", "--baseline=a/0.csv", "a", "a").err


def test_rows_of_several_commits_are_never_averaged():
    text = "commit,name,time\naaa1111,net,10\nbbb2222,net,20\n"
    assert "several commits (aaa1111, bbb2222)" in diff(text, text).err
    assert speeds(diff(text, options=["--across", "commit=aaa1111,bbb2222"])) == {"net": 0.5}


def test_the_latest_of_several_dates_is_used():
    run = diff("name,time\nnet,10\n", "date,name,time\n2026-01-02,net,20\n2026-01-01,net,10\n")
    assert speeds(run) == {"net": 0.5} and "holds 2 runs" in run.out


def test_rows_that_are_stamped_as_they_end_are_one_run():
    rows = ["2026-01-01T23:59:58,a,1", "2026-01-02T00:00:03,a,3", "2026-01-02T01:30:00,b,1"]
    run = diff("name,time\na,1\nb,1\n", "\n".join(["timestamp,name,time", *rows, ""]))
    assert speeds(run) == {"a": 0.5, "b": 1} and "runs" not in run.out.partition("Warning")[0]


def test_runs_of_the_history_are_named_by_key_commit_or_date(monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    log = "date,commit,name,time\n2026-01-01,aaa1111ff,net,10\n2026-01-02,bbb2222ff,net,20\n"
    key = command("history", "add", save(log, "log.csv")).out.split()[4].rstrip(".")
    for names in ([key, "bbb2222"], ["2026-01-01", "2026-01-02"], ["aaa1111", "log.csv"]):
        assert case_of(*names)["relative_speed"]["estimate"] == 0.5
    assert "nor a run in the history" in command("diff", key, "ccc3333").err
    command("history", "add", "log.csv", "--branch", "other")
    assert "--branch" in command("diff", key, "bbb2222").err
    assert case_of(key, "bbb2222", "--branch", "other")["verdict"] == "slower"


def test_no_report_contradicts_itself():
    failed = diff("name,time\na,1\n", "name,time\na,2\n", options=["--check"]).out
    assert "Failed" in failed and "No slowdown" not in failed
    fixed = diff("model,error\na,x\n", "model,error\n").out
    assert "a no longer fails." in fixed and "1 failed" not in fixed and "no result" not in fixed


@pytest.mark.parametrize(("redirection", "status"), [("> /dev/full", 2), (">&-", 0), ("| true", 0)])
def test_a_full_or_closed_standard_output_is_not_a_failed_gate(redirection, status):
    if "full" in redirection and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    save("name,time\na,1\n", "t.csv")
    script = f'set -o pipefail; "$@" diff t.csv t.csv --check {redirection}'
    done = subprocess.run(["bash", "-c", script, "-", *SPEEDSTATS], capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr
    assert ("No space left" in done.stderr) == (status == 2)

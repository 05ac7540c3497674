"""A shell command as a workload: its time, what it prints and what it writes."""

import json
import os
from pathlib import Path

import pytest

from tests.repositories import commit
from tests.running import NO_FRAMEWORK, compare, speedstats, write

pytestmark = pytest.mark.usefixtures("in_tmp")
SIDES = [*NO_FRAMEWORK, "--baseline-env", "X=100", "--candidate-env"]
RATE = ["--extract", r"tok/s=([\d,.]+) tok/s"]
# Each run draws its own noise of 1%, from a seed that counts the runs.
NOISY = """
    import os, random
    with open("runs", "a+") as runs:
        runs.write(os.environ["X"] + "\\n")
        noise = random.Random(runs.tell()).gauss(1, 0.01)
    print(f"loaded in 3 s, {float(os.environ['X']) * 20 * noise:,.1f} tok/s.")
"""


def verdicts(run):
    return {
        c["params"].get("case") or c["metric"]["name"]: c["verdict"] for c in run.result["cases"]
    }


@pytest.mark.parametrize(("rate", "marker", "status"), [(80, "fail", 1), (100.0, "pass", 0)])
def test_a_printed_rate_is_judged_in_balanced_pairs(rate, marker, status):
    write(NOISY)
    run = compare("cmd:python w.py", *SIDES, f"X={rate}", *RATE, "--check", "--seed", "1")
    assert (run.case["marker"], run.status) == (marker, status)
    assert run.case["relative_speed"]["estimate"] == pytest.approx(rate / 100, rel=0.02)
    assert run.case["baseline"]["value"] == pytest.approx(2000, rel=0.02)
    assert run.case["metric"] == {"name": "tok/s", "better": "higher", "direction": "known"}
    assert " tok/s " in run.out and "cpu_time" in run.out and "peak memory" in run.out
    # The first pair of runs finds the metrics, and a profile may add a pair at the end.
    pairs = sum(len(trial["samples"]) for trial in run.case["candidate"]["trials"])
    firsts = Path("runs").read_text().split()[2::2][:pairs]
    assert abs(2 * firsts.count("100") - len(firsts)) <= 1


def test_wall_time_is_the_default_with_cpu_time_and_peak_memory():
    write("import os, time; x = b'1' * 10**8; time.sleep(int(os.environ['X']) / 1000)")
    case = compare("cmd:python w.py", *SIDES, "X=900", "--trials", "1").case
    (cpu,) = case["candidate"]["figures"]
    assert case["candidate"]["value"] > 900 and cpu["value"] < case["candidate"]["value"] - 800
    assert 10**8 < case["candidate"]["memory"]["host_bytes"][0] < 1.5 * 10**8
    assert case["id"] == "cmd:python w.py" and cpu["name"] == "cpu_time"


def test_the_methods_variables_do_not_reach_it():
    def variables(*options):
        speedstats("run", "cmd:env > env.txt", "--trials", "1", *options)
        return dict(line.partition("=")[::2] for line in Path("env.txt").read_text().splitlines())

    added = (
        variables().keys() - os.environ.keys() - {"PWD", "OLDPWD", "_", "SHLVL", "LINES", "COLUMNS"}
    )
    assert added <= {"PYTHONPYCACHEPREFIX", "SPEEDSTATS_HARNESS", "ORT_DISABLE_TELEMETRY"}
    assert variables("--threads", "3")["OMP_NUM_THREADS"] == "3"


@pytest.mark.parametrize(
    ("command", "options"), [("python w.py > {out}.csv", []), ("python w.py", ["--read-stdout"])]
)
def test_each_row_is_a_case(command, options):
    write("""
        import os
        x = int(os.environ["X"])
        print("name,latency,error\\nsame,5 ms,\\nslow," + ("900 ms," if x == 100 else "1.8 s,"))
        print("gone,1 ms,\\nbig,7 ms," if x == 100 else "new,1 ms,\\nbig,,out of memory")
    """)
    run = compare(f"cmd:{command}", *SIDES, "X=1", *options)
    assert verdicts(run) == {
        "same": "same",
        "slow": "slower",
        "gone": "removed",
        "new": "added",
        "big": "failed",
    }
    rows = run.by("case")
    assert rows["slow"]["relative_speed"]["estimate"] == pytest.approx(0.5)
    assert (rows["big"]["candidate"]["status"], run.status) == ("oom", 3)
    assert rows["big"]["candidate"]["failures"] >= 4


def test_a_single_record_gives_a_case_for_each_metric_and_a_gate_can_name_one():
    write(
        """
        [commands.serve]
        run = 'echo "{\\"tokens_per_sec\\": $X.5, \\"ttft_ms\\": 40.5}" > {out}'
        [suites.main]
        matrix.workload = "cmd:serve"
        gates = [{ where = { metric = "ttft" }, max_time = "30ms" }]
        """,
        "speedstats.toml",
    )
    run = compare("--suite", "main", *SIDES, "X=200")
    markers = {name: case["marker"] for name, case in run.by("metric").items()}
    assert (markers, run.status) == ({"tokens_per_sec": "pass", "ttft": "fail"}, 1)
    assert "over the 30 ms limit" in run.out
    assert compare("cmd:serve", *SIDES, "X=200", "--metric", "ttft_ms").case["verdict"] == "same"


def test_the_mean_of_several_matches_counts_and_stderr_is_searched():
    command = "cmd:echo 10 tok/s; echo 30 tok/s >&2"
    assert speedstats("run", command, *RATE, "--trials", "1").case["candidate"]["value"] == 20


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("echo said; [ $X = 1 ] || echo 5 tok/s", RATE, "Nothing in its output matches"),
        (
            "echo said; [ $X = 1 ] && echo nan tok/s || echo 5 tok/s",
            ["--extract=a/s=(\\S+) tok"],
            "'nan'",
        ),
        ("echo said; [ $X = 100 ] || exit 7", [], "exited with status 7"),
        ("echo said; [ $X = 100 ] || kill -SEGV $$", [], "died of SIGSEGV"),
        ("echo said; [ $X = 1 ] || echo 'name,time_ms\na,1' > {out}", [], "wrote 0 files"),
        ("echo said; [ $X = 100 ] || sleep 60", ["--timeout", "1s"], "did not end in 1s"),
    ],
)
def test_a_failure_shows_the_output_and_never_passes(command, options, message):
    run = compare(f"cmd:{command}", *SIDES, "X=1", *options)
    assert (run.case["failure"], run.status) == ("new", 3)
    assert message in run.case["candidate"]["fault"]["message"] and "| said" in run.out


def test_no_match_on_either_side_is_an_error():
    run = compare("cmd:echo said", "cmd:echo 5 tok/s", *SIDES, "X=1", *RATE)
    assert run.status == 2 and "| said" in run.err


@pytest.mark.parametrize(
    ("printed", "pattern", "expected"),
    [
        ("1.2 s", r"([\d.]+ m?s)", 1200),
        ("1,200.5 ms.", r"([\d,.]+) ms", 1200.5),
        ("a,10,20", r"a,\d+,(\d+)", 20),
        ("1,200 ms", r"([\d.]+) ms", "part"),
        ("1.5e+03 ms", r"([\d,.]+) ms", "part"),
        ("took 12.5 ms", r"took (\d+)", "part"),
        ("0,850 ms", r"([\d,.]+) ms", "is not a number"),
        ("12 MB", r"(\d+ \w+)", "does not convert"),
    ],
)
def test_a_number_is_read_whole_and_in_its_unit(printed, pattern, expected):
    run = speedstats("run", f"cmd:echo {printed}", f"--extract=t_ms={pattern}", "--trials", "1")
    if isinstance(expected, str):
        assert run.status == 2 and expected.replace("part", "of a longer number") in run.err
    else:
        assert run.case["candidate"]["value"] == expected


@pytest.mark.parametrize("cell", ["-1", "0", "nan", ""])
def test_a_time_that_only_the_candidate_cannot_give_is_a_failure(cell):
    run = compare(
        "cmd:echo name,time_ms; echo a,1.5; echo b,$X", *SIDES, f"X={cell}", "--read-stdout"
    )
    assert (run.by("case")["b"]["failure"], run.status) == ("new", 3)


@pytest.mark.parametrize(
    "gate",
    [
        'where.case = "b", max_time = "15ms"',
        'where.metric = "time_ms", max_time = "15ms"',
        'where.metric = "tok/s", min_speed = 0.9',
    ],
)
def test_a_gate_finds_a_row_or_a_column_by_its_title(gate):
    write(f'[suites.a]\nmatrix.workload = "cmd:sh w.sh"\ngates = [{{ {gate} }}]', "speedstats.toml")
    write("echo name,time_ms,tok/s; echo a,10.5,7.5; echo b,20.5,$X.5", "w.sh")
    run = compare("--suite", "a", *SIDES, "X=30", "--read-stdout")
    assert run.status == 1 and len(run.result["cases"]) == 4


def test_a_metric_without_a_direction_needs_better():
    arguments = "cmd:echo $X", *SIDES, "X=50", "--extract", r"hits=\d+"
    run = compare(*arguments)
    assert run.status == 2 and "--better hits=higher" in run.err
    assert compare(*arguments, "--better", "hits=higher").case["verdict"] == "slower"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cmd:true"], "--baseline git:main"),
        (["cmd:", *NO_FRAMEWORK], "1 to 1500 characters"),
        (["cmd:true", *NO_FRAMEWORK, "--extract", "a=("], "not a regular expression"),
        (["cmd:true", *NO_FRAMEWORK, "--extract", "(1)"], "NAME=PATTERN"),
        (["cmd:true", *NO_FRAMEWORK, "--metric", "tokens"], "They give cpu_time, time"),
        (["resnet18", *RATE], "--extract is for a workload like"),
        (["w.py"], "'cmd:python w.py'"),
        (["python w.py --size 8"], "'cmd:python w.py --size 8'"),
    ],
)
def test_bad_input_gets_its_fix(arguments, message):
    write(NOISY)
    run = compare(*arguments)
    assert run.status == 2 and message in run.err


def test_a_limit_on_time_is_kept_beside_a_printed_metric():
    run = speedstats("run", "cmd:sleep 0.02; echo 5 tok/s", *RATE, "--max-time", "1ms")
    assert [c["marker"] for c in run.result["cases"]] == ["fail", None] and run.status == 1


def test_each_side_runs_in_its_own_checkout_with_no_framework(own_cache):
    commit({"bench/rate.txt": "100 tok/s"})
    write("50 tok/s", "bench/rate.txt")
    os.chdir("bench")
    run = compare("cmd:cat rate.txt", "--baseline", "git:main", "--candidate", ".", *RATE)
    assert run.case["verdict"] == "slower" and not run.result["warnings"]
    assert run.result["candidate"]["framework"] is None


def test_a_run_is_resumed_and_its_metric_has_a_series_in_its_own_unit():
    arguments = "run", "cmd:echo 5 tok/s", *RATE
    speedstats(*arguments, "--trials", "2")
    assert len(speedstats(*arguments, "--trials", "3", "--resume").case["candidate"]["trials"]) == 3
    import speedstats as api
    from speedstats.history.points import segment_of

    result = api.load("result.json")
    assert segment_of(result.cases[0], result)["unit"] == "tok/s"
    slower = json.loads(Path("result.json").read_text())
    slower["cases"][0]["candidate"] |= {"value": 2.5, "trials": []}
    Path("slower.json").write_text(json.dumps(slower))
    assert api.diff("result.json", "slower.json").cases[0].verdict == "slower"

"""Adding tables to the history: dates, logs of many runs, and series that must go on."""

import pytest

from tests.history.test_adding import runs
from tests.stored import command, save


def added(text, *options):
    return command("history", "add", save(text, "t.csv"), *options)


def series(name):
    """Map the name of each series that matches to its number of points."""
    tables = (each.splitlines() for each in command("history", "show", name).out.split("\n\n"))
    return {lines[0].partition(" (")[0]: len(lines) - 2 for lines in tables}


def test_a_log_is_one_run_for_each_night():
    rows = [
        f"2026-03-{n + 1:02},{n:03}abcd,net,{(10 if n < 10 else 12) + n % 3 / 100}"
        for n in range(20)
    ]
    text = "\n".join(["date,commit,name,time (ms)", *rows, ""])
    assert added(text).out.count("Added") == len(runs()) == 20
    assert "010abcd" in command("history", "check").out
    assert added(text).out.count("already stored") == 20
    assert "Leave out --date" in added(text, "--date", "2026-01-01").err


@pytest.mark.parametrize(
    "date", ["2026/03/04", "4 Mar 2026", "2026-03-04 10:00:00 UTC", "1772618400", "March 4 2026"]
)
def test_dates_as_people_write_them(date):
    assert added(f"date,name,time\n{date},net,1\n").status == 0 and "2026-03-04" in runs()[0]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["03/04/2026"], "is ambiguous"),
        (["03/04/2026", "13/04/2026", "04/14/2026"], "is ambiguous"),
        (["yesterday"], "not a whole date"),
        (["March 4"], "not a whole date"),
    ],
)
def test_a_date_that_cannot_be_read_never_becomes_today(dates, cause):
    run = added("date,name,time\n" + "".join(f"{date},net,1\n" for date in dates))
    assert run.status == 2 and cause in run.err and "Added" not in run.out


@pytest.mark.parametrize(("other", "day"), [("13/04/2026", "04-03"), ("04/13/2026", "03-04")])
def test_another_row_tells_whether_the_day_comes_first(other, day):
    added(f"date,name,time\n03/04/2026,net,1\n{other},net,1\n")
    assert f"2026-{day}" in runs()[0]


def test_a_measurement_or_a_spelling_does_not_break_a_series():
    for day, (size, util) in enumerate([("256.0", 91), (256, 55), (256, 87)], 1):
        run = added(f"name,size_x,util,time\nnet,{size},{util},1\n", "--date", f"2026-01-0{day}")
    assert series("net") == {"net size_x=256.0": 3} and "ignored: util" in run.out


def test_a_series_that_is_named_by_every_column_goes_on():
    text = "name,seq_len,time\nnet,77,1\n"
    added(text, "--key", "name", "--key", "seq_len", "--date", "2026-01-01")
    added(text, "--date", "2026-01-02")
    assert series("net") == {"net seq_len=77": 2}


def test_another_setting_of_a_tool_starts_a_new_segment():
    for day, threads in enumerate([8, 4], 1):
        row = {
            "model_type": "net",
            "n_prompt": 1,
            "n_gen": 0,
            "n_threads": threads,
            "avg_ts": threads,
        }
        added([row], "--date", f"2026-01-0{day}")
    assert "A new segment" in command("history", "show", "net").out


@pytest.mark.parametrize(
    ("event", "place"),
    [
        ({"issue": {"number": 7, "pull_request": {}}}, "pull request 7"),
        ({"pull_request": {"number": 7}}, "pull request 7"),
        ({"pull_request": {"number": 7, "merged": True}}, "main"),
        ({"issue": {"number": 7}}, "main"),
    ],
)
def test_a_job_for_a_pull_request_on_the_default_branch(event, place, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/heads/main")
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(save(event, "event.json")))
    added("name,time\nnet,1\n")
    assert place in runs()[0]

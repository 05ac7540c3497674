import csv
import io
from datetime import datetime, timedelta, timezone

import openpyxl
import pytest

from speedstats.core.errors import InputError
from speedstats.database.engine import open_database
from speedstats.history import lookup, queries
from speedstats.results.records import Fault, Side
from tests.history.nights import MODELS, add, add_table, failure_table, night, sha
from tests.stored import command, save


def release(db, version, speed=1, configuration="cpu", models=MODELS, **changes):
    def speeds(model, night):
        return speed if model == "vit_tiny" else 1

    side = Side(target="t", framework="torch", version=f"{version}+cpu")
    add(db, night(0, 0, speeds, models, candidate=side, **changes), configuration=configuration)


def table(against, *options):
    return command("history", "release", "--against", against, *options)


@pytest.mark.parametrize("against", ["2.13.0", "2.14"])
@pytest.mark.parametrize(
    ("speed", "status", "word"),
    [(1, 0, "go"), (0.8, 1, "no-go"), ("Boom", 1, "no-go"), (None, 3, "incomplete")],
)
def test_a_candidate_against_its_reference_or_another_release(
    either_db, against, speed, status, word
):
    release(either_db, "2.14.0")
    release(either_db, "2.15.0rc1", speed)
    release(either_db, "2.16.0.dev1", 0.1)
    run = table(against)
    assert run.status == status and f"2.15.0rc1 against {against}" in run.out
    assert f": {word}." in run.out.splitlines()[-1] and "dev" not in run.out


def test_an_unsure_cell_or_a_missing_configuration_is_never_go(db):
    release(db, "2.14.0", 0.982)
    assert table("2.13.0").status == 3 and "unsure" in table("2.13.0").out
    release(db, "2.15.0")
    assert table("2.13.0").status == 0
    release(db, "2.14.0", configuration="cu130")
    assert table("2.13.0").status == table("2.15.0").status == 3
    assert "It has: 2.15.0, 2.14.0, 2.13.0" in table("1.0").err


def test_another_reference_cannot_be_compared(db):
    release(db, "2.14.0")
    release(db, "2.15.0", 0.5, baseline=Side(target="t", framework="torch", version="2.12.0"))
    assert table("2.14.0").status == 3


def test_one_number_a_side_confirms_no_slowdown():
    for version, time in (("1.0", 1), ("1.1", 2)):
        command("history", "add", save(f"name,time\na,{time}\n", "t.csv"), "--version", version)
    assert table("1.0").status == 3 and "slower (unconfirmed)" in table("1.0").out


def test_text_stays_text_in_every_format(db):
    release(db, "2.14.0", configuration="=1+1", models=["{=A1}", "=A1|@team"])
    assert "@team" not in table("2.13.0", "--format", "markdown").out
    rows = csv.reader(io.StringIO(table("2.13.0", "--format", "csv").out))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert "against 2.13.0: go" in table("2.13.0", "--out", "r.xlsx").out
    cells = [c for sheet in openpyxl.load_workbook("r.xlsx") for row in sheet for c in row]
    assert {c.data_type for c in cells} == {"s", "n"} and "=1+1" in [c.value for c in cells]


def test_neither_another_branch_nor_an_older_candidate_gives_a_go(db):
    side = Side(target="t", framework="torch", version="2.14.0rc0")
    add(db, night(1, 9, lambda *_: 0.7, candidate=side), branch="gpu")
    add(db, night(2, 9, candidate=side), branch="cpu")
    add(db, night(0, 9, candidate=side), version="2.14.0rc1")
    assert table("2.13.0").status == 1
    add(db, night(3, 9, candidate=side), branch="gpu")
    assert table("2.13.0").status == 0
    for branch in ("cpu", "gpu"):
        unbuilt = Side(target="t", fault=Fault(message="No wheel"))
        add(db, night(4, 9, models=[], candidate=unbuilt), branch=branch)
    assert table("2.13.0").status == 3


def test_a_release_in_many_files_counts_them_all(either_db):
    release(either_db, "2.14.0", models=[f"net{n}" for n in range(12)])
    side = Side(target="t", framework="torch", version="2.15.0rc1")
    for n in range(12):
        part = night(n, 11, lambda model, n: 1 if n else "Boom", [f"net{n}"], candidate=side)
        add(either_db, part, configuration="cpu")
    run = table("2.14.0")
    assert run.status == 1 and "2 new failures" in run.out and "missing" not in run.out


@pytest.mark.parametrize(
    ("plain", "label"),
    [
        ("2.14.0-rc2", "-xpu"),
        ("v2.14.0rc2", "_cu130"),
        ("2.14.0", "-xpu"),
        ("2.14.0rc2", "+xpu"),
        ("2.14.0", "-a100"),
        ("2.14.0-rc2", "-4090"),
    ],
)
def test_a_labelled_version_counts_and_no_other_build_hides_it(db, plain, label):
    release(db, "2.14.0rc1")
    add(db, night(1, 2, lambda *_: 0.8), version=plain + label, configuration="cpu")
    add(db, night(2, 2), version=plain, configuration="cpu")
    assert table("2.13.0").status == 1


@pytest.mark.parametrize(
    "version", ["2.14.0-nightly", "2.14.0-12-g1a2b3c4", "my build", "1a2b3c4", "2026-03-31"]
)
def test_adding_says_that_a_version_is_no_release(version):
    run = command("history", "add", save("name,time\na,1\n", "t.csv"), "--version", version)
    assert run.status == 0 and "history release leaves it out" in run.out


def test_the_worst_case_comes_first(db):
    models = [f"net{n:03}" for n in range(70)]
    add(db, night(0, 0, lambda m, _: 1 / 3 if m == "net069" else 0.94, models), version="2.14.0")
    assert table("2.13.0").out.splitlines()[2].startswith("net069")


def test_a_patch_release_hides_no_slowdown(db):
    for configuration in ("cpu", "cu130"):
        release(db, "2.14.0rc2", 0.8, configuration)
    release(db, "2.13.1")
    run = table("2.13.1")
    assert run.status == 1 and run.out.count("slower against 2.13.0") == 3


def builds(db, *named):
    """Add a run of each version and speed. Its reference is none of these releases."""
    for version, speed in named:
        add(db, night(0, 9, lambda *_, s=speed: s, ["net"]), version=version)


@pytest.mark.parametrize(
    ("named", "status", "text"),
    [
        ([("3.0", 1), ("3.1rc1+cpu", 1), ("3.1rc1+xpu", 0.7), ("3.1rc2+cpu", 1)], 3, "missing in"),
        ([("3.0+cpu", 1), ("3.0+xpu", 1), ("3.1+cpu", 1)], 3, "missing in xpu"),
        ([("3.0", 1), ("3.1+cpu", 0.8), ("3.1+xpu", 0.3)], 1, "slower in xpu"),
        ([("3.0", 1), ("3.1+cpu", 0.8), ("3.1+xpu", "Boom")], 1, "new failure in xpu"),
        ([("3.0+xpu", 10), ("3.0+cpu", 1), ("3.1", 7), ("3.1+a", 7)], 3, "no earlier build"),
        ([("3.0+cu130", 9), ("3.0+cpu", 1), ("3.1+cu132", 7), ("3.1+cpu", 1)], 1, "in cu132"),
        ([("3.0+cu130", 9), ("3.0+cpu", 1), ("3.1+cu132", 9), ("3.1+cpu", 1)], 0, "none fails"),
    ],
)
def test_every_labelled_build_counts_against_its_own_predecessor(db, named, status, text):
    builds(db, *named)
    run = table("3.0")
    assert run.status == status and text in run.out, run.out


@pytest.mark.parametrize(("speed", "status"), [(0.8, 1), (1, 0)])
def test_a_case_that_failed_in_a_patch_release_is_compared_with_the_one_before(db, speed, status):
    builds(db, ("3.0.0", 1), ("3.1.0rc2", speed), ("3.0.1", "Boom"))
    run = table("3.0.1")
    assert run.status == status and run.out.splitlines()[2].endswith("against 3.0.0")


def test_a_failure_in_the_first_of_a_builds_files_keeps_its_alert(db):
    start = datetime.now(timezone.utc) - timedelta(hours=40)
    for version, days in (("1.0", 20), ("1.1", 0)):
        for n in range(12):
            speed = 1 if n or days else "Boom"
            date = (start + timedelta(days=-days, hours=3 * n)).isoformat()
            part = night(n, 11, lambda *_, s=speed: s, [f"net{n}"])
            add(db, part, version=version, date=date, commit=sha(days))
    out = command("history", "check").out
    assert "2 cases began to fail" in out and "Checked 24 series" in out


def test_a_version_is_found_in_any_spelling_and_its_builds_stay_apart(db):
    builds(db, ("3.1.0rc1+cpu", 1), ("3.1.0-rc1-xpu", 1), ("3.1.0rc2", 1))
    with open_database(str(db)).connect() as connection:
        assert len(queries.runs_where(connection, lookup.matching(connection, "v3.1-rc1"))) == 2
        (only,) = lookup.runs_named(connection, "3.1.0rc1+xpu", None)
        assert only.version == "3.1.0-rc1-xpu"
        with pytest.raises(InputError, match="fits the builds"):
            lookup.runs_named(connection, "3.1.0rc1", None)


def test_lists_of_failures_are_judged_as_diff_judges_them(either_db):
    for day, (version, models) in enumerate(
        [("1.0", "abc"), ("1.1", "ad"), ("1.2", "a"), ("1.3", "")], 1
    ):
        add_table(failure_table(models), day, "--version", version)
    lines = table("1.0").out.splitlines()
    assert "1.1 against 1.0: no-go" in lines[-3] and "1 new failure" in lines[-3]
    assert ": go." in lines[-2] and ": go." in lines[-1]


def test_a_label_may_come_before_the_candidates_number(db):
    add(db, night(0, 1), version="2.14.0-xpu-rc1")
    add(db, night(1, 1, lambda *_: 0.8), version="2.14.0-rc2")
    assert table("2.13.0").status == 1


def test_a_list_of_failures_may_come_in_several_files(either_db):
    for day, version, parts in ((1, "1.0", ["ab", "xy"]), (8, "1.1", ["abc", "x", ""])):
        for models in parts:
            add_table(failure_table(models), day, "--version", version)
    run, alerts = table("1.0"), command("history", "check").out
    assert run.status == 1 and run.out.count("fails in both") == 3 and run.out.count("fixed") == 1
    assert "c dtype=fp16 began to fail" in alerts and "1 alert" in alerts

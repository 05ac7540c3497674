import gzip
import json
from pathlib import Path

import boto3
import pytest

from speedstats.database import tables
from speedstats.database.engine import open_database
from speedstats.history.dump import FILE_NAME
from tests.forges import servers
from tests.history.nights import add, add_nights, eventful, night, sha
from tests.stored import command, diff, optim, save, torchbench, values


def history(*arguments):
    run = command("history", *arguments)
    assert run.status == 0, run.err
    return run.out


def dumped(folder):
    return gzip.decompress(Path(folder, FILE_NAME).read_bytes())


def test_a_dump_goes_from_one_kind_of_database_to_the_other_and_back(db, postgres):
    add_nights(db, range(40), eventful, configuration="cpu")
    add(db, night(50, 50), pull=3)
    engine = open_database(db)
    with engine.begin() as connection:
        job = {column.name: column.type.python_type() for column in tables.jobs.c}
        connection.execute(tables.jobs.insert(), job | {"id": 1, "sections": b"\xff\0"})
    engine.dispose()
    command("history", "check")
    history("accept", 1)
    history("export", "first")
    url = postgres()
    assert history("restore", "first", "--db", url) == "Restored 41 runs.\n"
    history("export", "second", "--db", url)
    history("restore", f"second/{FILE_NAME}", "--db", "again")
    history("export", "third", "--db", "again")
    first, second, third = (
        [*map(json.loads, dumped(n).splitlines())] for n in ("first", "second", "third")
    )
    assert first == second == third
    assert command("history", "check", "--db", url).out == command("history", "check").out
    assert "not empty" in command("history", "restore", "first").err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [b'{"dump_version": 99}', *lines[1:]], "Upgrade speedstats"),
        (lambda lines: [*lines[:2], b"[]", *lines[2:]], "not a complete dump"),
    ],
)
def test_a_damaged_dump_restores_nothing(db, damage, cause):
    add_nights(db, range(3))
    history("export", ".")
    save(gzip.compress(b"\n".join(damage(dumped(".").splitlines()))), "bad.gz")
    run = command("history", "restore", "bad.gz", "--db", "new")
    assert run.status == 2 and cause in run.err and "no run" in history("list", "--db", "new")


def test_the_huds_records_are_in_milliseconds_and_read_back(db):
    add(db, result := night(39, 39, eventful))
    history("export", "out", "--format", "hud")
    file = Path("out/speedstats-hud.jsonl")
    first, *rest = map(json.loads, file.read_text().splitlines())
    assert (first["head_sha"], first["schema_version"]) == (sha(39), "v3")
    assert first["metric"]["name"] == "time (ms)" and first["benchmark"]["mode"] == "training"
    assert first["metric"]["benchmark_values"] == [pytest.approx(result.cases[0].candidate.value)]
    assert sum(each["benchmark"]["extra_info"].get("failure_type") == "oom" for each in rest) == 2
    assert [*values(diff(file)).values()].count("oom") == 2


def hud_files(folder):
    found = (json.loads(file.read_text("ascii")) for file in Path(folder).glob("*.json"))
    return sorted(found, key=lambda records: records[0]["workflow_id"])


def test_the_huds_uploader_gets_a_file_for_each_run_with_the_same_ids_every_time(db):
    add_nights(db, range(3), configuration="é")
    add(db, night(3, 3), pull=1)
    history("export", "out", "--format", "hud")
    files = hud_files("out")
    assert [{each["head_sha"] for each in file} for file in files] == [{sha(n)} for n in range(3)]
    for name in ("workflow_id", "job_id"):
        ids = {each[name] for file in files for each in file}
        assert len(ids) == 3 and all(0 < each < 2**53 for each in ids)
    first = files[0][0]
    assert (first["repo"], first["run_attempt"]) == ("pytorch/pytorch", 1)
    assert first["runners"][0]["name"] == first["benchmark"]["extra_info"]["device"]
    history("export", "backup")
    history("restore", "backup", "--db", "new")
    history("export", "again", "--format", "hud", "--db", "new")
    assert hud_files("again") == files


def test_the_hud_gets_a_row_for_each_case_and_no_empty_repository(db, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    history("add", save("name,batch_size,time_ms\nnet,1,5\nnet,8,20\n", "t.csv"))
    history("export", "out", "--format", "hud")
    (records,) = hud_files("out")
    assert [each["model"]["name"] for each in records] == ["net batch_size=1", "net batch_size=8"]
    assert all("repo" not in each and each["head_sha"] for each in records)
    (file,) = Path("out").glob("*.json")
    assert values(diff(file)) == values(diff(Path("out/speedstats-hud.jsonl")))


def test_torchbenchs_files_read_back_the_same(db):
    theirs = torchbench(optim(1) | {"model=a, test=eval, metric=gpu_peak_mem": "err"})
    history("add", save(theirs, "t.json"), "--date", "2020-01-02")
    add(db, result := night(0, 0))
    history("export", "out", "--format", "torchbench")
    old, new = sorted(Path("out").glob("*/metrics-*.json"), key=lambda file: file.name)
    assert json.loads(old.read_text())["metrics"] == theirs["metrics"]
    assert [*values(diff(new)).values()] == pytest.approx([c.candidate.value for c in result.cases])


def test_it_exports_to_and_restores_from_a_real_s3_server(db, monkeypatch):
    add_nights(db, range(3))
    with servers.s3() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        client = boto3.Session().client("s3")
        client.create_bucket(Bucket="speed")
        for name in ("dump", "site"):
            history("export", "s3://speed/a b", "--format", name)
        assert (
            client.head_object(Bucket="speed", Key="a b/index.html")["ContentType"] == "text/html"
        )
        assert "3 runs" in history("restore", "s3://speed/a b", "--db", "new")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        assert "Check the bucket" in command("history", "export", "s3://speed").err

"""Secrets are planted by every route, and every output is searched for them."""

import gzip
import json
import sqlite3
import sys
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pytest

from speedstats.core.redaction import without_secrets
from speedstats.reports.formats import FORMATS
from tests.forges.github import REPO
from tests.running import BRIEF, NO_FRAMEWORK, ROOT, compare, speedstats, write
from tests.stored import command, save

RELEASED = ROOT / "tests" / "released" / "1"
pytestmark = pytest.mark.usefixtures("in_tmp")
PLANTED = "planted"
"""Every secret holds this word, and none has the shape of a well-known token."""
TALKATIVE = """
    import os

    def build():
        return lambda: sum(range(1000))

    def load():
        if "FAIL" in os.environ:
            seen = [value for value in os.environ.values() if "plant" + "ed" in value]
            print(*seen, sep="\\n")
            url = "https://me:plant" + "ed-in-an-exception@example.com/data"
            raise RuntimeError(f"{url} refused {seen} in /srv/private/data")
        return build()
"""
CONFIGURATION = """
[targets.own]
spec = "PYTHON"
env = { WANDB_API_KEY = "planted-in-the-configuration", FAIL = "1" }

[commands.fetch]
run = '''sh -c 'echo "$1 is wrong"; test -z "$FAIL"' --api-key planted-in-a-command'''

[suites.all.matrix]
workload = ["w.py:build", "w.py:load", "cmd:fetch"]
"""


def content(path):
    if path.suffix == ".gz":
        return gzip.decompress(path.read_bytes()).decode()
    return path.read_bytes().decode(errors="replace")


def rows(database):
    def opened(value):
        with suppress(TypeError, zlib.error):
            return zlib.decompress(value)
        return value

    with closing(sqlite3.connect(database)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        every = (connection.execute(f"SELECT * FROM {name}") for (name,) in tables.fetchall())
        return repr([opened(value) for table in every for row in table for value in row])


def succeeded(*arguments):
    run = command(*arguments)
    assert run.status in (0, 1), run.err
    return run.out + run.err


def shown_of_a_result(path, github):
    outputs = {name: succeeded("report", path, "--format", name) for name in FORMATS}
    outputs["diff"] = succeeded("diff", path, path)
    github.push("a" * 40)
    succeeded("comment", path, "--repo", REPO, "--pr", 1)
    succeeded("signal", path, "--repo", REPO)
    assert github.comments and github.issues
    return outputs | {"forge": repr([github.comments, github.statuses, github.issues])}


def shown_of_the_history():
    listed = succeeded("history", "list")
    outputs = {"list": listed, "check": succeeded("history", "check")}
    outputs["series"] = succeeded("history", "show", "w.py")
    for name in ("dump", "hud", "site"):
        succeeded("history", "export", name, "--format", name)
        outputs |= {str(file): content(file) for file in Path(name).rglob("*") if file.is_file()}
    return outputs


def holding(text, outputs):
    return [name for name, output in outputs.items() if text in output]


def public(outputs):
    return {name: output for name, output in outputs.items() if name.startswith("site")}


def test_no_output_holds_a_secret_that_came_by_any_route(github, monkeypatch):
    write(TALKATIVE)
    save(CONFIGURATION.replace("PYTHON", sys.executable), "speedstats.toml")
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    with monkeypatch.context() as measuring:
        measuring.setenv("MODEL_HUB_TOKEN", "planted-and-inherited")
        measuring.setenv("DATABASE_URL", "postgresql://me:planted-in-a-url@db/main")
        run = compare(
            *("--suite", "all", "--candidate", "own", *NO_FRAMEWORK, *BRIEF),
            *("--baseline-env", "HF_TOKEN=planted-for-the-baseline"),
            *("--baseline-env", "DATA=private-value"),
            *("--candidate-env", "HF_TOKEN=planted 'with' spaces"),
            *("--meta", "upload_token=planted", "--candidate-env", "db_pass=a&planted"),
        )
    faults = [case["candidate"]["fault"] for case in run.result["cases"]]
    assert faults[0] is None and "https://****@example.com/data refused" in faults[1]["message"]
    assert "**** is wrong" in faults[2]["log"]
    outputs = {"terminal": run.out + run.err, "result": content(Path("result.json"))}
    outputs |= shown_of_a_result("result.json", github)
    succeeded("history", "add", "result.json")
    outputs |= shown_of_the_history() | {"database": rows("db")}

    assert holding(PLANTED, outputs) == holding("spaces", outputs) == []
    for private in ("private-value", "/srv/private", str(Path(sys.executable).parent)):
        assert "result" in holding(private, outputs)
        assert holding(private, public(outputs)) == []
    assert holding("refused", public(outputs))


@pytest.mark.parametrize("kept_as", ["database", "dump"])
def test_secrets_that_the_first_release_stored_are_not_shown(kept_as, github, monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    if kept_as == "dump":
        assert PLANTED in content(RELEASED / "secrets-dump.jsonl.gz")
        succeeded("history", "restore", RELEASED / "secrets-dump.jsonl.gz")
    else:
        save(gzip.decompress((RELEASED / "secrets.sqlite.gz").read_bytes()), "db")
        assert PLANTED in rows("db")
    assert PLANTED in content(RELEASED / "secrets.json")
    outputs = shown_of_a_result(RELEASED / "secrets.json", github) | shown_of_the_history()
    assert holding(PLANTED, outputs) == []
    assert holding("private-value", public(outputs)) == []
    assert holding("refused", public(outputs))


def test_a_series_that_the_first_release_stored_with_a_secret_goes_on(monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    save(gzip.decompress((RELEASED / "secrets.sqlite.gz").read_bytes()), "db")
    succeeded("history", "add", RELEASED / "secrets.json", "--commit", "b" * 40)
    assert len(succeeded("history", "list").splitlines()) == 1 + 2
    assert "A new segment" not in succeeded("history", "show", "w.py:build")


def test_a_password_that_is_an_ordinary_word_renames_nothing(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("DB_PASSWORD", "speedstats")
    write("def postgres():\n    return lambda: None")
    run = compare("w.py:postgres", *NO_FRAMEWORK, *BRIEF, "--candidate-env=PGUSER=postgres")
    assert "****" not in json.dumps(run.result) and run.case["workload"] == "w.py:postgres"


def test_cases_that_differ_only_in_a_secret_stay_apart(monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    save("name,time_ms\nget?token=planted-a,1\nget?token=planted-b,2\n", "times.csv")
    succeeded("history", "add", "times.csv")
    assert PLANTED not in rows("db") and "get?token=**** (2)" in rows("db")


def test_a_password_given_to_curl_is_masked_in_what_the_command_prints(monkeypatch):
    write('#!/bin/sh\necho refused "${2#*:}"; exit 1', "curl")
    Path("curl").chmod(0o755)
    run = compare(f"cmd:{Path('curl').resolve()} -u me:planted-for-curl", *NO_FRAMEWORK, *BRIEF)
    assert "refused ****" in run.case["candidate"]["fault"]["log"]
    assert PLANTED not in json.dumps(run.result) + run.out + run.err


@pytest.mark.parametrize("has_known_secret", [True, False])
def test_unknown_fields_of_a_result_are_kept_and_masked(has_known_secret):
    path = RELEASED / "secrets.json"
    document = json.loads(content(path) if has_known_secret else succeeded(*as_json(path)))
    secret = document["candidate"]["env"]["HF_TOKEN"] if has_known_secret else "password=planted"
    document["later"] = {"size": 1, "text": [f"a {secret}"], "api_key": "planted"}
    document["cases"][0]["candidate"]["later"] = "kept"
    shown = succeeded(*as_json(save(json.dumps(document), "later.json")))
    later, (case, *_) = (json.loads(shown)[name] for name in ("later", "cases"))
    assert PLANTED not in shown and case["candidate"]["later"] == "kept"
    assert later["size"] == 1 and later["text"][0].startswith("a ") and later["api_key"] == "****"


def as_json(path):
    return "report", path, "--format", "json"


@pytest.mark.parametrize("date", [[], ["--date", "2020-01-01"]])
def test_a_run_that_was_stored_with_a_secret_in_a_name_is_not_stored_again(date, monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    table = "name,time_ms\nget?token=planted-a,1\nget?token=planted-b,2\n"
    with monkeypatch.context() as unmasked:  # The first release stored names as they were.
        unmasked.setattr("speedstats.diffing.comparison.redacted", lambda result: result)
        key = succeeded("history", "add", save(table, "t.csv"), *date).split("as run ")[1][:16]
    assert PLANTED in rows("db")
    assert f"already stored as run {key}" in succeeded("history", "add", "t.csv", *date)
    assert "Added" in succeeded("history", "add", save(table.replace("2", "3"), "t.csv"), *date)


def test_a_workload_gets_our_credentials_only_if_it_is_given_them(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "planted-for-speedstats")
    write(
        """
        import os

        def build():
            assert os.environ.get("GITHUB_TOKEN") == os.environ.get("EXPECTED")
            return lambda: None
        """
    )
    given = [f"--candidate-env={name}=the-workloads-own" for name in ("GITHUB_TOKEN", "EXPECTED")]
    for workload in ("w.py:build", 'cmd:test "$GITHUB_TOKEN" = "$EXPECTED"'):
        case = compare(workload, *NO_FRAMEWORK, *BRIEF, *given).case
        assert (case["baseline"]["status"], case["candidate"]["status"]) == ("ok", "ok")


def test_shards_are_merged_only_if_their_secrets_were_the_same():
    write(TALKATIVE)
    save('[suites.two.matrix]\nworkload = ["w.py:build", "w.py:load"]', "speedstats.toml")
    for name, shard, token in (("first", 1, "a"), ("same", 2, "a"), ("other", 2, "b")):
        secret = f"--candidate-env=HF_TOKEN=planted-{token}"
        compare("--suite=two", f"--shard={shard}/2", *NO_FRAMEWORK, *BRIEF, secret)
        Path("result.json").rename(name)
    assert len(speedstats("merge", "first", "same").result["cases"]) == 2
    refused = speedstats("merge", "first", "other")
    assert refused.status == 2 and "a secret in the candidate's env" in refused.err


def test_a_run_is_resumed_only_with_the_same_secret():
    write(TALKATIVE)

    def measure(token, *more):
        secret = f"--candidate-env=HF_TOKEN=planted-{token}"
        return compare("w.py:build", *NO_FRAMEWORK, *BRIEF, secret, *more)

    first = measure("a").result
    save(json.dumps(first | {"complete": False}), "result.json")
    refused = measure("b", "--resume")
    assert refused.status == 2 and "a secret in the candidate's env" in refused.err
    assert measure("a", "--resume").result["run_id"] == first["run_id"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://me:p@ss@host/x", "https://****@host/x"),
        ("https://host/a?b=1&access_token=abcdefgh12&c", "https://host/a?b=1&access_token=****&c"),
        ("env AWS_SECRET_ACCESS_KEY=abc/def python", "env AWS_SECRET_ACCESS_KEY=**** python"),
        ("serve --hf-token abcdefgh12 --port 80", "serve --hf-token **** --port 80"),
        ("{'Authorization': 'Bearer abc.def'}", "{'Authorization': 'Bearer ****'}"),
        ("It refused ghp_" + "a1" * 18 + ".", "It refused ****."),
        ('HF_TOKEN="a b" run', 'HF_TOKEN="****" run'),
        ("{'HF_TOKEN': 'abc', 'SIZE': 'large'}", "{'HF_TOKEN': '****', 'SIZE': 'large'}"),
        (
            "x --api-key 'abc' --token abc --password=abc",
            "x --api-key '****' --token **** --password=****",
        ),
        ("Command ['x', '--api-key', 'abc'] failed", "Command ['x', '--api-key', '****'] failed"),
        ('{"password": "a b", "api_key": "abc"}', '{"password": "****", "api_key": "****"}'),
        ("test[url?sig=0123456789abcdef]", "test[url?sig=****]"),
        ("MYSQL_PWD=abc PWD=/src X-Api-Key: abc", "MYSQL_PWD=**** PWD=/src X-Api-Key: ****"),
        ("host=db password=abc user=me", "host=db password=**** user=me"),
        ("AccountName=a;AccountKey=AbCdEf0123456789==;X=1", "AccountName=a;AccountKey=****;X=1"),
        ("HF_TOKEN_READ=AbCdEf0123456789 run", "HF_TOKEN_READ=**** run"),
        ("curl -u me:abc http://host:80", "curl -u **** http://host:80"),
        ("curl 'x?a;b' -sSu 'me:a b' -Ume:abc", "curl 'x?a;b' -sSu '****' -U****"),
        ("curl x?token=abc \\\n --user key:", "curl x?token=**** \\\n --user ****"),
        ("['curl', '-u', 'me:abc'] failed", "['curl', '-u', '****'] failed"),
    ],
)
def test_a_secret_is_recognised_by_its_place_or_its_shape(text, masked):
    assert without_secrets(text) == masked == without_secrets(masked)


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@github.com/acme/net",
        "docker run -u 1000:1000 curl; curl x | python -u bench.py:f",
        'curl -u "$USER:$PASS" -u $USER:$PASS --user-agent a:b --url http://host:80',
        "MAX_TOKENS=4096 TOKENIZERS_PARALLELISM=false USE_AUTH=1 CACHE_KEY=linux-py312",
        "bench.py --max-tokens 100000000 --tokenizer bert-base-uncased --eos-token 2",
        "SORT_KEY=name MODEL_KEY=resnet50 items?sort_key=created_at --eos-token endoftext",
        "test[sort_key=resnet50_batch128]",
        "EOS_TOKEN_ID=50256 HF_TOKEN_PATH=/home/runner1/token cacheKey=linux-py312-torch2",
        "sk-learn-random-forest-classifier-large-v2 ms_per_token=0.12345678901234567",
        "hf_GPT2_large, hf_BigBird, tokens/s, time_to_first_token",
    ],
)
def test_ordinary_settings_are_left_alone(text):
    assert without_secrets(text) == text


def test_a_secret_is_masked_as_json_spells_it(monkeypatch):
    monkeypatch.setenv("X_SECRET", secret := 'an-invénted"long-secret')
    assert without_secrets(json.dumps([secret])) == '["****"]'


def test_a_token_is_masked_where_a_log_was_cut_through_it(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "0123456789abcdefghijklmnopqrstuvwxyz")
    assert without_secrets("klmnopqrstuvwxyz was refused") == "**** was refused"
    assert without_secrets("It refused 0123456789abcdef") == "It refused ****"

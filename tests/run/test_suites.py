"""Suites from a configuration, run for real."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.running import (
    BRIEF,
    NO_FRAMEWORK,
    SPEEDSTATS,
    compare,
    wait_for,
    write,
    write_on_fake_clock,
)

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.mark.parametrize(("forgive", "status"), [(0, 1), (1, 0)])
def test_known_failures_mutes_and_forgiveness(forgive, status):
    write_on_fake_clock("""
        import os
        def f(case):
            is_candidate = os.environ.get("C")
            assert not (is_candidate and case.kind == "broken"), "at 0x7f00 in /a/b.py"
            return lambda: time.sleep(0.1 if is_candidate else 0.02)
    """)
    write(
        f"""
        [suites.s]
        forgive = {forgive}
        matrix.workload = "w.py:f"
        matrix.batch_size = 1
        matrix.params.kind = ["broken", "muted", "slow"]
        [[known_failures]]
        where.params.kind = "broken"
        signature = "AssertionError: at N in <path>"
        reason = "Not ported yet"
        [[mutes]]
        where.params.kind = "muted"
        reason = "Accepted for now"
        until = 2999-01-01
        """,
        "speedstats.toml",
    )
    run = compare(
        "--suite=s", *NO_FRAMEWORK, "--candidate-env=C=1", "--check", "--meta=plugin=1a2b", *BRIEF
    )
    assert (run.status, run.by("kind")["broken"]["failure"]) == (status, "known")
    assert run.result["meta"] == {"plugin": "1a2b"}
    for words in ("Known: Not ported yet", "Muted until 2999-01-01: Accepted", "plugin: 1a2b"):
        assert words in run.out
    assert ("forgives 1 missed gate" in run.out) == bool(forgive) and "Passed" not in run.out


def test_a_killed_run_is_resumed_unless_something_has_changed():
    write_on_fake_clock("""
        import os, select
        def f(case):
            if os.path.exists("hang") and '"samples"' in open("out.json").read():
                open("hung", "w").close()
                select.select([], [], [])
            return lambda: time.sleep(0.02)
    """)
    options = ["w.py:f", *NO_FRAMEWORK, "--batch-size=1,2", "--trials=3", "--steps=2", "--resume"]
    command, saved = [*SPEEDSTATS, "compare", *options, "--out=out.json"], Path("out.json")
    Path("hang").touch()
    with subprocess.Popen(command) as first:
        wait_for(Path("hung").exists)
        first.kill()
    Path("hang").unlink()
    before = saved.read_text()
    refused = subprocess.run([*command, "--candidate-env=A=1"], capture_output=True, text=True)
    assert (refused.returncode, saved.read_text()) == (2, before)
    assert "has changed: the candidate's env." in refused.stderr
    refused = subprocess.run([*command, "--warmup=5"], capture_output=True, text=True)
    assert "has changed: the setting warmup." in refused.stderr
    subprocess.run(command, check=True)
    old, new = json.loads(before), json.loads(saved.read_text())
    assert (old["complete"], new["complete"], new["run_id"]) == (False, True, old["run_id"])
    kept, whole = ([case["candidate"]["trials"] for case in r["cases"]] for r in (old, new))
    assert sorted(map(len, kept)) == [0, 1] and [*map(len, whole)] == [3, 3]
    assert [trials[: len(own)] for own, trials in zip(kept, whole, strict=True)] == kept


def test_a_gate_that_applies_to_nothing_is_named():
    write_on_fake_clock("def f(): return lambda: time.sleep(0.02)")
    write(
        """
        [tool]
        speedstats = { suite = "s", suites.s = { matrix.workload = "./w.py:f", gates = [
            { where.workload = "./w.py:f", max_time = "1ms" },
            { where.batch_size = 4, max_time = "1s" },
        ] } }
        """,
        "pyproject.toml",
    )
    run = compare(*NO_FRAMEWORK, *BRIEF)
    assert run.status == 1 and "gates[1]" in run.out and "gates[0]" not in run.out
    run = compare("w.py:f", *NO_FRAMEWORK, "--dtype=bfloat16", *BRIEF)
    assert "the gates of the suite s do not apply" in run.out and "dtype and mode" in run.out


def test_resuming_goes_by_todays_excuses_and_refuses_an_edited_import():
    write("import model\ndef f(): return lambda: 1 / 0")
    write("", "model.py")
    write("known_failures = [{ where = {}, reason = 'Soon' }]", "speedstats.toml")
    command = [*SPEEDSTATS, "run", "w.py:f", "--target", sys.executable, "--resume", "--out=o.json"]
    for expected in ("known", "new"):
        subprocess.run(command)
        assert json.loads(Path("o.json").read_text())["cases"][0]["failure"] == expected
        write("", "speedstats.toml")
    os.utime("model.py", (time.time() + 5,) * 2)
    assert (
        "model.py. Repeat its command"
        in subprocess.run(command, capture_output=True).stderr.decode()
    )


def test_a_run_whose_workload_did_not_import_is_not_resumed_once_that_is_fixed():
    write("import absent_package\ndef f(): return lambda: None")
    options = ["w.py:f", *NO_FRAMEWORK, *BRIEF, "--resume"]
    assert compare(*options).case["failure"] == "both"
    write("def f(): return lambda: None")
    assert "has changed: the source of w.py:f" in compare(*options).err


def test_a_workload_may_change_its_case():
    write("def f(case):\n    case.clear()\n    return lambda: 1 / 0")
    run = compare("w.py:f", "--batch-size", "1", *NO_FRAMEWORK, *BRIEF)
    assert "ZeroDivisionError" in run.case["candidate"]["fault"]["message"]

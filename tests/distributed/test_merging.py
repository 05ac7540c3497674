from pathlib import Path

import pytest

from speedstats.method.cases import judge_case
from speedstats.method.conditions import Conditions
from speedstats.results import store
from tests.running import BRIEF, NO_FRAMEWORK, write_on_fake_clock
from tests.stored import command

pytestmark = pytest.mark.usefixtures("in_tmp")
WORKLOAD = """
    import os
    def f(case):
        return lambda: time.sleep(0.2 if case.batch_size == 2 and os.getenv("C") else 0.02)
"""


def shard(which, name, *options):
    sides = [*NO_FRAMEWORK, "--candidate-env", "C=1", "--batch-size", "1,2,3", "--check", *BRIEF]
    return command("compare", "w.py:f", *sides, "--shard", which, "--out", name, *options)


def test_shards_merge_into_the_whole_suite_and_a_missing_one_is_named():
    write_on_fake_clock(WORKLOAD)
    assert [shard(f"{n}/2", f"{n}.json").status for n in (1, 2)] == [0, 1]
    assert command("merge", "2.json", "1.json", "--out", "all.json").status == 1
    merged = store.load(Path("all.json"))
    assert [case.params["batch_size"] for case in merged.cases] == [1, 2, 3] and merged.complete
    assert all(judge_case(case, Conditions.of(merged)) == case for case in merged.cases)
    assert store.load(Path("2.json")).plan.size == 3 and "shard" not in str(merged.warnings)
    lone = command("merge", "1.json")
    assert lone.status == 3 and "these are missing: 2." in lone.out
    assert "is not a shard" in command("merge", "1.json", "all.json").err


def test_shards_that_do_not_belong_together_are_refused():
    write_on_fake_clock(WORKLOAD)
    shard("1/2", "1.json")

    def refusal(which, *options):
        shard(which, "2.json", *options)
        run = command("merge", "1.json", "2.json")
        assert run.status == 2
        return run.err

    assert "both shard 1" in refusal("1/2")
    assert "number of shards" in refusal("2/3")
    assert "their cases" in refusal("2/2", "--batch-size", "1,2,4")
    assert "candidate's env" in refusal("2/2", "--candidate-env", "D=1")
    assert "gates" in refusal("2/2", "--min-speed", "0.01")
    assert "memory_limit" in refusal("2/2", "--memory-limit", "9GiB")
    assert "warmup" in refusal("2/2", "--warmup", "3")
    assert "timing" in refusal("2/2", "--timing", "turns")
    write_on_fake_clock(WORKLOAD.replace("0.02", "0.03"))
    assert "source" in refusal("2/2")
    assert "more shards (4) than cases (3)" in shard("4/4", "x").err
    assert "Count from 1" in shard("0/2", "x").err

"""Spreading a suite over a real Ray cluster."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from speedstats.method.cases import judge_case
from speedstats.method.conditions import Conditions
from speedstats.results import store
from tests.repositories import commit
from tests.running import BRIEF, FAKE_CLOCK, SPEEDSTATS, write
from tests.stored import command

ALONE = ["unshare", "--map-root-user", "--net"]
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
BENCH = """
import os, select, model
def f(case):
    with open(model.LOG, "a") as log:
        print(case.batch_size, os.environ["NODE"], os.getcwd(), file=log)
    if case.batch_size == 3 and not os.path.exists(model.HANG):
        open(model.HANG, "w").write(os.environ["NODE"])
        select.select([], [], [])
    return lambda: time.sleep(model.SECONDS)
"""


@contextlib.contextmanager
def cluster(*cpus):
    if subprocess.call(["sh", "-c", " ".join([*ALONE, "true"])]):
        pytest.skip("there are no network namespaces here")
    arguments = [*ALONE, sys.executable, Path(__file__).with_name("two_nodes.py"), *cpus]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, env=os.environ | QUIET, **pipes) as process:

        def run(*words, hang=""):
            print(json.dumps([[*SPEEDSTATS, *words], hang]), file=process.stdin, flush=True)
            line = next(each for each in process.stdout if each.startswith("outcome "))
            return json.loads(line.removeprefix("outcome "))

        yield run


@pytest.mark.alone
@pytest.mark.parametrize("cpus", [("1", "1"), ("1", "2")], ids=["alike", "unlike"])
def test_a_suite_is_spread_and_a_lost_nodes_cases_run_again(own_cache, cpus):
    log, hang, out = (own_cache.parent / name for name in ("log", "hang", "out.json"))
    model = f"LOG, HANG = {str(log)!r}, {str(hang)!r}\nSECONDS = "
    commit({"bench.py": FAKE_CLOCK + BENCH, "model.py": model + "0.02"})
    write(model + "0.2", "model.py")
    options = ["bench.py:f", "--baseline=git:main", "--candidate=.", *BRIEF, "--check"]
    with cluster(*cpus) as run:
        assert run("compare", *options, "--device=cuda")[0] == 2
        status, text = run(
            "compare", *options, "--batch-size=1,2,3,4", f"--out={out}", hang=str(hang)
        )
    result = store.load(out)
    assert status == 1 and result.complete and "4 slower" in text, text
    assert [case.params["batch_size"] for case in result.cases] == [1, 2, 3, 4]
    assert result.plan.size == 4 and all(
        judge_case(c, Conditions.of(result)) == c for c in result.cases
    )
    assert all(
        "(node " in case.machine and case.machine in result.machines for case in result.cases
    )
    built = [line.split(" ", 2) for line in log.read_text().splitlines()]
    assert {node for size, node, _ in built if size == "3"} == {"a", "b"}
    assert os.getcwd() not in {folder for *_, folder in built}


def test_options_for_one_machine_are_refused(in_tmp):
    run = command("compare", "resnet18", "--ray", "auto", "--shard", "1/2")
    assert run.status == 2 and "--shard is for one machine" in run.err


def test_without_the_flag_ray_is_not_imported():
    code = "import sys, speedstats; speedstats.compare; sys.exit('ray' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0

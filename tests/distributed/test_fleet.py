"""Spreading a suite over a real Ray cluster."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from speedstats.method.cases import judge_case
from speedstats.method.conditions import Conditions
from speedstats.results import store
from tests.repositories import commit
from tests.running import BRIEF, FAKE_CLOCK, ROOT, SPEEDSTATS, write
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


def require(unshare):
    if subprocess.call(["sh", "-c", " ".join([*unshare, "true"])]):
        pytest.skip("there are no namespaces here")


@contextlib.contextmanager
def cluster(*cpus):
    require(ALONE)
    arguments = [*ALONE, sys.executable, Path(__file__).with_name("two_nodes.py"), *cpus]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, env=os.environ | QUIET, **pipes) as process:

        def run(*words, hang="", is_client=False, prefix=()):
            request = [[*prefix, *SPEEDSTATS, *words], hang, is_client]
            print(json.dumps(request), file=process.stdin, flush=True)
            line = next(each for each in process.stdout if each.startswith("outcome "))
            return json.loads(line.removeprefix("outcome "))

        yield run


@pytest.mark.alone
@pytest.mark.parametrize(
    ("cpus", "is_client"),
    [(("1", "1"), False), (("1", "2"), False), (("1", "2"), True)],
    ids=["alike", "unlike", "client"],
)
def test_a_suite_is_spread_and_a_lost_nodes_cases_run_again(own_cache, cpus, is_client):
    if is_client:
        pytest.importorskip("grpc", reason="ray[client] is not installed")
    log, hang, out = (own_cache.parent / name for name in ("log", "hang", "out.json"))
    model = f"LOG, HANG = {str(log)!r}, {str(hang)!r}\nSECONDS = "
    commit({"bench.py": FAKE_CLOCK + BENCH, "model.py": model + "0.02"})
    write(model + "0.2", "model.py")
    options = ["bench.py:f", "--baseline=git:main", "--candidate=.", *BRIEF, "--check"]
    with cluster(*cpus) as run:
        assert run("compare", *options, "--device=cuda", is_client=is_client)[0] == 2
        options += ["--batch-size=1,2,3,4", f"--out={out}"]
        status, text = run("compare", *options, hang=str(hang), is_client=is_client)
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


@pytest.mark.alone
def test_a_node_with_another_commit_of_the_same_version_is_refused(own_cache):
    other = shutil.copytree(ROOT / "speedstats", own_cache.parent / "other" / "speedstats")
    with (other / "version.py").open("a") as file:
        print("# This is another commit.", file=file)
    write("def f():\n    return lambda: None")
    with cluster("1", "1") as run:
        status, text = run(
            "compare", "w.py:f", *BRIEF, prefix=["env", f"PYTHONPATH={other.parent}"]
        )
    assert status == 2 and "Install the same release or commit on both" in text, text


def test_a_machine_that_is_no_node_is_told_how_to_join(in_tmp):
    require(laptop := [*ALONE, "--pid", "--fork", "--mount-proc"])
    arguments = [*laptop, *SPEEDSTATS, "compare", "resnet18", "--ray", "127.0.0.1:6379"]
    run = subprocess.run(arguments, env=os.environ | QUIET, capture_output=True, text=True)
    assert run.returncode == 2 and "Give --ray ray://127.0.0.1:10001" in run.stderr


def test_a_client_address_names_the_package_that_it_needs(in_tmp):
    require(ALONE)
    code = "import runpy, sys; sys.modules['grpc'] = None\n"
    code += "runpy.run_module('speedstats', run_name='__main__')"
    arguments = [*ALONE, sys.executable, "-c", code, "compare", "resnet18", "--ray", "auto"]
    env = os.environ | QUIET | {"RAY_ADDRESS": "ray://127.0.0.1:10001"}
    run = subprocess.run(arguments, env=env, capture_output=True, text=True)
    assert run.returncode == 2 and "Install ray[client]" in run.stderr


def test_options_for_one_machine_are_refused(in_tmp):
    run = command("compare", "resnet18", "--ray", "auto", "--shard", "1/2")
    assert run.status == 2 and "--shard is for one machine" in run.err


def test_without_the_flag_ray_is_not_imported():
    code = "import sys, speedstats; speedstats.compare; sys.exit('ray' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0

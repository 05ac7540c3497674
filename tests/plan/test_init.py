"""What `init` finds in a repository."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.plan.config_file import load_config
from tests.repositories import commit

pytestmark = pytest.mark.usefixtures("repository")
BENCHMARK = "def test_add(benchmark): benchmark(int)"


def init(*workloads):
    done = CliRunner().invoke(main, ["init", *workloads])
    assert done.exit_code == 0, done.output
    return done.output, load_config(Path("speedstats.toml")).suites["main"].matrix["workload"]


def test_it_proposes_the_pytest_benchmark_tests():
    files = ["benchmarks/ops/test_a.py", "benchmarks/b_test.py", "my perf/bench_c.py"]
    others = {"tests/test_d.py": "def test_benchmark(tmp_path): ...", "broken.py": "benchmark("}
    commit(dict.fromkeys(files, BENCHMARK) | others)
    out, workloads = init()
    assert workloads == ("pytest:benchmarks", "pytest:'my perf/bench_c.py'")
    assert "pytest:benchmarks" in out and "resnet18" not in out


def test_without_tests_it_warns_of_the_stand_in_and_lists_the_scripts():
    commit({"tools/bench.py": "print(1)", "bench_lib.py": "def f(): ...", "train.py": "print(1)"})
    out, workloads = init()
    assert workloads == ("resnet18",) and "none of your code" in out
    assert '"cmd:python tools/bench.py"' in out and "bench_lib" not in out and "train" not in out


def test_a_command_that_is_given_is_kept_as_typed():
    commit({"test_a.py": BENCHMARK})
    command = 'cmd:python b.py --name "a b" --out {out}.json'
    assert init(command)[1] == (command,)

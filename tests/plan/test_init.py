"""What `init` finds in a repository."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.plan.config_file import load_config
from tests.repositories import commit
from tests.running import ROOT

pytestmark = pytest.mark.usefixtures("repository")
BENCHMARK = "def test_add(benchmark): benchmark(int)"
WORKFLOW = Path(".github/workflows/speed.yml")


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


def installed_from(monkeypatch, folder, origin):
    (record := folder / "speedstats-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: speedstats\nVersion: 1\n")
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(folder)


def test_github_writes_the_example_workflow_and_overwrites_nothing(in_tmp, monkeypatch):
    installed_from(monkeypatch, in_tmp, {"url": "file:///speedstats", "dir_info": {}})
    commit({"test_a.py": BENCHMARK})
    assert "replace OWNER" in init("--github")[0]
    assert WORKFLOW.read_bytes() == (ROOT / "examples/speed.yml").read_bytes()
    WORKFLOW.write_text("mine")
    Path("speedstats.toml").unlink()
    done = CliRunner().invoke(main, ["init", "--github"])
    assert done.exit_code == 2 and "speed.yml exists already" in done.output
    assert WORKFLOW.read_text() == "mine" and not Path("speedstats.toml").exists()


def test_github_keeps_a_configuration_and_names_the_installed_commit(in_tmp, monkeypatch):
    origin = {"url": "ssh://git@github.com/acme/stats.git", "vcs_info": {"commit_id": "a" * 40}}
    installed_from(monkeypatch, in_tmp, origin)
    commit({"test_a.py": BENCHMARK})
    init("cmd:true")
    done = CliRunner().invoke(main, ["init", "--github", "cmd:false"])
    assert done.exit_code == 2 and not WORKFLOW.exists()
    out, workloads = init("--github")
    assert workloads == ("cmd:true",) and "OWNER" not in out + WORKFLOW.read_text()
    assert WORKFLOW.read_text().count(f"uses: acme/stats@{'a' * 40}\n") == 2

import json
import re
from pathlib import Path

import pytest
import tomli

from speedstats.core.errors import InputError
from speedstats.plan import config_schema
from speedstats.plan.config_file import load_config
from speedstats.plan.options import SideOptions
from tests.running import ROOT, speedstats, write

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("baselin = 'torch'", "baselin: unknown key. Did you mean baseline?"),
        (
            "suites.a.matrix.batchsize = 1",
            "suites.a.matrix.batchsize: unknown key. Did you mean batch_size?",
        ),
        (
            "suites.a.matrix.dtype = ['float32', 'bf16']",
            "suites.a.matrix.dtype[1]: 'bf16' is unknown",
        ),
        ("suites.a.matrix.batch_size = []", "suites.a.matrix.batch_size: []"),
        ("suites.a.matrix.params.mode = 1", "suites.a.matrix.params.mode: that is an axis already"),
        (
            "suites.a.gates = [{ max_time = '5' }]",
            "suites.a.gates[0].max_time: '5' is not a duration",
        ),
        ("suites.a.gates = [{ min_speed = nan }]", "suites.a.gates[0].min_speed"),
        ("mutes = [{ where = {}, reason = 'x' }]", "'until' is a required"),
        ("mutes = [{ where = {}, reason = 'x', until = '2027-02-30' }]", "mutes[0].until"),
        ("build.packages = ['--index-url x']", "not a requirement"),
        ("baseline = torch", "line 1"),
        ("suites.a.is_built_in = true", "suites.a.is_built_in: unknown key"),
        ("pull_requests.comparisons = [{}]", "'name' is a required"),
        ("threads = 0", "threads: 0 is less than the minimum of 1. Threads for each rank."),
    ],
)
def test_a_fault_is_named_with_its_place(text, words):
    write(text, "speedstats.toml")
    with pytest.raises(InputError, match=re.escape(words)):
        load_config(None)


def test_values_are_parsed_and_axes_keep_their_order():
    write(
        """
        signal.commits_url = "https://example.com/repo/"
        targets.old = { spec = "torch==2.1", packages = ["timm >= 1"] }
        [suites.a]
        budget = "2m"
        gates = [{ max_memory = "1KiB", max_time = "1.5s" }]
        matrix = { params.rate = 2.0, world_size = [2.0, 2, 1], workload = "./m.py:Net" }
        """,
        "speedstats.toml",
    )
    config = load_config(None)
    suite = config.suites["a"]
    assert (suite.name, suite.budget_s) == ("a", 120)
    assert suite.gates[0].limits == {"max_time": 1500, "max_memory": 1024}
    assert repr(suite.matrix) == "{'world_size': (2, 1), 'workload': ('m.py:Net',), 'rate': (2.0,)}"
    assert config.targets == {"old": SideOptions(target="torch==2.1", packages=("timm>=1",))}
    assert config.signal.commits_url == "https://example.com/repo"


def test_pyproject_is_found_from_a_folder_below_it(in_tmp, monkeypatch):
    write("[tool.speedstats]\nbaseline = 'old'", "pyproject.toml")
    (in_tmp / "old").mkdir()
    (in_tmp / "below").mkdir()
    monkeypatch.chdir("below")
    assert load_config(None).baseline == str(in_tmp / "old")
    (in_tmp / "below" / ".git").mkdir()
    assert load_config(None).path is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    Path("speedstats.toml").write_bytes("# é\r\nsuite = 'quick'\r\n".encode(encoding))
    assert load_config(None).suite == "quick"


def test_the_built_in_suites_and_the_manuals_examples_fit_the_schema():
    assert not config_schema.faults(tomli.loads((ROOT / "models/suites.toml").read_text()))
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    examples = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    assert examples
    for example in examples:
        write(example, "speedstats.toml")
        load_config(None)


def test_a_dry_run_installs_nothing(in_tmp, monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(in_tmp / "cache"))
    run = speedstats(
        "compare", "--suite=optim", "--filter=variant=nesterov", "--dry-run", "--format=json"
    )
    assert [case["id"] for case in json.loads(run.out)["cases"]] == [
        "resnet18 device=cpu optimizer=SGD variant=nesterov",
        "resnet18 device=cpu execution=compile optimizer=SGD variant=nesterov",
    ]
    assert run.result is None and not list(in_tmp.glob("cache/envs/*"))

"""The manual's commands and Python examples. Its configurations are in plan/test_config.py.

Commands that would install a framework get --dry-run, and those that have none, or never end, only
have their arguments read. The rest run as they are.
"""

import os
import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest

from speedstats.cli.main import main
from speedstats.results import store
from speedstats.results.records import PlanSummary
from tests.forges.github import REPO
from tests.history.nights import add_nights, eventful, night
from tests.repositories import commit, git
from tests.running import FAKE_CLOCK, ROOT
from tests.stored import command, optim, save, torchbench

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINKED_PAGES = [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
ONLY_READ = ("serve", "bisect", "calibrate")
DRY = ("compare", "run", "nightly")
MODEL = FAKE_CLOCK + "def build(): return lambda: time.sleep(0.02)\nNet = tagger = build\n"


def blocks(page, *languages):
    return re.findall(rf"(?s)```(?:{'|'.join(languages)})\n(.*?)```", page.read_text("utf-8"))


def commands(page):
    text = "".join(blocks(page, "sh", "console")).replace("\\\n", " ").replace("OWNER/NAME", REPO)
    lines = re.findall(r"(?m)(?:^|&& |=… |\$ (?:\.venv/bin/)?)speedstats ([^#|&\n]+)", text)
    return [shlex.split(line) for line in lines]


@pytest.fixture
def project(github, in_tmp, monkeypatch):
    for name, value in {"SPEEDSTATS_DB": "db", "SPEEDSTATS_CACHE": "../cache", "HOME": "."}.items():
        monkeypatch.setenv(name, str(in_tmp / "project" / value))
    (in_tmp / "project/envs/dev/bin").mkdir(parents=True)
    monkeypatch.chdir("project")
    os.symlink(sys.executable, "envs/dev/bin/python")
    git("init", "-qb", "main")
    commit({"model.py": MODEL, "tagger.py": MODEL, ".gitignore": "*\n!*.py\n!.gitignore"})
    github.push("a" * 40, number=12)
    save("def reference(): ...\ndef port(): ...", "layer.py")
    save("a model", "model.onnx")
    for name in ("result", "against-main", "against-pytorch"):
        store.save(night(39, 39, eventful), Path(f"{name}.json"))
    for shard, model in enumerate(("resnet18", "resnet50"), 1):
        plan = PlanSummary(hash="h", size=4, shard=shard, shards=2)
        store.save(night(0, 0, models=[model], plan=plan), Path(f"shard-{shard}.json"))
    save(torchbench(optim(1)), "last-night.json")
    save(torchbench(optim(1, lambda name: 2 if "SGD" in name else 1)), "tonight.json")
    for name in ("cuda", "xpu", "times"):
        save(f"model,device,time_ms\nnet,{name},1\n", f"{name}.csv")
    Path("old-results").mkdir()
    save(torchbench(optim(1)), "old-results/metrics-20200101000000.json")
    for wheel in re.findall(r"\S+\.whl", PAGES[0].read_text("utf-8")):
        Path(wheel).parent.mkdir()
        zipfile.ZipFile(wheel, "w").close()
    save("model\terror\nnet\tOOM\n", "failures.tsv")


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_its_commands_work(page, project):
    keys = add_nights("db", range(38), eventful, last=39) if page.name == "history.md" else [""]
    if page.name == "nightly.md":
        save(blocks(page, "toml")[0], "speedstats.toml")
    for words in commands(page):
        if words[0] in ONLY_READ or words[:2] == ["env", "remove"]:
            main.commands[words[0]].make_context(words[0], words[1:])
            continue
        words = [keys[0] if word == "0123456789abcdef" else word for word in words]
        run = command(*words, *["--dry-run"] * (words[0] in DRY))
        assert run.status != 2, f"{words}: {run.err}"


def test_its_python_examples_run(project, capsys):
    for example in blocks(ROOT / "docs/python.md", "python"):
        exec(example, {})
    assert capsys.readouterr().out.endswith("SGD, cuda, (pt2) foreach 0.5 False\npass\n")


@pytest.mark.parametrize("page", LINKED_PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for name, _, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", page.read_text("utf-8")
    ):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles], name


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []

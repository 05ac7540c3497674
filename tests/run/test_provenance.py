"""Each side runs its own revision's code, on the dependencies that the other has."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.repositories import BENCH, commit, git, times
from tests.running import BRIEF, FAKE_CLOCK, compare, write

pytestmark = pytest.mark.usefixtures("own_cache")
LAST_COMMIT = ["--baseline=git:HEAD~1", "--candidate=git:HEAD", *BRIEF]


def publish(folder, version, seconds):
    with zipfile.ZipFile(folder / f"model-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("model.py", f"SECONDS = {seconds}")
        info = f"model-{version}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: model\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


def test_a_dependencys_release_is_not_the_changes_fault(repository, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(repository))
    publish(repository, 1, 0.02)
    commit({"bench.py": BENCH, "requirements.txt": "model"})
    assert times(compare("bench.py:f", "--baseline=git:HEAD", *BRIEF)) == [20, 20]
    publish(repository, 2, 0.08)
    commit({"README": "words"})
    run = compare("bench.py:f", *LAST_COMMIT)
    assert times(run) == [80, 80] and "different versions" not in run.out
    commit({"requirements.txt": "model<2"})
    run = compare("bench.py:f", *LAST_COMMIT)
    assert times(run) == [80, 20] and "different versions of model (2 and 1)" in run.out


def test_a_workload_in_a_submodule_is_each_revisions_own(repository, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    source = FAKE_CLOCK + "def f(): return lambda: time.sleep(%s)"
    git("init", "-q", "../inner")
    with monkeypatch.context() as inner:
        inner.chdir("../inner")
        commits = [commit({"m.py": source % seconds}) for seconds in (0.02, 0.08)]
    git("submodule", "add", "-q", str(repository / "inner"), "models")
    for each in commits:
        git("-C", "models", "checkout", "-q", each)
        git("commit", "-qam", "bump")
    assert times(compare("models/m.py:f", *LAST_COMMIT)) == [20, 80]


def test_an_untracked_workload_reads_each_sides_data():
    commit({"seconds.txt": "0.02"})
    commit({"seconds.txt": "0.08"})
    write(
        FAKE_CLOCK + "import inspect, pathlib\nclass C: pass\nassert inspect.getsource(C)\n"
        "seconds = float(pathlib.Path(__file__).with_name('seconds.txt').read_text())\n"
        "def f(): return lambda: time.sleep(seconds)"
    )
    assert times(compare("w.py:f", *LAST_COMMIT)) == [20, 80]


def test_the_work_tree_keeps_changes_in_the_traces_folder_and_links(repository):
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.02", "data/a": ""})
    write("SECONDS = 0.08", "model.py")
    os.rename("data", repository / "data")
    os.symlink(repository / "data", "data")
    run = compare("bench.py:f", "--baseline=git:HEAD", "--candidate=.", "--traces=.", *BRIEF)
    assert times(run) == [20, 80] and (repository / "data" / "a").exists()


def test_an_installed_copy_that_stands_in_for_the_repositorys_is_named(repository):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repository / "base"], check=True)
    write("SECONDS = 0.08", next(repository.glob("base/lib/*/site-packages")) / "model.py")
    commit({"bench.py": BENCH, "python/model.py": "SECONDS = 0.02"})
    write(f"build.base = '{repository / 'base'}'", "speedstats.toml")
    run = compare("bench.py:f", "--baseline=git:HEAD", *BRIEF)
    assert "a change to the repository's python/model.py is not seen" in run.out


def test_a_workload_that_runs_none_of_the_repository_is_named():
    commit({"model.py": "SECONDS = 0.02"})
    write(FAKE_CLOCK + "def f(): return lambda: time.sleep(0.02)", "../other.py")
    assert "ran any code of the repository" in compare("../other.py:f", "--baseline=.", *BRIEF).out
    Path("../other.py").write_text(BENCH)
    assert "ran any code" not in compare("../other.py:f", "--baseline=.", *BRIEF).out


def test_a_time_limit_holds_for_a_case_that_the_baseline_lacks():
    commit({"bench.py": BENCH, "model.py": "SECONDS = 0.02"})
    commit({"bench.py": BENCH + "def g(): return lambda: time.sleep(0.5)"})
    sides = ["--baseline=git:HEAD~1", "--candidate=git:HEAD", "--steps=2"]
    run = compare("bench.py:f", "bench.py:g", *sides, "--max-time=100ms")
    assert run.status == 1 and "added, and over the 100 ms limit" in run.out
    run = compare("bench.py:f", "bench.py:g", *sides, "--max-time=5s", "--strict")
    assert run.status == 0 and "only one side has 1 case" in run.out

"""The real PyTorch and OneFlow, from the user's cache."""

import os
import sys
import venv
from pathlib import Path

import pytest

from speedstats.core.errors import InputError
from speedstats.doctor.import_check import check_import
from speedstats.frameworks import oneflow
from speedstats.targets.interpreter import inspect_interpreter
from tests.targets.support import build_wheel, isolate, output_of, prepare

pytestmark = pytest.mark.frameworks
needs_oneflow = pytest.mark.skipif(not oneflow.has_wheel(), reason="OneFlow has no wheel here")


def build_of(*frameworks: str) -> Path:
    """A folder that holds the real packages, as a source tree does."""
    folder = Path("build").absolute()
    folder.mkdir()
    for name in frameworks:
        (folder / name).symlink_to(inspect_interpreter(prepare(name).python).frameworks[name])
    return folder


@pytest.fixture
def none_beside():
    if inspect_interpreter(Path(sys.executable)).frameworks:
        pytest.skip("a framework is installed beside speedstats")


def test_torch_imports_with_numpy():
    program = "import torch; print(torch.ones(2).numpy().sum())"
    assert output_of(prepare("torch"), program) == "2.0"


@needs_oneflow
def test_oneflow_imports_as_the_users_own_interpreter():
    target = prepare(prepare("oneflow").python)
    assert (target.framework, target.root) == ("oneflow", None)
    assert check_import(target)[0] >= "0.9"


@pytest.mark.usefixtures("none_beside")
def test_python3_on_path_is_used_as_it_is(monkeypatch):
    python = prepare("torch").python.with_name("python3")
    folders = [Path(sys.executable).parent, python.parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    target = prepare("torch", install=False)
    assert (target.origin, target.root) == (f"python3 on PATH ({python})", None)


@pytest.mark.usefixtures("none_beside")
def test_no_install_forbids_even_the_cached_framework(monkeypatch):
    prepare("torch")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    with pytest.raises(InputError, match="--no-install forbids any other"):
        prepare("torch", install=False)


def test_pythonpath_counts_and_the_current_directory_does_not(monkeypatch):
    build = build_of("torch")
    venv.create("env", symlinks=True)
    monkeypatch.chdir(build)
    monkeypatch.setenv("PYTHONPATH", os.pathsep)
    assert prepare("../env").framework is None
    target = prepare("../env", env={"PYTHONPATH": str(build)})
    assert target.framework == "torch"
    assert target.origin.startswith(f"PYTHONPATH ({build})")


def test_pythonpath_may_not_hide_an_installed_target(tmp_path, monkeypatch):
    build = build_of("torch")
    isolate(tmp_path, monkeypatch)
    monkeypatch.setenv("PYTHONPATH", str(build))
    with pytest.raises(InputError, match="would be measured in place of"):
        prepare(build_wheel(tmp_path))


@needs_oneflow
def test_both_frameworks_need_a_statement():
    env = {"PYTHONPATH": str(build_of("torch", "oneflow"))}
    python = sys.executable
    with pytest.raises(InputError, match="has both"):
        prepare(python, env=env)
    assert prepare(python, env=env, framework="oneflow").framework == "oneflow"
    assert prepare("torch", env=env, install=False).framework == "torch"

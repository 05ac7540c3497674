import os
import sysconfig
import venv
from pathlib import Path

from speedstats.core.paths import PACKAGE, cache_dir
from speedstats.targets.target import Target
from speedstats.targets.variables import process_environment
from tests.targets.support import output_of, prepare


def environment_of(**fields):
    python = Path("/target/bin/python")
    return process_environment(Target(spec="", python=python, framework=None, origin="", **fields))


def test_harness_packages_stay_out_and_others_stay_in(tmp_path, monkeypatch):
    venv.create("env", symlinks=True)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/mine.py").touch()
    entries = [sysconfig.get_path("purelib"), str(PACKAGE.parent), "", "mine"]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(entries))
    program = (
        "from importlib.util import find_spec\n"
        "print(*filter(find_spec, ['speedstats', 'click', 'mine']))"
    )
    assert output_of(prepare("env"), program) == "mine"


def test_launcher_and_harness_variables_are_dropped(monkeypatch):
    dropped = {"RANK", "WORLD_SIZE", "LOCAL_RANK", "MASTER_PORT", "VIRTUAL_ENV", "PYTHONHOME"}
    for name in (*dropped, "PYTHONDONTWRITEBYTECODE", "OTHER"):
        monkeypatch.setenv(name, "1")
    environment = environment_of()
    assert environment.keys().isdisjoint({*dropped, "PYTHONDONTWRITEBYTECODE"})
    assert environment["OTHER"] == "1"
    assert environment["PATH"].startswith("/target/bin:")
    assert Path(environment["PYTHONPYCACHEPREFIX"]).parent == cache_dir()


def test_users_variables_win():
    env = {"PATH": "/only", "RANK": "3", "PYTHONPATH": ".", "PYTHONPYCACHEPREFIX": "/mine"}
    assert environment_of(env=env).items() >= env.items()


def test_library_paths_lead_only_in_an_installed_environment(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/system:")

    def order(**fields):
        return environment_of(library_paths=(Path("/needed"),), **fields)["LD_LIBRARY_PATH"]

    assert order(root=Path("/target")) == "/needed:/system"
    assert order() == "/system:/needed"
    assert order(root=Path("/target"), env={"LD_LIBRARY_PATH": "/mine"}) == "/mine:/needed"

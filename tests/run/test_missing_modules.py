"""A module that a side lacks is named early, with the setting that adds it."""

import pytest

from speedstats.measure import faults
from tests.repositories import BENCH, commit, times
from tests.running import BRIEF, NO_FRAMEWORK, compare, write
from tests.targets.support import build_wheel

SIDES = ["--baseline=git:HEAD", *BRIEF]
WARNING = "which is not installed"
# This backend needs nothing from an index. It fails when its build starts.
BACKEND = """
    def build_wheel(*arguments, **options):
        import absent_tool
"""
PROJECT = """
    [project]
    name = "model"
    version = "1"
    dependencies = ["outer"]
    [build-system]
    requires = []
    build-backend = "backend"
    backend-path = ["."]
"""


@pytest.fixture(autouse=True)
def wheels(repository, own_cache, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(repository))
    build_wheel(repository)
    build_wheel(repository, name="outer", requires="tiny")


@pytest.mark.parametrize("workload", ["bench.py:f", "bench:f", "cmd:python bench.py"])
def test_it_is_named_before_the_build_and_after_it(workload):
    package = {"model/__init__.py": "from .parts import *", "model/parts.py": "import tiny.nn"}
    commit({"bench.py": BENCH, "speedstats.toml": "build.command = 'true'", **package})
    run = compare(workload, *SIDES)
    assert f"parts.py imports tiny, {WARNING}" in run.err
    message = run.case["candidate"]["fault"]["message"]
    assert "No module named 'tiny'. If it is a package, add it to packages" in message


def test_the_setting_that_is_named_adds_it():
    commit({"bench.py": BENCH, "model.py": "import tiny\nSECONDS = 0.02"})
    write("[build]\ncommand = 'true'\npackages = ['tiny']", "speedstats.toml")
    run = compare("bench.py:f", *SIDES)
    assert times(run) == [20, 20] and WARNING not in run.err


def test_imports_that_work_or_may_fail_get_no_warning():
    model = """
        import json, tiny, made, helpers.deep
        try:
            import optional
        except ImportError:
            pass
        if not json:
            import guarded
        def unused():
            import late
        SECONDS = 0.02
    """
    files = {"helpers/deep.py": "", "made.py.in": "", "unused.py": "import never"}
    commit({"bench.py": BENCH, "model.py": model, "requirements.txt": "outer", **files})
    write("build.command = 'cp made.py.in made.py'", "speedstats.toml")
    run = compare("bench.py:f", *SIDES)
    assert times(run) == [20, 20] and WARNING not in run.err


def test_a_module_that_only_the_build_provides_stops_nothing():
    commit({"bench.py": BENCH})
    write("build.command = 'echo SECONDS = 0.02 > model.py'", "speedstats.toml")
    assert times(compare("bench.py:f", *SIDES)) == [20, 20]


def test_a_project_is_checked_before_its_build_whose_own_missing_module_is_named():
    model = "import tiny, absent"
    commit({"bench.py": BENCH, "model.py": model, "pyproject.toml": PROJECT, "backend.py": BACKEND})
    run = compare("bench.py:f", *SIDES)
    assert run.err.count(WARNING) == 1 and "model.py imports absent" in run.err
    message = run.result["baseline"]["fault"]["message"]
    assert run.status == 3 and "no module absent_tool. Add its package to requires" in message
    write("build.command = 'python -c \"import absent_tool\"'", "speedstats.toml")
    message = compare("bench.py:f", *SIDES).result["baseline"]["fault"]["message"]
    assert "no module absent_tool. Add its package to packages under [build]" in message


def test_a_workloads_own_module_that_is_missing_names_the_setting():
    run = compare("absent:f", *NO_FRAMEWORK)
    assert run.status == 2 and "add it to packages under [build]" in run.err


def test_the_advice_changes_no_signature_and_is_not_given_for_a_submodule():
    error = "ModuleNotFoundError: No module named 'einops'"
    assert faults.from_exception(error, "", "").fault.signature == error
    error = "ModuleNotFoundError: No module named 'torch.gone'"
    assert faults.from_exception(error, "", "").fault.message == error

import importlib
import os
import sys

import pytest

from speedstats.core import gpus
from tests.forges.github import GitHub
from tests.repositories import git

# The tests under `released/` are never edited, so they import modules from where those lay then.
for released, current in {"speedstats.judge.cases": "speedstats.method.cases"}.items():
    sys.modules[released] = importlib.import_module(current)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpus.visible():
        pytest.skip("It needs an NVIDIA GPU.")


@pytest.fixture(autouse=True)
def own_turn(tmp_path, monkeypatch):
    # Tests neither wait for a real run on this machine nor hold one up.
    monkeypatch.setenv("SPEEDSTATS_LOCK", str(tmp_path / "turn.lock"))


@pytest.fixture(autouse=True)
def any_locale(monkeypatch):
    monkeypatch.setenv("PYTHONUTF8", "1")


@pytest.fixture
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def repository(in_tmp, monkeypatch):
    (in_tmp / "my repo").mkdir()
    monkeypatch.chdir("my repo")
    git("init", "-qb", "main")
    return in_tmp


@pytest.fixture
def own_cache(repository, monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(repository / "cache"))
    return repository / "cache"


@pytest.fixture
def github(in_tmp, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)
    with GitHub().serving() as github:
        for name, value in github.env.items():
            monkeypatch.setenv(name, value)
        yield github

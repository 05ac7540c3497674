import pytest

from tests.repositories import git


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

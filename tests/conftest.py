import pytest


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

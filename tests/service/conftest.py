import pytest

from tests.forges import project
from tests.forges.bot import TRUSTING, Bot
from tests.forges.github import GitHub


@pytest.fixture
def github(tmp_path, monkeypatch):
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(tmp_path / "cache"))
    with GitHub(project.start()).serving() as github:
        github.files["speedstats.toml"] = project.CONFIG
        yield github


@pytest.fixture
def bot(github, tmp_path):
    with Bot(tmp_path, github.env, *TRUSTING) as bot:
        yield bot

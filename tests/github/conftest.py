import os

import pytest

from tests.forges.github import GitHub


@pytest.fixture
def github(in_tmp, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)
    with GitHub().serving() as github:
        for name, value in github.env.items():
            monkeypatch.setenv(name, value)
        yield github

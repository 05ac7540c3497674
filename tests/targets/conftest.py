import pytest

from tests.targets.support import isolate


@pytest.fixture(autouse=True)
def private_cache(request, tmp_path, monkeypatch):
    # The real frameworks are too large to install for each test.
    if not request.node.get_closest_marker("frameworks"):
        isolate(tmp_path, monkeypatch)
    monkeypatch.chdir(tmp_path)

import re
import sys
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.frameworks import oneflow
from speedstats.targets.cache import environments
from speedstats.targets.interpreter import inspect_interpreter
from tests.targets.support import isolate, prepare


def doctor():
    return CliRunner().invoke(main, ["doctor"])


def test_bare_machine_gets_advice_and_no_install(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    result = doctor()
    assert result.exit_code == 0
    assert re.search(r"ok +uv +uv \d", result.stdout)
    assert re.search(r"note +git +not on PATH\n +Install it", result.stdout)
    assert re.search(r"note +C\+\+ compiler .*\n +torch.compile needs one", result.stdout)
    assert environments() == []


def test_unusable_cache_is_broken(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(tmp_path / "file/cache"))
    result = doctor()
    assert result.exit_code == 1
    assert re.search(r"broken +cache .*Set SPEEDSTATS_CACHE", result.stdout)


@pytest.mark.frameworks
def test_framework_is_really_imported():
    origin = prepare("torch").origin
    assert re.search(rf"ok +torch +\d\S+, {re.escape(origin)}; devices: cpu", doctor().stdout)


@pytest.mark.frameworks
@pytest.mark.skipif(not oneflow.has_wheel(), reason="OneFlow has no wheel here")
def test_framework_that_does_not_import(tmp_path, monkeypatch):
    if inspect_interpreter(Path(sys.executable)).frameworks:
        pytest.skip("a framework is installed beside speedstats")
    package = inspect_interpreter(prepare("oneflow").python).frameworks["oneflow"]
    venv.create(tmp_path / "env", symlinks=True)
    # The real package, without anything that it depends on.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "oneflow").symlink_to(package)
    isolate(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"))
    result = doctor()
    assert result.exit_code == 1
    assert re.search(r"broken +oneflow +python3 on PATH.*does not import.*\n.*cudnn", result.stdout)

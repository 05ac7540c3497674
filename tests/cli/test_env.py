import platform

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.targets.cache import Environment, environments
from tests.targets.support import build_wheel, install_elsewhere, isolate, start_harness


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)
    build_wheel(tmp_path)
    build_wheel(tmp_path, version="2.0")


def env(*arguments):
    return CliRunner().invoke(main, ["env", *arguments])


def test_empty_cache():
    assert env().stdout.startswith("No environments")
    assert env("remove", "--all").stdout == "Nothing to remove.\n"


def test_list_then_remove_by_spec_and_by_name():
    install_elsewhere("tiny==1.0")
    install_elsewhere("tiny==2.0")
    (row,) = (line for line in env("list").stdout.splitlines() if "tiny==1.0" in line)
    assert f"Python {platform.python_version()}" in row
    assert " kB " in row

    assert env("remove", "tiny==2.0").exit_code == 0
    assert [environment.name for environment in environments()] == [row.split()[0]]
    assert env("remove", row.split()[0]).exit_code == 0
    assert environments() == []


def test_environment_in_use_is_kept():
    install_elsewhere("tiny==1.0")
    install_elsewhere("tiny==2.0")
    with start_harness("tiny==1.0") as harness:
        assert harness.stdout.readline() == "ready\n"
        assert "in use" in env().stdout
        result = env("remove", "--all")
        assert result.exit_code == 2
        assert "in use" in result.stderr
        assert [environment.receipt().spec for environment in environments()] == ["tiny==1.0"]
    assert env("remove", "--all").exit_code == 0
    assert environments() == []


@pytest.mark.parametrize("arguments", [(), ("..",), ("left", "typo"), ("left", "--all")])
def test_bad_removal_removes_nothing(arguments):
    Environment("left").folder.mkdir(parents=True)
    assert env("remove", *arguments).exit_code == 2
    assert "incomplete" in env().stdout

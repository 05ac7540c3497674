"""`scripts/setup`, on a small project in place of this one."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.running import ROOT, write
from tests.targets.support import build_wheel

PROJECT = """
    [project]
    name = "small"
    version = "1"
    description = "A small project."
    optional-dependencies.dev = ["tiny @ {}"]
    scripts.speedstats = "small:main"
    [build-system]
    requires = ["flit-core"]
    build-backend = "flit_core.buildapi"
"""


@pytest.mark.slow
def test_the_tools_are_installed_only_on_request_and_then_kept(in_tmp):
    shutil.copytree(ROOT / "scripts", "scripts")
    write(PROJECT.format(build_wheel(in_tmp).as_uri()), "pyproject.toml")
    write("", "small.py")

    def set_up(*arguments):
        """Return whether it had anything to do, and whether the tools are now there."""
        done = subprocess.run(["scripts/setup", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return "Setting up" in done.stderr, any(Path(".venv").glob("lib/*/site-packages/tiny.py"))

    assert [set_up("--no-dev"), set_up("--no-dev")] == [(True, False), (False, False)]
    assert [set_up(), set_up("--no-dev"), set_up()] == [(True, True), (False, True), (False, True)]
    assert subprocess.call(["scripts/setup", "--dev"]) == 2

"""The tool installed outside its checkout."""

import shutil
import subprocess
import sys

import pytest
import uv

from tests.running import BRIEF, ROOT, speedstats

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp")]


def run(*command):
    subprocess.run(command, check=True)


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_it_compares_when_installed(form, in_tmp):
    source = in_tmp / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if form == "wheel":
        run(uv.find_uv_bin(), "build", "--quiet", "--out-dir", "dist", source)
        requirement = next(in_tmp.glob("dist/*.whl"))
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
            run(*git, *step)
        requirement = f"git+file://{source}"
    run(uv.find_uv_bin(), "venv", "--quiet", "--python", sys.executable, "tool")
    run(uv.find_uv_bin(), "pip", "install", "--quiet", "--python", "tool", requirement)
    shutil.rmtree(source)
    case = ["--baseline=torch", "--input-shape=2x3x32x32", "--mode=inference", *BRIEF]
    done = speedstats("compare", *case, program=["tool/bin/speedstats"])
    assert (done.status, done.case["same_work"]) == (0, "checked"), done.out + done.err


@pytest.mark.parametrize("python", ["3.10", "3.13"])
def test_what_the_scripts_install_exists_for(python):
    resolve = [uv.find_uv_bin(), "pip", "compile", "--quiet", "--python", sys.executable]
    run(*resolve, "--python-version", python, "--extra=dev", ROOT / "pyproject.toml")

"""What the container's files must agree on. No Docker engine runs in the tests."""

import re

import tomli
import yaml

from tests.running import ROOT


def test_compose_passes_every_variable_of_the_manual():
    manual = (ROOT / "docs/service.md").read_text("utf-8")
    variables = set(re.findall(r"\b(?:SPEEDSTATS|GITHUB)_[A-Z_]+", manual))
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert "GITHUB_APP_ID" in variables and variables <= {*services["speedstats"]["environment"]}


def test_the_image_has_the_files_that_the_wheel_needs():
    project = tomli.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [project["project"]["readme"], *project["project"]["license-files"]]
    needed += [*wheel["packages"], *wheel["force-include"]]
    copied = re.findall(r"(?m)^COPY (.+) /source", (ROOT / "Dockerfile").read_text())
    assert {path.partition("/")[0] for path in needed} <= {*" ".join(copied).split()}

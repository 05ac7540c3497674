"""One entry in the table is all that the harness needs to prepare a new framework."""

import pytest

from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.frameworks.base import Framework
from speedstats.plan.sides import require_execution
from speedstats.targets.inventory import listing
from speedstats.targets.spec import parse_spec
from tests.targets.support import build_wheel, prepare, value_in


@pytest.fixture(autouse=True)
def tiny(tmp_path, monkeypatch):
    build_wheel(tmp_path)
    framework = Framework(
        name="tiny",
        display_name="Tiny",
        repository_url="https://example.invalid/tiny",
        marker_file="tiny.py",
        distributions=("tiny", "tiny-gpu"),
        requirements=("tiny",),
        executions=("compile",),
    )
    monkeypatch.setitem(FRAMEWORKS, "tiny", framework)


def test_it_is_installed_by_name_and_listed():
    target = prepare("tiny")
    assert (target.framework, value_in(target)) == ("tiny", 1)
    assert target.root.name.startswith("tiny-")
    assert "tiny 1.0, Python" in listing()


def test_each_distribution_names_it():
    assert parse_spec("Tiny_GPU==1.0").framework == "tiny"


def test_without_auto_detect_it_is_measured_only_on_request():
    python = prepare("tiny").python
    assert prepare(python).framework is None
    assert prepare(python, framework="tiny").framework == "tiny"


def test_it_has_only_its_own_executions():
    require_execution("candidate", "compile", "tiny")
    with pytest.raises(InputError, match="graph needs oneflow, and the candidate has tiny"):
        require_execution("candidate", "graph", "tiny")

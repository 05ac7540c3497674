import pytest

from speedstats.core.errors import InputError
from speedstats.frameworks import oneflow
from speedstats.targets.install import undeclared_requirements
from speedstats.targets.recipes import framework_recipe, requirement_recipe
from speedstats.targets.spec import parse_spec


@pytest.mark.parametrize(
    ("text", "has_floor"),
    [
        ("oneflow>=0.5", True),
        ("oneflow<1", True),
        ("oneflow!=0.9.0", True),
        ("oneflow==0.*", True),
        ("oneflow==0.7.0", False),
        ("oneflow==0.7.*", False),
        ("oneflow<0.8", False),
    ],
)
def test_old_oneflow_only_on_request(text, has_floor):
    recipe = requirement_recipe(parse_spec(text))
    assert ("oneflow>=0.8" in recipe.requirements) == has_floor
    assert recipe.python_version == "3.10"


def test_oneflow_without_a_wheel_says_so(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(InputError, match=r"no wheel for this platform.*aarch64.*compile"):
        framework_recipe(parse_spec("oneflow"))


def test_numpy_fits_torch():
    assert undeclared_requirements({"torch": "2.13.0+cpu"}) == ["numpy"]
    assert undeclared_requirements({"torch": "2.2.2"}) == ["numpy<2"]
    assert undeclared_requirements({"tiny": "1.0"}) == []


@pytest.mark.skipif(not oneflow.has_wheel(), reason="OneFlow has no wheel here")
def test_oneflow_gets_only_the_libraries_that_it_lacks():
    assert len(undeclared_requirements({"oneflow": "0.9.0"})) == 3
    assert undeclared_requirements({"oneflow": "1.0.0+cpu"}) == ["numpy<2"]
    declared = {"oneflow": "1.0.0+cu122", "nvidia-cudnn-cu12": "8.9", "nvidia-cublas-cu12": "12.2"}
    assert undeclared_requirements(declared) == ["numpy<2"]

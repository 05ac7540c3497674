"""PyTorch."""

from collections.abc import Mapping

from packaging.version import Version

from speedstats.frameworks.base import Framework

_FIRST_FOR_NUMPY_2 = Version("2.3.dev0")


class PyTorch(Framework):
    def undeclared_requirements(self, packages: Mapping[str, str]) -> list[str]:
        return ["numpy<2" if Version(packages["torch"]) < _FIRST_FOR_NUMPY_2 else "numpy"]


PYTORCH = PyTorch(
    name="torch",
    display_name="PyTorch",
    repository_url="https://github.com/pytorch/pytorch",
    marker_file="torch/__init__.py",
    distributions=("torch",),
    placeholders=("pytorch",),
    requirements=("torch", "torchvision"),
    has_cuda_libraries=True,
    cpu_index_url="https://download.pytorch.org/whl/cpu",
    companions=("torchvision", "torchaudio", "torchcodec"),
    executions=("compile",),
    auto_detect=True,
    device_advice="For a build that suits it, set UV_TORCH_BACKEND to auto, or to a backend such "
    "as cu126 for an older card. Or name an interpreter whose PyTorch works.",
    can_profile=True,
    runs_model_zoos=True,
)

"""The table of supported frameworks. Nothing here imports a framework.

To add one, describe it in a file of its own and list it in `FRAMEWORKS`. The code that runs it
belongs to the worker.
"""

from speedstats.frameworks import jax, oneflow, onnxruntime, pytorch
from speedstats.frameworks.base import Framework

FRAMEWORKS = {
    each.name: each
    for each in (pytorch.PYTORCH, oneflow.ONEFLOW, jax.JAX, onnxruntime.ONNX_RUNTIME)
}
"""The frameworks by import name. Where several would fit, the first is preferred."""

EXECUTIONS = ("eager", *dict.fromkeys(n for each in FRAMEWORKS.values() for n in each.executions))
DEFAULT_FRAMEWORK = pytorch.PYTORCH.name
DEFAULT_CANDIDATE = oneflow.ONEFLOW.name
"""This is compared with the default framework when the user names no side."""


def find_framework(name: str | None) -> Framework | None:
    """Look up an import name. A stored result may name no framework, or an unknown one."""
    return FRAMEWORKS.get(name or "")


def framework_of_distribution(distribution: str) -> str | None:
    """Return the import name of the framework that a package provides, by its normalised name."""
    return next((name for name, f in FRAMEWORKS.items() if distribution in f.distributions), None)

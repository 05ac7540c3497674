"""The worker's adapter for each framework, by the framework's import name.

To add one, subclass `adapter.Adapter` in a new file and add a line here. The harness has its own
table in `speedstats/frameworks`, since it never imports a framework.
"""

from .adapter import Adapter
from .jax_adapter import JaxAdapter
from .oneflow_adapter import OneFlowAdapter
from .onnxruntime_adapter import OnnxRuntimeAdapter
from .torch_adapter import TorchAdapter

ADAPTERS: "dict[str, type[Adapter]]" = {
    "torch": TorchAdapter,
    "oneflow": OneFlowAdapter,
    "onnxruntime": OnnxRuntimeAdapter,
    "jax": JaxAdapter,
}

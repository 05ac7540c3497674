"""An adapter per framework. docs/architecture.md says where to register one."""

from .oneflow_adapter import OneFlowAdapter
from .torch_adapter import TorchAdapter
from .torch_like import Adapter

ADAPTERS: "dict[str, type[Adapter]]" = {
    "torch": TorchAdapter,
    "oneflow": OneFlowAdapter,
}

"""An adapter per framework. docs/architecture.md says where to register one."""

from .adapter import Adapter
from .oneflow_adapter import OneFlowAdapter
from .torch_adapter import TorchAdapter

ADAPTERS: "dict[str, type[Adapter]]" = {
    "torch": TorchAdapter,
    "oneflow": OneFlowAdapter,
}

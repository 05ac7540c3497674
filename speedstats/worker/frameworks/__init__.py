"""An adapter per framework. A new framework is one file, and one line here."""

from .adapter import Adapter
from .oneflow_adapter import OneFlowAdapter
from .torch_adapter import TorchAdapter

ADAPTERS: "dict[str, type[Adapter]]" = {
    "torch": TorchAdapter,
    "oneflow": OneFlowAdapter,
}

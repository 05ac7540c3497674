"""The adapter for ONNX Runtime. Its sessions are made by the workload in `models/onnx_file.py`."""

from __future__ import annotations

import re

from .adapter import Adapter


class OnnxRuntimeAdapter(Adapter):
    def commit(self) -> str | None:
        found = re.search(r"git-commit-id=(\w+)", getattr(self.framework, "get_build_info", str)())
        return found[1] if found else None

    def devices(self) -> dict[str, list[str]]:
        # It cannot count devices. A session fails if its rank has none.
        has_cuda = "CUDAExecutionProvider" in self.framework.get_available_providers()
        return {"cuda": ["CUDA device"] * self.world_size} if has_cuda else {}

    def lacks_kernel(self, error: BaseException, dtype: str) -> bool:
        return "Could not find an implementation for" in str(error)

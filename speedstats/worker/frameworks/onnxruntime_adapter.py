"""The adapter for ONNX Runtime. Its sessions are made by the workload in `models/onnx_file.py`."""

from __future__ import annotations

import importlib
import re

from .adapter import Adapter

_CUDA = "CUDAExecutionProvider"


class OnnxRuntimeAdapter(Adapter):
    def commit(self) -> str | None:
        found = re.search(r"git-commit-id=(\w+)", getattr(self.framework, "get_build_info", str)())
        return found[1] if found else None

    def devices(self) -> dict[str, list[str]]:
        # It cannot count devices. A session fails if its rank has none.
        has_cuda = _CUDA in self.framework.get_available_providers()
        return {"cuda": ["CUDA device"] * self.world_size} if has_cuda else {}

    def select(self, device: str) -> None:
        # It does not find the CUDA libraries that pip installed unless it is told to look.
        getattr(self.framework, "preload_dlls", lambda: None)()

    def try_device(self, device: str) -> None:
        path = importlib.import_module("onnxruntime.datasets").get_example("mul_1.onnx")
        session = self.framework.InferenceSession(path, providers=[_CUDA])
        session.disable_fallback()
        if session.get_providers()[0] != _CUDA:
            raise RuntimeError(
                f"{_CUDA} could not start, as happens when CUDA or cuDNN is missing."
            )
        (given,) = session.get_inputs()
        session.run(
            None, {given.name: importlib.import_module("numpy").ones(given.shape, "float32")}
        )

    def lacks_kernel(self, error: BaseException, dtype: str) -> bool:
        return "Could not find an implementation for" in str(error)

"""An ONNX file as a workload: a session of ONNX Runtime, with inputs made up to fit."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable

import numpy
import onnxruntime

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_TYPES = {"float": "float32", "double": "float64"}


def onnx(path: str) -> Callable[[Any], Any]:
    if not os.path.isfile(path):
        raise LookupError(f"This side has no {os.path.basename(path)}.")

    def workload(case: Any) -> Any:
        if case.mode != "inference":
            raise NotImplementedError("ONNX Runtime only infers. Use --mode inference.")
        if case.dtype != "float32":
            raise NotImplementedError(
                f"An ONNX file has its own types, and cannot be {case.dtype}."
            )
        session = _session(path, case)
        run: Any = functools.partial(session.run, None)
        if case.device != "cpu":
            run = _on_device(session, case.device)
        run.compilation = "optimized graph"
        return run, (_inputs(session.get_inputs(), case),)

    return workload


def _session(path: str, case: Any) -> Any:
    provider = str(case.get("provider") or _PROVIDERS[case.device])
    available = onnxruntime.get_available_providers()
    if provider not in available:
        raise NotImplementedError(f"This build has no {provider}. It has {', '.join(available)}.")
    options, threads = onnxruntime.SessionOptions(), os.environ["ORT_INTRA_OP_NUM_THREADS"]
    options.intra_op_num_threads = int(threads)
    settings = {"device_id": os.environ["LOCAL_RANK"]} if provider == _PROVIDERS["cuda"] else {}
    session = onnxruntime.InferenceSession(path, options, [provider], [settings])
    # With only a warning, it falls back on the CPU if the provider cannot start or run.
    session.disable_fallback()
    if session.get_providers()[0] != provider:
        raise RuntimeError(f"{provider} could not start, so the model would run on the CPU.")
    return session


def _on_device(session: Any, device: str) -> Callable[[dict[str, Any]], Any]:
    """Bind the inputs and outputs, since `run` would copy them from and to the host each time."""
    binding, rank = session.io_binding(), int(os.environ["LOCAL_RANK"])
    bound = None

    def run(feed: dict[str, Any]) -> Any:
        nonlocal bound
        if feed is not bound:
            bound = feed
            for name, array in feed.items():
                value = onnxruntime.OrtValue.ortvalue_from_numpy(array, device, rank)
                binding.bind_ortvalue_input(name, value)
            for output in session.get_outputs():
                binding.bind_output(output.name, device, rank)
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return binding.get_outputs()

    return run


def _inputs(declared: list[Any], case: Any) -> dict[str, Any]:
    sizes = _free_sizes(declared[0], case) if declared else {}
    random, made = numpy.random.default_rng(0), {}
    for each in declared:
        kind = each.type[len("tensor(") : -1]
        if not each.type.startswith("tensor(") or kind in ("string", "bfloat16"):
            raise NotImplementedError(f"speedstats cannot make up {each.name}, a {each.type}.")
        shape = [_size(each, axis, sizes, case) for axis in range(len(each.shape))]
        dtype = numpy.dtype(_TYPES.get(kind, kind))
        # One is a valid token, mask, segment and length.
        values = random.standard_normal(shape) if dtype.kind == "f" else numpy.ones(shape)
        made[each.name] = numpy.asarray(values, dtype)
    return made


def _free_sizes(first: Any, case: Any) -> dict[Any, int]:
    """Fit the case's shape or batch size to the first input. Return its free axes' sizes."""
    wanted = list(case.input_shape or filter(None, [case.batch_size]))
    pairs = list(zip(first.shape, wanted))
    is_other_rank = case.input_shape and len(wanted) != len(first.shape)
    if is_other_rank or any(isinstance(own, int) and own != size for own, size in pairs):
        raise NotImplementedError(f"The shape of {first.name} is {first.shape}, not {wanted}.")
    return {own or (first.name, axis): size for axis, (own, size) in enumerate(pairs)}


def _size(declared: Any, axis: int, sizes: dict[Any, int], case: Any) -> int:
    own = declared.shape[axis]
    if isinstance(own, int):
        return own
    size = case.get(own) or sizes.get(own or (declared.name, axis))
    if not size and axis:
        by_name = f", or --param {own}=SIZE" if str(own).isidentifier() and own else ""
        raise NotImplementedError(
            f"The shape of {declared.name} is {declared.shape}, which leaves a size open. "
            f"Give the first input's shape with --input-shape{by_name}."
        )
    return int(size or case.batch_size or 1)

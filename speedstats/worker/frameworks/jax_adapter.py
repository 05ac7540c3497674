"""The adapter for JAX."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import os
from typing import Any, Callable

from ..case_view import CaseView
from ..refusals import Unsupported
from ..subjects.jax_model import JaxModel
from ..subjects.subject import Wait
from .adapter import Adapter, require_right

_RANKS = "ranks"
_HEARTBEAT_S = 86_400
"""A side is suspended while the other one runs, and must not be taken for dead meanwhile."""


class JaxAdapter(Adapter):
    needs_affinity = True

    def __init__(self, framework: Any) -> None:
        super().__init__(framework)
        self._has_joined = False
        self._increment = framework.jit(lambda count: count + 1)

    def commit(self) -> str | None:
        return getattr(self.framework.version, "_git_hash", None)

    def devices(self) -> dict[str, list[str]]:
        # Listing devices starts the runtime, after which a workload could join no other process.
        if not importlib.util.find_spec("jax_plugins"):
            return {}
        self._join()
        return {"cuda": [each.device_kind for each in self._devices("cuda")]}

    def try_device(self, device: str) -> None:
        ones = self.framework.numpy.ones((2, 2, 8, 8), device=self._own_device(device))
        convolved = self.framework.lax.conv(ones, ones, (1, 1), "VALID")
        require_right(float((ones @ ones).mean()) == 8 and float(convolved.mean()) == 128)

    def without_tf32(self) -> Any:
        return self.framework.default_matmul_precision("highest")

    def is_module(self, made: Any) -> bool:
        return isinstance(getattr(made, "parameters", None), dict)

    def module_subject(self, made: Any, case: CaseView, execution: str, loop: str) -> JaxModel:
        if case.mode == "training":
            self._join()
        return JaxModel(self, made, case)

    def select(self, device: str) -> None:
        self.framework.config.update("jax_default_device", self._own_device(device))

    def waiter(self, device: str) -> Wait:
        """A device runs its programs in order, so one more ends after all that a step left."""
        zero = self.framework.device_put(0, self._own_device(device))
        return lambda: self._increment(zero).block_until_ready()

    def release(self, device: str) -> None:
        self.framework.clear_caches()

    def peak_device_bytes(self, device: str) -> int | None:
        statistics = device != "cpu" and self._own_device(device).memory_stats()
        return int(statistics["peak_bytes_in_use"]) if statistics else None

    def placer(self, device: str, is_distributed: bool) -> Callable[[Any], Any]:
        """Return a function that copies an array from the host to this rank's device."""
        jax, own = self.framework, self._own_device(device)

        def place(array: Any) -> Any:
            local = jax.device_put(array.copy(), own)
            if not is_distributed:
                return local
            sharding = jax.sharding.NamedSharding(self._mesh(device), jax.sharding.PartitionSpec())
            return jax.make_array_from_single_device_arrays(array.shape, sharding, [local])

        return place

    def fetch(self, array: Any) -> Any:
        return importlib.import_module("numpy").asarray(array.addressable_data(0))

    def on_each_rank(self, step: Callable[..., Any], device: str) -> Any:
        """As under DDP, each rank has whole arrays of its own, and shares only what it says.

        A sharded `jit` would instead normalise over the batches of all the ranks together.
        """
        whole = self.framework.sharding.PartitionSpec()
        return self.framework.shard_map(
            step, mesh=self._mesh(device), in_specs=whole, out_specs=whole, check_vma=False
        )

    def mean_over_ranks(self, arrays: Any) -> Any:
        return self.framework.lax.pmean(arrays, _RANKS)

    def from_first_rank(self, arrays: Any) -> Any:
        jax = self.framework
        is_first = jax.lax.axis_index(_RANKS) == 0
        return jax.lax.psum(jax.tree.map(lambda each: each * is_first, arrays), _RANKS)

    def barrier(self) -> None:
        importlib.import_module("jax.experimental.multihost_utils").sync_global_devices("sample")

    def _join(self) -> None:
        jax = self.framework
        if self._has_joined or self.world_size == 1:
            return
        if not hasattr(jax, "shard_map"):
            raise Unsupported("Several ranks need JAX 0.6.1 or later.")
        host = os.environ["MASTER_ADDR"]
        address = f"{host}:{os.environ['MASTER_PORT']}"
        options: dict[str, Any] = {"coordinator_bind_address": address}
        if "heartbeat_timeout_seconds" in inspect.signature(jax.distributed.initialize).parameters:
            options["heartbeat_timeout_seconds"] = _HEARTBEAT_S
        # JAX has no setting for Gloo's address, and would listen on that of the host's name.
        native = importlib.import_module("jax._src.lib")._jax
        native.make_gloo_tcp_collectives = functools.partial(
            native.make_gloo_tcp_collectives, hostname=host
        )
        jax.distributed.initialize(address, self.world_size, self.rank, [self.rank], **options)
        self._has_joined = True

    def _devices(self, device: str) -> list[Any]:
        try:
            return list(self.framework.devices(device))
        except RuntimeError:  # This build has no such backend.
            return []

    def _own_device(self, device: str) -> Any:
        return self.framework.local_devices(backend=device)[0]

    def _mesh(self, device: str) -> Any:
        return self.framework.sharding.Mesh(self._devices(device), (_RANKS,))

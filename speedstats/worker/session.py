"""What a worker can be asked. Each public method is an operation of the protocol.

The order is `load`, then for each case `build`, any of the rest, and `release`.
"""

from __future__ import annotations

import gc
import importlib
import os
import platform
import random
import sys
import time
from typing import Any, Callable

from . import affinity, aliases, heap, memory, timing, workloads
from .frameworks import ADAPTERS
from .frameworks.torch_like import Adapter
from .refusals import Misused, Unsupported
from .subjects.function import CompletedStep
from .subjects.modules import accuracy, observation
from .subjects.modules import weights as state
from .subjects.modules.model import Model, split_bundle
from .subjects.modules.optimizers import OptimizerModel
from .subjects.modules.phases import Stopwatch
from .workloads import CaseView, Workload


class Session:
    def __init__(self, gc_threshold: int) -> None:
        """Garbage collection is paused, and resumes at that threshold before any step runs."""
        self._gc_threshold = gc_threshold
        self._framework: str | None = None
        self._known_adapter: Adapter | None = None
        self._module: Any = None
        self._source = ""
        self._restore: Callable[[], None] | None = None
        self._inspected: tuple[str, Any] | None = None
        self._model: Model | None = None
        self._step: Callable[[], object] | None = None
        self._callable: CompletedStep | None = None
        self._stopwatch: Stopwatch | None = None
        self._has_released = False
        self._device = "cpu"
        self.dtype = "float32"

    def load(self, source: str, folder: str | None, framework: str | None, preload: bool) -> None:
        """Import the workloads' source. The framework is imported only if it is needed.

        `folder` holds a file's neighbours. A module has none, and the built-ins are the folder.
        """
        self._framework, self._source = framework, source
        if framework:
            ADAPTERS[framework].before_import()
            for other in ADAPTERS.keys() - {framework}:
                aliases.install(other, framework)
            if preload:
                importlib.import_module(framework)
        _seed(self._adapter(), 0)
        if folder == source:
            self._module = workloads.import_built_ins(source)
        elif folder:
            self._module = workloads.import_file(source, folder, framework)
        else:
            self._module = workloads.import_module(source)

    def describe(self, force: bool) -> dict[str, Any]:
        """What was really imported. `force` imports the framework if the workload has not."""
        if force and self._framework:
            importlib.import_module(self._framework)
        found: dict[str, Any] = {"python_version": platform.python_version(), "devices": {}}
        adapter = self._adapter()
        if adapter:
            found["framework"] = self._framework
            found["version"] = str(adapter.framework.__version__)
            found["path"] = os.path.dirname(adapter.framework.__file__)
            found.update(adapter.describe())
        return found

    def imported_files(self) -> dict[str, str]:
        return workloads.imported_files()

    def inspect(self, name: str) -> dict[str, Any]:
        """The workload's `form`: `case`, `module`, `bundle` or `callable`."""
        workload = Workload(self._module, name, self._source)
        found: dict[str, Any] = {"form": "case", "hash": workload.hash}
        if not workload.takes_case:
            self._inspected = None
            made = self._make(workload, CaseView())
            self._inspected = name, made
            module, inputs, _ = split_bundle(made)
            if not self._is_module(module):
                found["form"] = "callable"
            elif inputs is None:
                found["form"] = "module"
            else:
                found.update(form="bundle", shape=state.leading_shape(inputs))
        return found

    def build(self, name: str, case: dict[str, Any], execution: str) -> dict[str, Any]:
        started = time.perf_counter()
        view, self._device = CaseView(case), case["device"]
        self.dtype = case["dtype"]
        self._select_device()
        inspected, self._inspected = self._inspected, None
        if inspected and inspected[0] == name:
            made = inspected[1]
        else:
            made = self._make(Workload(self._module, name, self._source), view)
        adapter = self._adapter()
        if adapter and self._is_module(split_bundle(made)[0]):
            adapter.require_dtype(self.dtype, self._device, execution)
            kind = OptimizerModel if "optimizer" in case else Model
            self._model = kind(adapter, made, view, execution)
        elif not callable(made):
            raise Misused(f"{name} returned a tuple whose first item is not a module.")
        elif case["scenario"] == "accuracy" or "optimizer" in case:
            raise Unsupported("A plain callable has no outputs or parameters within reach.")
        elif execution != "eager" and case["execution"] == execution:
            raise Unsupported(f"A plain callable is timed as it is, not under {execution}.")
        elif execution != "eager":
            raise Misused(
                f"{name} returned a plain callable, which is timed as it is and cannot be run "
                f"with the execution {execution}. Return a module, or compile it yourself."
            )
        else:
            self._callable = CompletedStep(made)
        gc.collect()
        if gc.get_threshold()[0] == 0:
            gc.set_threshold(self._gc_threshold)
        return {
            "is_model": self._model is not None,
            "shape": state.leading_shape(self._model.inputs) if self._model else None,
            "setup_s": time.perf_counter() - started,
        }

    def list_state(self, checksum: bool) -> dict[str, Any]:
        assert self._model
        return state.listing(self._model, checksum)

    def export_state(self, folder: str) -> None:
        assert self._model
        state.export(self._model, folder)

    def import_state(self, folder: str) -> None:
        assert self._model
        state.import_(self._model, folder)

    def observe(self, frozen: bool, jitter: bool) -> dict[str, Any]:
        assert self._model
        return observation.observe(self._model, frozen=frozen, jitter=jitter)

    def time(self, count: int, slowdown: float, core: int | None) -> dict[str, Any]:
        """Take one sample of `count` steps, and say on which core it ended."""
        step, sync = self._ready_step(), self._syncer()
        if core is not None:
            affinity.move_to(core)
        sample = timing.sample(step, count, sync, slowdown)
        if self._model and self._model.adapt_to_unused_parameters():
            self._step = None
        return {**sample, "core": affinity.current_core()}

    def time_shared(
        self, count: int, samples: int, slowdown: float, core: int, flags: list[str]
    ) -> list[dict[str, Any]]:
        """Take samples on a core that the other side is using too.

        `flags` are two files, by which this side and the other say that they have finished.
        """
        step, sync = self._ready_step(), self._syncer()
        with affinity.pinned(core):
            started = time.monotonic()
            found = [
                timing.sample(step, count, sync, slowdown, is_shared=True) for _ in range(samples)
            ]
            timing.keep_company(step, flags[0], flags[1], taken_s=time.monotonic() - started)
        return found

    def time_empty(self, count: int) -> float | None:
        """Return the seconds of one step that does nothing, or None for a module's step."""
        if not self._callable:
            return None
        empty, sync = self._callable.empty_step(), self._syncer()
        return min(timing.time_steps(empty, count, sync) for _ in range(3)) / count

    def against_float64(self, rounding: float) -> dict[str, Any]:
        assert self._model
        return accuracy.against_float64(self._model, rounding)

    def phases(self) -> dict[str, float] | None:
        """The seconds of each phase of one step. None for a step that has none."""
        if not (self._model and self._model.has_phases):
            return None
        self._stopwatch = self._stopwatch or Stopwatch(self._model)
        return self._stopwatch.lap()

    def profile(self, count: int, trace: str | None) -> dict[str, float] | None:
        """Only the first rank writes the trace."""
        adapter, step = self._adapter(), self._ready_step()
        step()
        if adapter is None:
            return None
        return adapter.profile(step, count, self._device, None if adapter.rank else trace)

    def peak_memory(self) -> list[int | None]:
        """Bytes on the host and on the device, since the process started."""
        adapter = self._adapter()
        return [memory.peak_bytes(), adapter.peak_device_bytes(self._device) if adapter else None]

    def reseed(self, shift: int) -> None:
        """So that random work differs between trials. Generators that agreed still do."""
        random.seed(random.getrandbits(30) + shift)
        if "numpy" in sys.modules:
            generator = sys.modules["numpy"].random
            generator.seed(int(generator.randint(2**30)) + shift)
        adapter = self._adapter()
        if adapter:
            adapter.framework.manual_seed(adapter.framework.initial_seed() % 2**30 + shift)

    def touch_heap(self) -> None:
        heap.touch_ahead()

    def release(self) -> None:
        """Leave the process as the next case would have found it had it come first."""
        self._model = self._step = self._callable = self._stopwatch = None
        adapter = self._adapter()
        gc.collect()
        if adapter:
            adapter.release(self._device)
        if not self._has_released:
            # The first case imported modules, which every later collection would have to walk.
            gc.collect()
            gc.freeze()
            self._has_released = True

    def _ready_step(self) -> Callable[[], object]:
        if self._callable:
            return self._callable.step
        assert self._model
        self._step = self._step or self._model.timed_step()
        self._model.barrier()
        return self._step

    def _syncer(self) -> Callable[[], None]:
        adapter = self._adapter()
        return adapter.syncer(self._device) if adapter else lambda: None

    def _make(self, workload: Workload, case: CaseView) -> Any:
        adapter = self._adapter()
        if self._restore:
            self._restore()
        else:
            # What the imports made lives for ever. Frozen, no collection has to walk it.
            gc.freeze()
            self._restore = adapter.global_state() if adapter else lambda: None
        _seed(adapter, int(os.environ["LOCAL_RANK"]))
        return workload.make(case)

    def _select_device(self) -> None:
        if self._device == "cpu":
            affinity.take_share(int(os.environ["LOCAL_RANK"]), int(os.environ["WORLD_SIZE"]))
            return
        found = self.describe(force=True)["devices"].get(self._device)
        adapter = self._adapter()
        if not adapter or not found:
            raise Unsupported(f"This build has no {self._device} device.")
        if len(found) < adapter.world_size:
            raise Unsupported(f"This build sees fewer {self._device} devices than there are ranks.")
        adapter.select(self._device)

    def _is_module(self, made: Any) -> bool:
        adapter = self._adapter()
        return adapter is not None and isinstance(made, adapter.framework.nn.Module)

    def _adapter(self) -> Adapter | None:
        """None until something has imported the framework."""
        if self._known_adapter is None and self._framework and self._framework in sys.modules:
            self._known_adapter = ADAPTERS[self._framework](sys.modules[self._framework])
        return self._known_adapter


def _seed(adapter: Adapter | None, seed: int) -> None:
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    if adapter:
        adapter.framework.manual_seed(seed)

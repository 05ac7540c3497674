"""A worker's state, and what it does for each request. `protocol.py` describes the requests."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import os
import platform
import random
import sys
import time
from typing import Any, Callable, Tuple

from . import affinity, aliases, commands, memory, protocol, sampling, timing, workloads
from .case_view import CaseView
from .frameworks import ADAPTERS
from .frameworks.adapter import Adapter
from .metrics import Metrics
from .protocol import Built, Description, Peak, Reply, WorkloadForm
from .refusals import Misused, Unsupported
from .subjects import weights
from .subjects.applied_function import AppliedFunction
from .subjects.benchmark_call import BenchmarkCall, BenchmarkSubject
from .subjects.function import FunctionSubject, require_plain_case
from .subjects.subject import Subject
from .workloads import Workload

Suspend = Callable[[object, Tuple[type, ...]], None]
"""It sends a reply from inside a handler, and has requests answered until one of those types
comes. What the handler then returns or raises is the answer to that request."""


class Session:
    def __init__(self, gc_threshold: int, suspend: Suspend) -> None:
        """Garbage collection is paused. It resumes at that threshold before any step runs."""
        self._gc_threshold, self._suspend = gc_threshold, suspend
        self._tests: Any = None
        """The host of a pytest suite, if that is what was loaded."""
        self._framework: str | None = None
        self._known_adapter = Adapter(None)
        self._module: Any = None
        self._source = ""
        self._restore_globals: Callable[[], None] | None = None
        self._inspected: dict[str, Any] = {}
        """What the last inspected workload returned, by its name, so that it is called once."""
        self._subject = Subject()
        self._case = CaseView(device="cpu", dtype="float32")
        self._given = CaseView()
        """This is the workload's own copy of the case, which it may change."""
        self._has_released = self._is_synced = False
        self._borrowed: str | None = None
        self._handlers: dict[type, Callable[[Any], Any]] = {
            protocol.Load: self._load,
            protocol.LoadTests: self._load_tests,
            protocol.ListTests: lambda _: self._tests.hashes(),
            protocol.RunCommand: commands.run_command,
            protocol.ListOutputs: lambda _: self._subject.outputs,
            protocol.Describe: self._describe,
            protocol.ListImports: lambda _: workloads.imported_files(),
            protocol.Inspect: self._inspect,
            protocol.Build: lambda it: self._run_test(it) if self._tests else self._build(it),
            protocol.ListWeights: lambda it: weights.describe(
                self._subject.slots(), it.with_checksum
            ),
            protocol.ExportOnnx: self._export_onnx,
            protocol.ListUnread: lambda _: self._given.unread(),
            protocol.ExportWeights: lambda it: self._subject.export_weights(it.folder),
            protocol.ImportWeights: lambda it: self._subject.import_weights(it.folder),
            protocol.Observe: lambda it: self._exactly(self._subject.observe, it),
            protocol.TryDevice: self._try_device,
            protocol.ListUsedDevices: lambda it: self._adapter.used_devices(it.device),
            protocol.TimeKernels: self._time_kernels,
            protocol.CompareWithFloat64: lambda it: self._exactly(
                self._subject.against_float64, it.rounding
            ),
            protocol.Reseed: self._reseed,
            protocol.TouchHeap: lambda _: memory.touch_heap(),
            protocol.Time: lambda it: timing.time_alone(self._subject, it),
            protocol.TimeOnSharedCore: lambda it: timing.time_on_shared_core(self._subject, it),
            protocol.TimeEmptyStep: lambda it: timing.time_empty_step(self._subject, it.steps),
            protocol.TimePhases: lambda _: self._subject.time_phases(),
            protocol.Profile: self._profile,
            protocol.AllowSampling: lambda _: sampling.allow(),
            protocol.PeakMemory: self._peak_memory,
            protocol.Release: self._release,
        }

    def answer(self, request: protocol.Request[Reply]) -> Reply:
        if isinstance(request, protocol.Load):
            self._borrowed = request.borrowed
        with workloads.borrowing(self._borrowed):
            reply: Reply = self._handlers[type(request)](request)
        return reply

    def is_unsupported(self, error: BaseException) -> bool:
        return self._adapter.lacks_kernel(error, self._case.dtype)

    @property
    def _adapter(self) -> Adapter:
        """Until something imports the framework, this is the adapter for no framework."""
        if not self._known_adapter.framework and self._framework in sys.modules:
            assert self._framework
            self._known_adapter = ADAPTERS[self._framework](sys.modules[self._framework])
        return self._known_adapter

    def _load(self, request: protocol.Load) -> None:
        self._framework, self._source = request.framework, request.source or ""
        if request.framework:
            ADAPTERS[request.framework].before_import()
            for alias in ADAPTERS[request.framework].stands_in_for:
                aliases.install(alias, request.framework)
            if request.preload:
                importlib.import_module(request.framework)
            if request.preload and request.accelerator and self._adapter.world_size > 1:
                with contextlib.suppress(Unsupported):  # Its cases on that device will say so.
                    self._select_device(request.accelerator)
        self._seed(0)
        if request.source:
            self._module = workloads.import_source(self._source, request.folder, request.framework)

    def _load_tests(self, request: protocol.LoadTests) -> None:
        self._load(protocol.Load(None, None, request.framework, preload=False))
        self._tests = importlib.import_module(".pytest_host", __package__).PytestHost()
        self._tests.load(request, lambda: self._suspend(None, ()))

    def _describe(self, request: protocol.Describe) -> Description:
        if request.import_framework and self._framework:
            importlib.import_module(self._framework)
        return Description(platform.python_version(), self._adapter.describe())

    def _inspect(self, request: protocol.Inspect) -> WorkloadForm:
        workload = Workload(self._module, request.name, self._source)
        if workload.takes_case:
            return WorkloadForm("case", workload.hash, takes_metrics=workload.takes_metrics)
        self._inspected.clear()
        made, _ = self._inspected[request.name] = self._call(workload, CaseView())
        module, inputs, _ = workloads.split_bundle(made)
        form, shape = "callable", None
        if self._adapter.is_module(module):
            form = "module" if inputs is None else "bundle"
            shape = self._adapter.leading_shape(inputs)
        return WorkloadForm(form, workload.hash, shape, workload.takes_metrics)

    def _build(self, request: protocol.Build) -> Built:
        started = self._start_case(request)
        case = self._given = CaseView(request.case)
        inspected = self._inspected.get(request.name)
        self._inspected.clear()
        made, metrics = inspected or self._call(
            Workload(self._module, request.name, self._source), case
        )
        if self._adapter.is_module(workloads.split_bundle(made)[0]):
            case.update({key: self._case[key] for key in ("device", "dtype")})
            subject = self._adapter.module_subject(made, case, request.execution, request.loop)
        else:
            subject = self._function_subject(made, request)
        metrics.end_build()
        subject.metrics = metrics
        return self._adopt(subject, started)

    def _function_subject(self, made: Any, request: protocol.Build) -> Subject:
        require_plain_case(request)
        function, inputs, loss = workloads.split_bundle(made)
        if loss is not None:
            raise Misused(f"{request.name} returned a loss with something that is not a module.")
        if inputs is None:
            return FunctionSubject(function, self._waiter, request.times_items)
        return AppliedFunction(function, inputs, self._waiter, request.times_items)

    def _export_onnx(self, request: protocol.ExportOnnx) -> None:
        if not self._adapter.rank:
            self._subject.export_onnx(request.path)

    def _run_test(self, request: protocol.Build) -> None:
        """The reply to `Build` is sent from inside the test, and this answers `Finish`."""
        started = self._start_case(request)

        def measure(call: BenchmarkCall, is_pedantic: bool) -> Callable[[], Any] | None:
            subject = BenchmarkSubject(call, is_pedantic, self._waiter)
            self._suspend(self._adopt(subject, started), (protocol.Finish, protocol.Release))
            return (lambda: subject.first_result) if subject.is_single_shot else None

        self._reset_globals()
        self._tests.run(request.name, measure)

    def _start_case(self, request: protocol.Build) -> float:
        started, self._case = time.perf_counter(), CaseView(request.case)
        self._is_synced = request.loop == "synced"
        self._select_device(self._case.device)
        return started

    def _waiter(self) -> Callable[[], None]:
        """A function may import the framework in its first step, so the adapter can change."""
        return self._adapter.waiter(self._case.device)

    def _adopt(self, subject: Subject, started: float) -> Built:
        self._subject, subject.is_synced = subject, self._is_synced
        gc.collect()
        if gc.get_threshold()[0] == 0:
            gc.set_threshold(self._gc_threshold)
        setup_s = time.perf_counter() - started
        return Built(
            subject.has_weights,
            subject.input_shape,
            setup_s,
            subject.is_single_shot,
            subject.compilation,
            subject.precision,
        )

    def _exactly(self, check: Callable[[Any], Reply], argument: Any) -> Reply:
        """TF32's rounding would hide a real difference, or pass for one.

        A compiled step is checked as it is timed, since it would otherwise be compiled twice.
        """
        if self._case.device == "cpu" or self._subject.compilation == "compile":
            return check(argument)
        with self._adapter.without_tf32():
            return check(argument)

    def _try_device(self, request: protocol.TryDevice) -> None:
        self._select_device(request.device)
        self._adapter.try_device(request.device)

    def _untimed_step(self) -> Callable[[], None]:
        return functools.partial(timing.run_untimed, self._subject, self._subject.next_step())

    def _time_kernels(self, request: protocol.TimeKernels) -> float | None:
        return self._adapter.kernel_seconds(self._untimed_step(), request.steps, self._case.device)

    def _profile(self, request: protocol.Profile) -> dict[str, float]:
        step = self._untimed_step()
        trace = None if self._adapter.rank else request.trace
        return self._adapter.profile(step, request.steps, self._case.device, trace)

    def _peak_memory(self, _: protocol.PeakMemory) -> Peak:
        adapter, device = self._adapter, self._case.device
        retries = adapter.allocation_retries(device)
        return Peak(memory.peak_bytes(), adapter.peak_device_bytes(device), retries)

    def _reseed(self, request: protocol.Reseed) -> None:
        random.seed(random.getrandbits(30) + request.shift)
        if "numpy" in sys.modules:
            generator = sys.modules["numpy"].random
            generator.seed(int(generator.randint(2**30)) + request.shift)
        self._adapter.shift_seed(request.shift)

    def _release(self, _: protocol.Release) -> None:
        self._subject = Subject()
        gc.collect()
        self._adapter.release(self._case.device)
        if not self._has_released:
            # The first case imported modules, which every later collection would have to walk.
            gc.collect()
            gc.freeze()
            self._has_released = True

    def _call(self, workload: Workload, case: CaseView) -> tuple[Any, Metrics]:
        self._reset_globals()
        metrics = Metrics()
        return workload.make(case, metrics), metrics

    def _reset_globals(self) -> None:
        if self._restore_globals:
            self._restore_globals()
        else:
            # What the imports made lives for ever. Once it is frozen, no collection walks it.
            gc.freeze()
            self._restore_globals = self._adapter.save_globals()
        self._seed(self._adapter.rank)

    def _seed(self, seed: int) -> None:
        random.seed(seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed)
        self._adapter.seed(seed)

    def _select_device(self, device: str) -> None:
        if device == "cpu":
            is_limited = self._framework and ADAPTERS[self._framework].needs_affinity
            most = int(os.environ["PJRT_NPROC"]) if is_limited else None
            affinity.take_share(self._adapter.rank, self._adapter.world_size, most)
            return
        facts = self._describe(protocol.Describe(import_framework=True)).framework
        if not facts or not facts.devices.get(device):
            raise Unsupported(f"This build has no {device} device.")
        if len(facts.devices[device]) < self._adapter.world_size:
            raise Unsupported(f"This build sees fewer {device} devices than there are ranks.")
        self._adapter.select(device)

"""What the worker needs from a framework."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Callable, ContextManager

from ..case_view import CaseView
from ..protocol import FrameworkFacts
from ..subjects.subject import Step, Subject, Wait


class Adapter:
    """This class serves a process that has no framework. Subclasses override what they have."""

    stands_in_for: tuple[str, ...] = ()
    """Importing one of these names gives this framework, so that one model file serves both."""
    needs_affinity = False
    """Whether it keeps to its number of threads only if it has no more cores than that."""

    def __init__(self, framework: Any) -> None:
        self.framework = framework
        self.rank = int(os.environ.get("LOCAL_RANK", 0))
        self.world_size = int(os.environ.get("WORLD_SIZE", 1))

    @classmethod
    def before_import(cls) -> None:
        """This is called once, before anything can have imported the framework."""

    def describe(self) -> FrameworkFacts | None:
        if not self.framework:
            return None
        devices = self.devices()
        return FrameworkFacts(
            name=self.framework.__name__,
            version=str(self.framework.__version__),
            path=os.path.dirname(self.framework.__file__),
            commit=str(self.commit() or "") or None,
            driver=_nvidia_driver(),
            devices=devices,
            libraries=self.libraries() if any(devices.values()) else {},
        )

    def commit(self) -> str | None:
        return None

    def devices(self) -> dict[str, list[str]]:
        return {}

    def libraries(self) -> dict[str, str]:
        """Return the versions of the accelerator's libraries. It must open no context."""
        return {}

    def try_device(self, device: str) -> None:
        """Compute something small there, and raise if that fails or is wrong."""

    def used_devices(self, device: str) -> list[int] | None:
        return None

    def allocation_retries(self, device: str) -> int:
        return 0

    def without_tf32(self) -> ContextManager[object]:
        return contextlib.nullcontext()

    def kernel_seconds(self, step: Step, count: int, device: str) -> float | None:
        return None

    def is_module(self, made: Any) -> bool:
        """Tell whether a workload returned a model for which `module_subject` builds the step."""
        return False

    def module_subject(self, made: Any, case: CaseView, execution: str, loop: str) -> Subject:
        raise NotImplementedError

    def leading_shape(self, inputs: Any) -> list[int] | None:
        """Return the shape of the first tensor among a module's inputs."""
        return None

    def select(self, device: str) -> None:
        """Make this rank's device of that kind the current one."""

    def waiter(self, device: str) -> Wait:
        """Return a function that returns when all queued work is done."""
        return lambda: None

    def seed(self, seed: int) -> None:
        """Seed the framework's global generator."""

    def shift_seed(self, shift: int) -> None:
        """Seed the framework's global generator with its last seed plus `shift`."""

    def save_globals(self) -> Callable[[], None]:
        """Return a function that puts process-wide settings back to what they are now."""
        return lambda: None

    def release(self, device: str) -> None:
        """Drop what the framework has cached for the case that just ended."""

    def lacks_kernel(self, error: BaseException, dtype: str) -> bool:
        """Tell whether an error only means that this build does not support the case."""
        return False

    def peak_device_bytes(self, device: str) -> int | None:
        return None

    def profile(self, step: Step, count: int, device: str, trace: str | None) -> dict[str, float]:
        """Return each operator's own seconds in one step, or nothing without a profiler."""
        return {}


def require_right(is_right: bool) -> None:
    if not is_right:
        raise RuntimeError("A product or a convolution of ones came out wrong.")


def _nvidia_driver() -> str | None:
    try:
        with open("/sys/module/nvidia/version") as file:
            return "NVIDIA " + file.read().strip()
    except OSError:
        return None

"""What a test passes to pytest-benchmark's fixture, as a subject."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from ..outputs import outputs_of
from .subject import Step, Subject, Wait


@dataclass(frozen=True)
class BenchmarkCall:
    """The fields are the parameters of `benchmark.pedantic`, in its order and with its defaults."""

    target: Callable[..., Any]
    args: Any = ()
    kwargs: dict[str, Any] | None = None
    setup: Callable[[], Any] | None = None
    teardown: Callable[..., Any] | None = None
    rounds: int = 1
    warmup_rounds: int = 0
    iterations: int = 1


class BenchmarkSubject(Subject):
    """Only the call is timed, as in pytest-benchmark. What it returns is not awaited or drained."""

    def __init__(self, call: BenchmarkCall, is_pedantic: bool, waiter: Callable[[], Wait]) -> None:
        super().__init__()
        self._call, self._waiter = call, waiter
        self._has_stepped = False
        self.first_result: Any = None
        # A test that asks for one call, with nothing to restore its state, may not allow two.
        calls = (call.rounds + call.warmup_rounds) * call.iterations
        self.has_setup = bool(call.setup or call.teardown)
        self.is_single_shot = is_pedantic and calls == 1 and not self.has_setup

    def next_step(self) -> Step:
        return self._bound(self._call.args, self._call.kwargs or {})

    @contextlib.contextmanager
    def set_up_step(self) -> Iterator[Step]:
        call = self._call
        args, kwargs = (call.setup and call.setup()) or (call.args, call.kwargs or {})
        yield self._bound(args, kwargs)
        if call.teardown:
            call.teardown(*args, **kwargs)

    def waiter(self) -> Wait:
        return self._waiter()

    def after_sample(self) -> None:
        if not self._has_stepped:
            self._has_stepped, self.outputs = True, outputs_of(self.first_result)

    def _bound(self, args: Any, kwargs: dict[str, Any]) -> Step:
        step = functools.partial(self._call.target, *args, **kwargs)

        def first_step() -> None:
            self.first_result = step()

        return step if self._has_stepped else first_step

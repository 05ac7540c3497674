"""A plain function as a subject. It is timed to its end, even if a call only starts the work."""

from __future__ import annotations

import collections
import dataclasses
import functools
import importlib
import inspect
import io
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Any, Callable

from ..outputs import outputs_of
from ..protocol import Build
from ..refusals import Misused, Unsupported
from .subject import Step, Subject, Wait

_LEAST_ITEM_S = 2e-4
"""Reading a clock after each item costs under 0.5% of an item that takes this long."""
_KEPT_ITEMS = 256


def require_plain_case(request: Build) -> None:
    """Refuse a case that needs a module."""
    name, case, execution = request.name, request.case, request.execution
    if case["scenario"] == "accuracy" or "optimizer" in case:
        raise Unsupported("This case needs a module, but the workload returned a function.")
    if execution != "eager" and case["execution"] == execution:
        raise Unsupported(f"A plain callable is timed as it is, not under {execution}.")
    if execution != "eager":
        raise Misused(
            f"{name} returned a plain callable, which is timed as it is and cannot be run "
            f"with the execution {execution}. Return a module, or compile it yourself."
        )


class FunctionSubject(Subject):
    """Whatever the function returns is awaited, drained or waited on.

    Looking through a large result can take longer than making it, and would hide a slowdown. So
    later steps look only where the first one found unfinished work.
    """

    def __init__(self, function: Step, waiter: Callable[[], Wait], times_items: bool) -> None:
        """`waiter` gives the framework's way to wait."""
        super().__init__()
        self._function, self._waiter, self._times_items = function, waiter, times_items
        self._first_values: list[Any] = []
        self._is_stream = False
        self._is_async = False
        self._step: Step = self._first_step

    def next_step(self) -> Step:
        return self._step

    def waiter(self) -> Wait:
        return self._waiter()

    def empty_step(self) -> Step:
        if self._step is self._function:
            return lambda: None
        return lambda: _complete(_nothing() if self._is_async else iter(()), id)

    def after_sample(self) -> None:
        values, self._first_values = self._first_values, []
        if values:
            self.outputs = outputs_of(values if self._is_stream else values[0])

    def _first_step(self) -> None:
        function, result = self._function, self._function()
        self._is_async = inspect.isawaitable(result) or isinstance(result, AsyncIterator)
        while inspect.isawaitable(result):
            result = awaited(result)
        self._is_stream = isinstance(result, AsyncIterator) or _is_lazy(result)
        found: set[bool] = set()
        ends: list[float] = []

        def first_look(value: Any) -> None:
            found.add(_wait_for_parts(value))
            if len(ends) < _KEPT_ITEMS:
                self._first_values.append(value)
                ends.append(time.perf_counter())

        _complete(result, self._timing_items(first_look) if self._is_stream else first_look)
        wait: Callable[[Any], object] = _wait_for_parts if any(found) else id
        are_slow = len(ends) > 1 and ends[-1] - ends[0] > _LEAST_ITEM_S * len(ends)
        if self._is_stream and (are_slow or self._times_items):
            wait = self._timing_items(wait)
        elif self._is_stream:
            self.metrics.forget_items()
        is_plain = not (any(found) or self._is_async or self._is_stream)
        self._step = function if is_plain else lambda: _complete(function(), wait)

    def _timing_items(self, wait: Callable[[Any], object]) -> Callable[[Any], None]:
        def on_item(value: Any) -> None:
            wait(value)
            self.metrics.item()

        return on_item


def finished(result: Any) -> Any:
    """Return a call's result once all of its work is done. A stream becomes a list."""
    values: list[Any] = []
    _complete(result, values.append)
    _wait_for_parts(values)
    return values[0] if len(values) == 1 else values


def awaited(awaitable: Any) -> Any:
    return _event_loop().run_until_complete(awaitable)


def _complete(result: Any, wait: Callable[[Any], object]) -> None:
    """Await or drain a result, and call `wait` on each value that this gives."""
    if inspect.isawaitable(result):
        _complete(awaited(result), wait)
    elif isinstance(result, AsyncIterator):
        awaited(_drain(result, wait))
    elif _is_lazy(result):
        collections.deque(map(wait, result), maxlen=0)
    else:
        wait(result)


def _is_lazy(result: Any) -> bool:
    return isinstance(result, Iterator) and not isinstance(result, io.IOBase)


def _wait_for_parts(value: Any) -> bool:
    """Wait for every queued array and coroutine in a value. Return whether there was any.

    An iterator inside a value is the workload's state, such as its batches, and is left alone.
    """
    pending, seen, found = [value], {}, False
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        if hasattr(type(part), "block_until_ready"):
            found = True
            part.block_until_ready()
        elif inspect.iscoroutine(part):
            found = True
            pending.append(awaited(part))
        else:
            pending += _parts(part)
    return found


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.values()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return value if isinstance(value, (tuple, list)) else ()


@functools.lru_cache(maxsize=None)
def _event_loop() -> Any:
    """Return one loop for the process, since a workload's connections and queues belong to it."""
    asyncio = importlib.import_module("asyncio")  # Most workloads need not pay for this import.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


async def _drain(items: AsyncIterator[Any], wait: Callable[[Any], object]) -> None:
    async for item in items:
        wait(item)


async def _nothing() -> None:
    pass

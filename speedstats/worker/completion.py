"""Running a user's step to its end, where calling it only starts the work."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import inspect
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, Callable


class CompletedStep:
    """A callable's step, with whatever it returns awaited, drained or waited on.

    A step whose first result is complete already is called directly from then on, so that it
    pays for no look at its results.
    """

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function
        self._is_async = False
        self.step: Callable[[], object] = self._first_step

    def empty_step(self) -> Callable[[], object]:
        """Return a step that does nothing, at the same cost of calling and completing."""
        if self.step is self._function:
            return lambda: None
        return lambda: complete(_nothing() if self._is_async else iter(()))

    def _first_step(self) -> None:
        result = self._function()
        self._is_async = inspect.isawaitable(result) or isinstance(result, AsyncIterator)
        function = self._function
        self.step = (lambda: complete(function())) if complete(result) else function


def complete(result: Any) -> bool:
    """Finish the work that a result stands for. Return whether there was any."""
    if inspect.isawaitable(result):
        complete(awaited(result))
    elif isinstance(result, AsyncIterator):
        complete(awaited(_listed(result)))
    elif inspect.isgenerator(result) or isinstance(result, (map, filter)):
        for item in result:
            complete(item)
    elif hasattr(type(result), "block_until_ready"):
        result.block_until_ready()
    else:
        return sum(map(complete, _parts(result))) > 0
    return True


def awaited(awaitable: Any) -> Any:
    return _event_loop().run_until_complete(awaitable)


def _parts(result: Any) -> Iterator[Any]:
    if isinstance(result, Mapping):
        yield from result.values()
    elif isinstance(result, (tuple, list)):
        yield from result
    elif dataclasses.is_dataclass(result) and not isinstance(result, type):
        yield from (getattr(result, field.name, None) for field in dataclasses.fields(result))


@functools.lru_cache(maxsize=None)
def _event_loop() -> Any:
    """Return one loop for the process, since a workload's connections and queues belong to it."""
    asyncio = importlib.import_module("asyncio")  # Most workloads need not pay for this import.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


async def _listed(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]


async def _nothing() -> None:
    pass

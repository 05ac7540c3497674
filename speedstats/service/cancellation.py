"""Clean-up that runs to its end, although the task that waits for it is cancelled."""

import asyncio
from collections.abc import Awaitable


async def defer_cancellation(clean_up: Awaitable[object]) -> None:
    """Wait for the clean-up, and only then raise a cancellation that arrived meanwhile.

    `asyncio.shield` would raise at once, so the service could exit in the middle of the clean-up.
    """
    task, cancellation = asyncio.ensure_future(clean_up), None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    task.result()
    if cancellation:
        raise cancellation

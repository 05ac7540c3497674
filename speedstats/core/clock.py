"""A clock for budgets and timeouts, which stands still while speedstats is suspended.

A thread reads it twice a second. A long gap between two readings can then only mean Ctrl-Z,
SIGSTOP or a paused machine.
"""

import functools
import threading
import time

_TICK_S = 0.5
_LONGEST_GAP_S = 2.0


class _Clock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = time.monotonic()
        self._running_s = 0.0
        threading.Thread(target=self._tick, daemon=True).start()

    def read(self) -> float:
        with self._lock:
            before, self._last = self._last, time.monotonic()
            gap_s = self._last - before
            self._running_s += gap_s if gap_s < _LONGEST_GAP_S else _TICK_S
            return self._running_s

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_S)
            self.read()


def now() -> float:
    """Return the seconds for which this process has run since the first call."""
    return _clock().read()


_clock = functools.cache(_Clock)

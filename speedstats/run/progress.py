"""Progress for a person: one line that is rewritten on a terminal, and a plain log elsewhere.

It is written only between trials. An animation would take processor time from the steps.
"""

import contextlib
import math
import shutil
import time
from collections.abc import Callable
from typing import TextIO

from speedstats.core.redaction import output_without_secrets
from speedstats.core.text import counted, one_line
from speedstats.core.units import duration_text
from speedstats.method.sampling import SamplingPlan
from speedstats.results.records import Case

_LOG_INTERVAL_S = 5.0
_TERMINAL_INTERVAL_S = 0.5


class Progress:
    def __init__(self, stream: TextIO | None = None) -> None:
        """Without a stream, nothing is written."""
        self._stream = stream
        self._is_terminal = stream is not None and stream.isatty()
        self._next = 0.0

    def say(self, text: str) -> None:
        """Write a line that stays on the screen."""
        self.close()
        self._write(f"{output_without_secrets(text)}\n")

    def show(self, text: str) -> None:
        text = output_without_secrets(text)
        if self._is_terminal:
            self._write(f"\r\x1b[K{one_line(text)[: shutil.get_terminal_size().columns - 1]}")
        else:
            self._write(f"{one_line(text)}\n")

    def show_trial(
        self,
        *,
        trial: int,
        case: Case,
        settled: int,
        total: int,
        forecast_s: Callable[[bool], float | None],
        most_s: float,
    ) -> None:
        if self._stream is None or time.monotonic() < self._next:
            return
        self._next = time.monotonic() + (
            _TERMINAL_INTERVAL_S if self._is_terminal else _LOG_INTERVAL_S
        )
        batch = f", batch {case.params['batch_size']}" if "batch_size" in case.params else ""
        parts = [
            f"{settled} of {total} settled",
            _time_left(forecast_s(False), forecast_s(True), most_s),
            f"trial {trial} of {case.params.get('test', case.workload)}{batch}",
        ]
        self.show(" | ".join(filter(None, parts)))

    def explain_trial(self, number: int, case: Case, plan: SamplingPlan, seconds: float) -> None:
        trial = (case.candidate.trials or (None,))[-1]
        shared = f"{plan.shared} on one core and " if plan.shared else ""
        warmup = counted(trial.warmup_steps if trial else plan.warmup_steps, "step")
        self.say(
            one_line(
                f"Trial {number} of {case.id} took {seconds:.1f} s: {warmup} of warm-up, then "
                f"samples of {counted(plan.steps_per_sample, 'step')}, {shared}{plan.turns} in "
                f"turns. That is because {plan.reason}."
            )
        )

    def close(self) -> None:
        if self._is_terminal:
            self._write("\r\x1b[K")

    def _write(self, text: str) -> None:
        if self._stream:
            with contextlib.suppress(OSError):  # A closed log must not cost the run.
                self._stream.write(text)
                self._stream.flush()


def _time_left(likely_s: float | None, cautious_s: float | None, most_s: float) -> str:
    """Give a range, since a forecast from an estimate alone is too hopeful for a close case."""
    if likely_s is not None and cautious_s is not None and cautious_s < most_s:
        texts = dict.fromkeys(duration_text(max(each, 1)) for each in (likely_s, cautious_s))
        return f"about {' to '.join(texts)} left"
    return f"at most {duration_text(max(most_s, 1))} left" if math.isfinite(most_s) else ""

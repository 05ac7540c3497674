"""A history of invented nightly runs."""

import random
import re
import time
from dataclasses import replace
from datetime import datetime, timezone

from speedstats.database.engine import open_database
from speedstats.history.adding import add_run
from speedstats.history.records import Placement
from speedstats.method.cases import mark_case
from speedstats.method.outcome import outcome
from speedstats.results.records import Breakdown, Fault, Interval, Measurement, Part, Side, Trial
from tests.reports import examples
from tests.stored import command, jitter, save

MODELS = ("resnet18", "resnet50", "vit_tiny", "gpt_mini")
BATCHES = (1, 8)
PHASES = Breakdown(
    phases=(Part(name="backward", baseline_ms=60, candidate_ms=70),), phase="backward"
)


def sha(night):
    return f"{night + 1:07x}".ljust(40, "c")


def night(number, last, speed=lambda model, night: 1, models=MODELS, **changes):
    """Invent a result. `speed` returns a relative speed, an error's text, or None for no case."""
    rng, head = random.Random(number), examples.result()

    def timed(time_ms):
        trials = (Trial(samples=tuple(time_ms * jitter(rng, 0.02) for _ in range(8))),) * 5
        return Measurement(status="ok", value=time_ms, trials=trials, workload_hash="w")

    def case(model, batch, found):
        named = examples.case(batch, id=f"{model} batch_size={batch}", workload=model)
        if isinstance(found, str):
            fault = Fault(message=found, signature=found, log=f"the log of {found}")
            return replace(named, candidate=Measurement(status="oom", fault=fault))
        ratio = found * jitter(rng, 0.006)
        return replace(
            named,
            baseline=timed(100),
            candidate=timed(100 / ratio),
            relative_speed=Interval(estimate=ratio, low=ratio / 1.012, high=ratio * 1.012),
            breakdown=PHASES if found < 1 else None,
        )

    speeds = {model: found for model in models if (found := speed(model, number))}
    cases = [mark_case(case(m, b, found), head) for m, found in speeds.items() for b in BATCHES]
    at = datetime.fromtimestamp(time.time() // 3600 * 3600 - (last - number) * 86400, timezone.utc)
    facts = {
        "run_id": f"{number:032x}",
        "started_at": at.isoformat(),
        "baseline": Side(target="t", framework="torch", version="2.13.0"),
        "candidate": Side(target="t", framework="torch", version="2.15.0.dev1", commit=sha(number)),
        "outcome": outcome(cases, complete=True, strict=False),
    }
    return examples.result(*cases, **facts | changes)


def add(place, *results, **placed):
    engine = open_database(str(place))
    keys = [add_run(engine, result, Placement(**placed)).key for result in results]
    engine.dispose()
    return keys


def add_nights(place, nights, speed=lambda model, night: 1, last=None, **placed):
    return add(place, *(night(n, last or nights[-1], speed) for n in nights), **placed)


def eventful(model, night):
    """One model slows down on night 20, all spike on night 9, and one fails from night 38."""
    if model == "vit_tiny" and night >= 38:
        return "CUDA out of memory"
    return 0.9 if model == "resnet50" and night >= 20 else 0.7 if night == 9 else 1


def add_table(text, day, *options, name="table.csv"):
    """Add a table as the run of that day of January 2020, and return its key."""
    run = command("history", "add", save(text, name), "--date", f"2020-01-{day:02}", *options)
    assert run.status == 0, run.err
    return re.search(r"as run (\w+)", run.out)[1]


def failure_table(models):
    rows = (f"{model},fp16,RuntimeError: XPU out of memory\n" for model in models)
    return "Model,Dtype,Error\n" + "".join(rows)

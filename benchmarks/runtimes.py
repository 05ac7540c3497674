"""Whether JAX and ONNX Runtime are timed rightly. Run it on an idle machine with Linux.

Usage: .venv/bin/python -m benchmarks.runtimes [loops] [jax] [onnxruntime]
"""

import argparse
import contextlib
import os
import random
import statistics
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import speedstats
from speedstats.core.children import scratch_folder
from speedstats.measure import exports, launch
from speedstats.measure.side_workloads import loaded_by
from speedstats.measure.trial import build, process_key
from speedstats.measure.worker_pool import Export, WorkerPool
from speedstats.plan.axes import Matrix
from speedstats.plan.cases import PlannedCase
from speedstats.plan.job import make_job
from speedstats.plan.options import Options, SideOptions
from speedstats.run.planning import draft_cases
from speedstats.run.preparing import prepare_sides
from speedstats.run.progress import Progress
from speedstats.run.setups import side_setups
from speedstats.targets.variables import process_environment
from speedstats.worker.protocol import Time

ROOT = Path(__file__).parent.parent
CASES = [
    ("jax", "resnet18", "training"),
    ("jax", "gpt_mini", "training"),
    ("jax", "gpt_mini", "inference"),
    ("onnxruntime", "resnet18", "inference"),
    ("onnxruntime", "gpt_mini", "inference"),
]
ROUNDS, SAMPLE_S, RUNS = 24, 0.15, 10
Timer = Callable[[int], float]


def loops() -> Iterator[str]:
    """Alternate samples between a worker and a hand-written loop under each allocator."""
    for framework, model, mode in CASES:
        with _built(framework, model, mode) as (pool, case), contextlib.ExitStack() as stack:
            setup = pool.setups["candidate"]
            words = [loaded_by(setup, case.workload).name, mode, str(case.params["input_shape"])]
            words = [_onnx_file(pool, case)] if setup.exporter else words
            command = [str(setup.target.python), "benchmarks/workloads/hand_loop.py", framework]
            env = process_environment(setup.target) | {"PJRT_NPROC": "1", "PYTHONPATH": str(ROOT)}
            steady, system = _ratios(
                _worker(pool),
                *(
                    stack.enter_context(_hand_loop(command + words, env | allocator))
                    for allocator in (launch.STEADY_ALLOCATOR, {})
                ),
            )
        yield (
            f"{framework} {model} {mode}: {steady:.3f} times the loop's time under the same "
            f"allocator, and {system:.3f} times its time under the system's"
        )


def identical_in_jax() -> Iterator[str]:
    yield _against_itself("jax", "gpt_mini", "--mode=inference", "--input-shape=1x32")


def identical_in_onnxruntime() -> Iterator[str]:
    with _built("onnxruntime", "resnet18", "inference") as (pool, case):
        yield _against_itself("onnxruntime", _onnx_file(pool, case))


def _against_itself(framework: str, workload: str, *options: str) -> str:
    results = [
        speedstats.compare(
            workload, baseline=framework, budget="40s", options=["--threads=1", *options]
        )
        for _ in range(RUNS)
    ]
    markers = Counter(result.cases[0].marker for result in results)
    seconds = statistics.median(result.duration_s or 0 for result in results)
    return f"{framework} against itself: {dict(markers)}, in a median of {seconds:.0f} s"


@contextlib.contextmanager
def _built(framework: str, model: str, mode: str) -> Iterator[tuple[WorkerPool, PlannedCase]]:
    axes: Matrix = {"mode": (mode,), "batch_size": (2,)}
    side = SideOptions(target=framework)
    job = make_job(Options(workloads=(model,), baseline=None, candidate=side, axes=axes, threads=1))
    (case,) = draft_cases(job)
    with scratch_folder() as scratch:
        setups = side_setups(job, prepare_sides(job, [case], Progress()), scratch)
        pool = WorkerPool(setups, 300, random.Random(0))
        try:
            pool.use(process_key(case))
            build(pool, case)
            yield pool, case
        finally:
            pool.clear()


def _onnx_file(pool: WorkerPool, case: PlannedCase) -> str:
    export = exports.exported(pool, "candidate", case)
    assert isinstance(export, Export), export
    return str(export.folder / exports.MODEL)


def _worker(pool: WorkerPool) -> Timer:
    core = min(os.sched_getaffinity(0))
    return lambda steps: pool.ask("candidate", Time(steps, core=core))[0].seconds / steps


@contextlib.contextmanager
def _hand_loop(command: list[str], env: Mapping[str, str]) -> Iterator[Timer]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as loop:

        def timer(steps: int) -> float:
            assert loop.stdin and loop.stdout
            print(steps, file=loop.stdin, flush=True)
            return float(loop.stdout.readline())

        yield timer


def _ratios(*timers: Timer) -> list[float]:
    """Return the median ratio of the first timer's time to each other one's."""
    for timer in timers:
        timer(3)
    steps, rounds = max(round(SAMPLE_S / timers[0](1)), 1), []
    for _ in range(ROUNDS):
        seconds = {timer: timer(steps) for timer in random.sample(timers, len(timers))}
        rounds.append([seconds[timers[0]] / seconds[timer] for timer in timers[1:]])
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


if __name__ == "__main__":
    parts = {"loops": loops, "jax": identical_in_jax, "onnxruntime": identical_in_onnxruntime}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    for name in parser.parse_args().parts or parts:
        for line in parts[name]():
            print(line, flush=True)

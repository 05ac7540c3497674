"""Sampling both sides of a slower case, to find the functions and lines that take longer."""

from collections.abc import Mapping
from pathlib import Path

from speedstats.causes.slow_functions import Profile, slower_functions
from speedstats.frameworks import find_framework
from speedstats.measure import sampler
from speedstats.measure.source_lines import Sources
from speedstats.measure.trial import process_key
from speedstats.measure.worker_pool import WorkerPool, folder_of
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import FunctionTime


def functions(
    pool: WorkerPool,
    case: PlannedCase,
    step_ms: Mapping[str, float],
    median_ratio: float,
    seconds: float,
) -> tuple[FunctionTime, ...]:
    """Take about that long in all, or one run of a command a side. Raise `NoSamples`.

    `median_ratio` is how many times as long the candidate's median step took in the trials.
    """
    sources, sampled_s = {}, {}
    for role, setup in pool.setups.items():
        if case.workload.kind == "command":
            sampled = sampler.sample_command(pool, role, case.workload)
        else:
            sampled = sampler.sample_steps(pool, role, seconds / 2)
        _, neighbours = process_key(case).location(setup.target)
        folders = [folder_of(case.workload.folder, setup.target)]
        folders += [Path(neighbours)] if case.workload.is_file and neighbours else []
        sources[role] = Sources(sampled.stacks, setup.target.checkout, folders)
        sampled_s[role] = sampled.step_s
    # The sampled steps can miss the slowdown, if it is rare or outside Python. Scaling them up
    # would then blame whatever did run, so only a function whose share has grown can be named.
    growth = step_ms["candidate"] / step_ms["baseline"] - 1
    ratio = sampled_s["candidate"] / sampled_s["baseline"]
    if case.workload.kind != "command":
        # A worker is sampled for all of each step. A slowdown of the median step is therefore in
        # the samples, even if noise hides it in their own times.
        ratio = max(ratio, median_ratio)
    is_reproduced = ratio >= 1 + growth / 2
    baseline, candidate = sources["baseline"], sources["candidate"]
    found = slower_functions(
        Profile(baseline.stacks(candidate), step_ms["baseline"]),
        Profile(candidate.stacks(baseline), step_ms["candidate" if is_reproduced else "baseline"]),
    )
    # An accelerator or a compiled program runs behind the host, so its time shows at whichever
    # line next waits for it.
    framework = find_framework(pool.setups["candidate"].target.framework)
    is_in_step = case.given["device"] == "cpu" and not (framework and framework.is_compiler)
    return tuple(each for each in found if each.is_edited or is_in_step)

"""Measuring a suite here, or spread over a Ray cluster."""

import importlib.util
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from speedstats.core.errors import InputError
from speedstats.core.files import require_writable
from speedstats.core.text import counted
from speedstats.distributed.merging import difference, joined
from speedstats.distributed.project_bundle import pack
from speedstats.plan.job import Job, make_job
from speedstats.plan.options import Options
from speedstats.results import store
from speedstats.results.records import Case, Notice, Result
from speedstats.run.comparison import Interrupted, compare
from speedstats.run.planning import likely_cases
from speedstats.run.preparing import side_specs
from speedstats.run.progress import Progress

if TYPE_CHECKING:
    from speedstats.distributed.ray_cluster import Cluster, Task

_TASKS_A_NODE = 2
"""More tasks would lose less work when a node dies, but each has to start its own processes."""


def measure(options: Options, progress: Progress | None = None) -> Result:
    """Raise InputError for bad input, and Interrupted on Ctrl-C."""
    progress = progress or Progress()
    if not options.ray:
        return compare(options, progress)
    if not importlib.util.find_spec("ray"):
        raise InputError("--ray needs Ray. Install speedstats[ray], here and on each node.")
    from speedstats.distributed.ray_cluster import connect

    likely_cases(job := make_job(options))
    side_specs(job)
    if options.out:
        require_writable(options.out)
    bundle = pack(job, progress.say)
    progress.say(f"Joining the Ray cluster at {options.ray}")
    with connect(options.ray, bundle) as cluster:
        if (busy := cluster.busy_cpus()) > 0:
            progress.say(f"Other work holds {busy:g} of its CPUs. A task waits for a whole node.")
        progress.say(f"Planning on one of {counted(len(cluster.nodes()), 'node')}")
        on_nodes = _with_device(bundle.options, job, cluster)
        planned = _plan(on_nodes, job, cluster)
        result = _spread(planned, on_nodes, job, cluster, progress) if planned.cases else planned
    if options.out:
        store.save(result, options.out)
    return result


def _with_device(options: Options, job: Job, cluster: "Cluster") -> Options:
    """Choose one device for all nodes. Otherwise each would choose its own and plan other cases."""
    if job.values("device"):
        return options
    device = next((each for each in ("cuda", "xpu", "mps") if cluster.nodes(each)), "cpu")
    return replace(options, axes={**options.axes, "device": (device,)})


def _plan(options: Options, job: Job, cluster: "Cluster") -> Result:
    from speedstats.distributed.ray_cluster import Task

    devices = [str(each) for each in job.values("device") or options.axes["device"]]
    ranks = max((int(each) for each in job.values("world_size")), default=1)
    if lacking := [device for device in devices if not cluster.nodes(device, ranks)]:
        raise InputError(
            f"No node of the cluster has {ranks} × {lacking[0]}. Add one, or leave those cases out."
        )
    device = next((each for each in devices if each != "cpu"), "cpu")
    (planned,) = cluster.run([Task(options=options, device=device, ranks=ranks, is_timed=False)])
    if isinstance(planned, str):
        raise InputError(planned)
    targets = {role: spec.text for role, spec in side_specs(job).items()}
    sides = {role: replace(getattr(planned, role), target=text) for role, text in targets.items()}
    return replace(planned, **sides)


def _spread(
    planned: Result, options: Options, job: Job, cluster: "Cluster", progress: Progress
) -> Result:
    started, order = time.monotonic(), {case.id: n for n, case in enumerate(planned.cases)}
    parts: list[Result] = []
    gaps: list[Notice] = []

    def so_far() -> Result:
        # The node that planned has loaded every workload, so it describes the sides best.
        result = joined(planned, parts, order, gaps)
        return replace(result, run_id=planned.run_id, duration_s=time.monotonic() - started)

    try:
        for part in cluster.run(_tasks(planned, options, job, cluster)):
            if reason := part if isinstance(part, str) else _why_left_out(planned, part):
                gaps.append(Notice(code="node", message=reason))
            elif isinstance(part, Result):
                parts.append(part)
            progress.say(f"{sum(len(each.cases) for each in parts)} of {len(order)} cases are done")
            if job.options.out:
                store.save(so_far(), job.options.out)
    except KeyboardInterrupt:
        raise Interrupted(so_far()) from None
    return so_far()


def _why_left_out(planned: Result, part: Result) -> str:
    if faults := [side.fault for side in (part.baseline, part.candidate) if side and side.fault]:
        return f"On one node: {faults[0].message}"
    found = difference(planned, part)
    return f"A node's cases are left out, since it differs in {found}." if found else ""


def _tasks(planned: Result, options: Options, job: Job, cluster: "Cluster") -> list["Task"]:
    from speedstats.distributed.ray_cluster import Task

    groups: dict[tuple[str, int], list[Case]] = {}
    for case in planned.cases:
        device = str(case.params.get("device", "cpu"))
        ranks = 1 if device == "cpu" else int(case.params.get("world_size", 1))
        groups.setdefault((device, ranks), []).append(case)
    tasks = []
    for (device, ranks), cases in groups.items():
        nodes = max(len(cluster.nodes(device, ranks)), 1)
        for own in _split(cases, _TASKS_A_NODE * nodes):
            share = min(nodes * len(own) / len(planned.cases), 1)
            budget_s = job.budget_s and job.budget_s * share
            ids = frozenset(case.id for case in own)
            narrowed = replace(options, only=ids, plan=planned.plan, budget_s=budget_s)
            tasks.append(Task(options=narrowed, device=device, ranks=ranks))
    return tasks


def _split(cases: Sequence[Case], most: int) -> list[Sequence[Case]]:
    """Keep neighbours together, since they tend to share a workload."""
    size = math.ceil(len(cases) / most)
    return [cases[start : start + size] for start in range(0, len(cases), size)]

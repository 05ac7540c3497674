"""How each side is to be run, and the record of that."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speedstats.measure import launch
from speedstats.measure.launch import SideSetup
from speedstats.plan import axes
from speedstats.plan.job import Job
from speedstats.results.records import ParamValue, Revision, Side
from speedstats.run.preparing import Prepared
from speedstats.run.turn import Turn

_ONLY_CPU = {"JAX_PLATFORMS": "cpu"}
"""Unlike the other frameworks, JAX computes on a GPU without being asked to."""


def side_setups(
    job: Job, prepared: Prepared, scratch: Path, turn: Turn | None = None
) -> dict[str, SideSetup]:
    setups: dict[str, SideSetup] = {}
    # The names are equally long, since even the environment's size can move a program's speed.
    for (role, side), name in zip(job.sides.items(), "ab", strict=False):
        (scratch / name).mkdir()
        setup = SideSetup(
            target=prepared.targets[role],
            execution=side.execution or "eager",
            allocator=launch.usable_allocator(job.options.allocator),
            injected_slowdown=side.injected_slowdown,
            threads=side.threads or job.threads,
            memory_limit_bytes=job.options.memory_limit_bytes,
            folder=scratch / name,
            workload=job.own_workloads.get(role),
            overrides=side.overrides,
            gpus=turn.gpus if turn else (),
            gpu_variables=_ONLY_CPU if _names_only_cpu(job) else turn.variables if turn else {},
        )
        if target := prepared.exporters.get(role):
            # Two sides with one exporter share its files.
            is_shared = target == prepared.exporters.get("baseline")
            folder = scratch / f"exports-{'a' if is_shared else name}"
            folder.mkdir(exist_ok=True)
            exporter = replace(
                setup, target=target, allocator="system", memory_limit_bytes=None, folder=folder
            )
            setup = replace(setup, exporter=exporter, exported=prepared.exported[role])
        setups[role] = setup
    return setups


def _names_only_cpu(job: Job) -> bool:
    return all(matrix.get("device") == ("cpu",) for matrix in job.matrices)


def side_records(job: Job, setups: Mapping[str, SideSetup]) -> dict[str, Side]:
    """A setting that either side has for itself is recorded for both, so a report can show both."""
    ranks = int(next(iter(job.values("world_size")), 1))
    chosen = {role: _chosen(job, role) for role in setups}
    keys, records = [key for own in chosen.values() for key in own], {}
    for role, setup in setups.items():
        target, checkout = setup.target, setup.target.checkout
        threads = launch.threads_per_rank(setup, ranks)
        settings = _shared(job, setup, threads) | chosen[role]
        records[role] = Side(
            target=target.spec,
            origin=target.origin,
            pin=target.pin,
            framework=target.framework,
            python=str(target.python),
            execution=setup.execution,
            threads=threads,
            env=dict(target.env),
            settings={key: axes.text(settings[key]) for key in keys if key in settings},
            revision=Revision(commit=checkout.commit, changes=checkout.changes)
            if checkout
            else None,
        )
    return records


def _chosen(job: Job, role: str) -> dict[str, ParamValue]:
    side, workload = job.sides[role], job.own_workloads.get(role)
    named = {
        "workload": workload and workload.label,
        "threads": side.threads,
        "packages": " ".join(side.packages),
    }
    return {**{key: value for key, value in named.items() if value}, **side.overrides}


def _shared(job: Job, setup: SideSetup, threads: int | None) -> dict[str, ParamValue]:
    """Return the values that all of the cases give a side which has none of its own."""
    names = {axis for matrix in job.matrices for axis in matrix}
    found = {axis: values[0] for axis in names if len(values := job.values(axis)) == 1}
    usual: dict[str, ParamValue] = {"threads": threads} if threads else {}
    if "dtype" not in names:
        usual["dtype"] = axes.DEFAULTS["dtype"]
    return usual | found

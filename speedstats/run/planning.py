"""Settling a run's device and cases, which needs a first look inside the targets."""

from collections.abc import Sequence

from speedstats.core.errors import InputError
from speedstats.frameworks import find_framework
from speedstats.measure import machine
from speedstats.measure.attempt import Attempt
from speedstats.measure.probe import WorkloadProbe, describe_sides, probe_workload
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan import checks, gates
from speedstats.plan.cases import (
    MODULE_PARAMS,
    Form,
    PlannedCase,
    is_selected,
    plan_cases,
    require_some,
)
from speedstats.plan.job import Job
from speedstats.plan.options import Device
from speedstats.results.records import Notice
from speedstats.run.accelerator import cases_on_devices
from speedstats.run.discovery import Discovery
from speedstats.run.progress import Progress
from speedstats.run.provenance import note_frameworks, note_imports
from speedstats.run.shards import keep_share
from speedstats.run.state import RunState
from speedstats.worker.protocol import Description

_IGNORED_AXES = (
    (
        ("bundle", "callable"),
        {"batch_size", "input_shape", "image_size"},
        "makes its own inputs, so the batch size and shape",
    ),
    (("callable",), {"dtype", "mode"}, "is timed as it is, so the dtype and mode"),
)


def draft_cases(job: Job, device: Device = "cpu") -> list[PlannedCase]:
    """List and check the cases without a target, as if every workload took a `case`.

    `device` is for the cases that name none.
    """
    forms: dict[str, Form] = dict.fromkeys(job.workloads, "case")
    cases = plan_cases(job, forms, device, is_draft=True)
    checks.check_job(job, cases, machine.usable_cores())
    return cases


def likely_cases(job: Job) -> list[PlannedCase]:
    """List the cases that may be run, whichever device turns out to be there."""
    cases = draft_cases(job) or draft_cases(job, "cuda")
    if not any("=" in text for text in job.options.filters):  # A device or shape may yet match.
        require_some(cases, job)
    return cases


def plan_run(
    pool: WorkerPool, state: RunState, likely: Sequence[PlannedCase], progress: Progress
) -> None:
    """Add every case to the state. A lone workload's processes go on to the first trial."""
    job, named = state.job, state.job.values("device")
    must_choose = any("device" not in matrix for matrix in job.matrices)
    world_sizes = {case.workload.label: case.world_size for case in reversed(likely)}
    probes: dict[str, WorkloadProbe] = {}
    described: dict[str, Description] = {}
    for label, workload in job.workloads.items():
        if (job.options.filters or job.options.only) and likely and label not in world_sizes:
            continue
        progress.show(f"Loading {label}")
        probe = probes[label] = probe_workload(pool, workload, world_sizes.get(label, 1))
        needs_devices = bool({*named} - {"cpu"}) or (must_choose and probe.form == "case")
        _require_usable_settings(job, probe)
        is_command = workload.kind == "command"
        found = describe_sides(
            pool,
            workload.source,
            import_framework=needs_devices or is_command or job.options.resume,
        )
        described |= {role: d for role, d in found.items() if d.framework or role not in described}
        note_imports(pool, state)
        if is_command:
            pool.clear()  # A command's peak memory starts from that of the process that starts it.
    if len(probes) > 1 and any(probe.form != "case" for probe in probes.values()):
        pool.clear()
    note_frameworks(state, described)
    seen = {role: d.framework.devices if d.framework else {} for role, d in described.items()}
    fewest_ranks = min((case.world_size for case in likely), default=1)
    cases = cases_on_devices(pool, state, probes, seen, fewest_ranks)
    require_some(cases, job)
    checks.check_search(job, cases)
    discovery, seen_ids = Discovery(pool, state, progress), set()
    for case in cases:
        probe = probes[case.workload.label]
        for each in discovery.cases_of(case.with_own_inputs(probe.shape), probe):
            # Two pytest workloads may list the same test.
            if (each.faults or is_selected(job, each.planned)) and each.planned.id not in seen_ids:
                seen_ids.add(each.planned.id)
                entry = state.add(each.planned, each.hashes)
                if each.faults:
                    state.record_one(entry, Attempt(faults=each.faults))
    discovery.metrics.require_all_found()
    cases = [entry.planned for entry in state.entries]
    require_some(cases, job)
    keep_share(state)
    for label, probe in probes.items():
        _warn_of_ignored_axes(state, label, probe)
    for notice in (*gates.ended_mutes(job, cases), *gates.idle_gates(job, cases)):
        state.warn(notice)
    _warn_of_too_few_cores(state, cases)


def _require_usable_settings(job: Job, probe: WorkloadProbe) -> None:
    for role, form in probe.forms.items() if len(job.workloads) == 1 else ():
        side = job.sides[role]
        unusable = [*side.params] if form != "case" else []
        unusable = [name for name in unusable if form == "callable" or name not in MODULE_PARAMS]
        unusable += ["dtype"] if side.dtype and form == "callable" else []
        if unusable:
            raise InputError(
                f"{job.workloads_of(role)[0].label} cannot get the {role}'s {unusable[0]}. Give "
                f"its function a parameter named case, and read case.{unusable[0]}."
            )


def _warn_of_ignored_axes(state: RunState, label: str, probe: WorkloadProbe) -> None:
    for forms, axes, reason in _IGNORED_AXES:
        if probe.form in forms and state.job.options.axes.keys() & axes and not probe.faults:
            state.warn(
                Notice(
                    code="own_inputs",
                    message=f"{label} {reason} that you gave do not apply to it.",
                    remedy="Give its function a parameter named case to receive them.",
                )
            )


def _warn_of_too_few_cores(state: RunState, cases: Sequence[PlannedCase]) -> None:
    frameworks = filter(None, (find_framework(side.framework) for side in state.sides.values()))
    threads, cores = (
        max((each.host_threads for each in frameworks), default=1),
        machine.usable_cores(),
    )
    ranks = max(case.world_size for case in cases)
    needed = max(c.world_size * (1 if c.given["device"] == "cpu" else threads) for c in cases)
    if ranks > cores:
        message = (
            f"There are more ranks ({ranks}) than cores ({cores}), so the times include "
            "ranks waiting for each other."
        )
        state.warn(
            Notice(
                code="ranks", message=message, remedy=f"Use --world-size {cores}, or more cores."
            )
        )
    elif needed > cores:
        message = f"Keeping the accelerator busy takes {needed} threads, on {cores} cores."
        state.warn(Notice(code="ranks", message=message, remedy="Use more cores."))

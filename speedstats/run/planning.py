"""Settling a run's device and cases, which needs a first look inside the targets."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from speedstats.measure import machine
from speedstats.measure.probe import Survey, describe_sides, survey_workload
from speedstats.measure.worker_pool import Bench
from speedstats.plan import checks, gates
from speedstats.plan.cases import Form, PlannedCase, plan_cases, require_some
from speedstats.plan.devices import choose_device
from speedstats.plan.job import Job
from speedstats.plan.options import Device, Options
from speedstats.plan.workloads import Workload
from speedstats.results.records import Notice
from speedstats.run.progress import Progress
from speedstats.run.provenance import note_imports
from speedstats.run.state import Ledger


def draft_cases(job: Job, device: Device = "cpu") -> list[PlannedCase]:
    """The cases as far as they are known without a target, and checked: as if every workload
    took the case, on that device where none is named."""
    forms: dict[str, Form] = dict.fromkeys(job.workloads, "case")
    cases = plan_cases(job, forms, device, is_draft=True)
    checks.check_job(job, cases, machine.usable_cores())
    return cases


def likely_cases(job: Job) -> list[PlannedCase]:
    """Those that may be run, whichever device turns out to be there."""
    cases = draft_cases(job) or draft_cases(job, "cuda")
    if not any("=" in text for text in job.options.filters):  # A device or shape may yet match.
        require_some(cases, job)
    return cases


def plan_run(
    bench: Bench, ledger: Ledger, likely: Sequence[PlannedCase], progress: Progress
) -> None:
    """Enter every case in the ledger. A lone workload's processes go on to the first trial."""
    job, named = ledger.job, ledger.job.values("device")
    is_open = any("device" not in matrix for matrix in job.matrices)
    world_sizes = {case.workload.label: case.world_size for case in reversed(likely)}
    surveys: dict[str, Survey] = {}
    described: dict[str, dict[str, Any]] = {}
    for label, workload in job.workloads.items():
        if (job.options.filters or job.options.only) and likely and label not in world_sizes:
            continue
        progress.show(f"Loading {label}")
        survey = surveys[label] = survey_workload(bench, workload, world_sizes.get(label, 1))
        force = bool({*named} - {"cpu"}) or (is_open and survey.form == "case")
        found = describe_sides(bench, workload.source, force=force or job.options.resume)
        for role, facts in found.items():
            described[role] = described.get(role, {}) | facts
        note_imports(bench, ledger)
    if len(surveys) > 1 and any(survey.form != "case" for survey in surveys.values()):
        bench.clear()
    ledger.describe(described)
    seen = {role: found.get("devices", {}) for role, found in described.items()}
    ranks = max((case.world_size for case in likely), default=1)
    # Of several devices, one that a side lacks only makes its cases unsupported.
    wanted = cast(Device, named[0]) if len(named) == 1 and not is_open else None
    device = choose_device(wanted, ranks, seen) if wanted or is_open else "cpu"
    accelerators = (_accelerator(seen, str(each)) for each in (device, *named))
    ledger.set_machine(machine.describe(next(filter(None, accelerators), None)))
    cases = plan_cases(job, {label: survey.form for label, survey in surveys.items()}, device)
    require_some(cases, job)
    checks.check_search(job, cases)
    for case in cases:
        survey = surveys[case.workload.label]
        ledger.add(case.with_shape(survey.shape), survey.hashes, survey.faults)
    ledger.keep_share()
    for label, survey in surveys.items():
        _warn_of_ignored_shape(ledger, job.workloads[label], survey, job.options)
    for notice in (*gates.ended_mutes(job, cases), *gates.idle_gates(job, cases)):
        ledger.warn(notice)
    _warn_of_crowding(ledger, ranks)


def _accelerator(seen: Mapping[str, Mapping[str, list[str]]], device: str) -> str | None:
    return next((names[0] for each in seen.values() if (names := each.get(device))), None)


def _warn_of_ignored_shape(
    ledger: Ledger, workload: Workload, survey: Survey, options: Options
) -> None:
    is_asked = options.axes.keys() & {"batch_size", "input_shape", "image_size"}
    if is_asked and survey.form in ("bundle", "callable") and not survey.faults:
        ledger.warn(
            Notice(
                code="own_inputs",
                message=f"{workload.label} makes its own inputs, so the batch size and shape "
                "that you gave do not apply to it.",
                remedy="Give its function a parameter named case to receive them.",
            )
        )
    if survey.form == "callable" and options.axes.keys() & {"dtype", "mode"} and not survey.faults:
        ledger.warn(
            Notice(
                code="own_inputs",
                message=f"{workload.label} is timed as it is, so the dtype and mode that you gave "
                "do not apply to it.",
                remedy="Give its function a parameter named case to receive them.",
            )
        )


def _warn_of_crowding(ledger: Ledger, ranks: int) -> None:
    if ranks > (cores := machine.usable_cores()):
        ledger.warn(
            Notice(
                code="ranks",
                message=f"There are more ranks ({ranks}) than cores ({cores}), so the times "
                "include ranks waiting for each other.",
                remedy=f"Use --world-size {cores}, or more cores.",
            )
        )

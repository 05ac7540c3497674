"""Settling a run's device and cases, which needs a first look inside the targets."""

from collections.abc import Mapping
from typing import Any

from speedstats.measure import machine
from speedstats.measure.bench import Bench
from speedstats.measure.survey import Survey, describe_sides, survey_workload
from speedstats.plan.cases import plan_cases
from speedstats.plan.devices import choose_device
from speedstats.plan.options import Options
from speedstats.plan.workloads import Workload
from speedstats.results.records import Notice
from speedstats.workflows.ledger import Ledger
from speedstats.workflows.progress import Progress


def plan_run(
    bench: Bench, ledger: Ledger, workloads: list[Workload], options: Options, progress: Progress
) -> None:
    """Enter every case in the ledger. A lone workload's processes go on to the first trial."""
    surveys: dict[Workload, Survey] = {}
    described: dict[str, dict[str, Any]] = {}
    for workload in workloads:
        progress.show(f"Loading {workload.label}")
        survey = surveys[workload] = survey_workload(bench, workload, options.world_sizes[0])
        needs_devices = options.device not in (None, "cpu") or (
            options.device is None and survey.form == "case"
        )
        for role, found in describe_sides(bench, workload.source, force=needs_devices).items():
            described[role] = described.get(role, {}) | found
    if len(workloads) > 1:
        bench.clear()
    ledger.describe(described)
    seen = {role: found.get("devices", {}) for role, found in described.items()}
    device = choose_device(options.device, max(options.world_sizes), seen)
    ledger.set_machine(machine.describe(_accelerator(seen, device)))
    for workload, survey in surveys.items():
        for case in plan_cases(workload, survey.form, options, device):
            ledger.add(case.with_shape(survey.shape), survey.hashes, survey.faults)
        _warn_of_ignored_shape(ledger, workload, survey, options)
    _warn_of_crowding(ledger, options)


def _accelerator(seen: Mapping[str, Mapping[str, list[str]]], device: str) -> str | None:
    return next((names[0] for each in seen.values() if (names := each.get(device))), None)


def _warn_of_ignored_shape(
    ledger: Ledger, workload: Workload, survey: Survey, options: Options
) -> None:
    is_asked = options.batch_sizes or options.input_shape or options.image_size
    if is_asked and survey.form in ("bundle", "callable") and not survey.faults:
        ledger.warn(
            Notice(
                code="own_inputs",
                message=f"{workload.label} makes its own inputs, so the batch size and shape "
                "that you gave do not apply to it.",
                remedy="Give its function a parameter named case to receive them.",
            )
        )


def _warn_of_crowding(ledger: Ledger, options: Options) -> None:
    ranks, cores = max(options.world_sizes), machine.usable_cores()
    if ranks > cores:
        ledger.warn(
            Notice(
                code="ranks",
                message=f"There are more ranks ({ranks}) than cores ({cores}), so the times "
                "include ranks waiting for each other.",
                remedy=f"Use --world-size {cores}, or more cores.",
            )
        )

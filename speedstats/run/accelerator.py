"""Settling which device a run uses, and how, or stopping with the cause and the way out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from speedstats.core import gpus
from speedstats.core.errors import InputError
from speedstats.frameworks import find_framework
from speedstats.measure import device_check, machine
from speedstats.measure.probe import WorkloadProbe
from speedstats.measure.trial import build, process_key
from speedstats.measure.worker_pool import WorkerPool
from speedstats.plan.cases import PlannedCase, plan_cases
from speedstats.plan.devices import choose_device
from speedstats.plan.options import Device
from speedstats.results.records import Accelerator, Notice, Tf32
from speedstats.run.state import RunState
from speedstats.targets import hardware
from speedstats.worker.protocol import ListUsedDevices, Time

Seen = Mapping[str, Mapping[str, Sequence[str]]]
"""For each role, the names of the devices of each kind."""
_EXCLUSIVE = Notice(
    code="apart",
    message="The GPU admits one process at a time, so whole processes took turns.",
)


def cases_on_devices(
    pool: WorkerPool,
    state: RunState,
    probes: Mapping[str, WorkloadProbe],
    seen: Seen,
    fewest_ranks: int,
) -> list[PlannedCase]:
    job, named = state.job, [str(each) for each in state.job.values("device")]
    must_choose = any("device" not in matrix for matrix in job.matrices)
    # Of several devices, one that a side lacks only makes its cases unsupported.
    wanted = cast(Device, named[0]) if len(named) == 1 and not must_choose else None
    device = choose_device(wanted, fewest_ranks, seen) if wanted or must_choose else "cpu"
    if must_choose and device == "cpu" and any(w.kind != "command" for w in job.all_workloads):
        _refuse_idle_gpu(state, seen)
    forms = {label: probe.form for label, probe in probes.items()}
    cases = plan_cases(job, forms, device)
    if must_choose and device != "cpu":
        functions = {c.workload.label: c for c in cases if forms[c.workload.label] == "callable"}
        on_cpu = {label for label, case in functions.items() if _stays_on_cpu(pool, state, case)}
        cases = plan_cases(job, forms, device, on_cpu=on_cpu)
    kinds = [kind for kind in dict.fromkeys(c.given["device"] for c in cases) if kind != "cpu"]
    if kinds:
        pool.clear()  # What was built so far knew of no device, and may have taken the wrong one.
        _require_working(pool, kinds, seen)
        _use_accelerator(pool, state, kinds[0])
    _describe_machine(pool, state, kinds, seen)
    return cases


def _refuse_idle_gpu(state: RunState, seen: Seen) -> None:
    """A verdict for the CPU would be taken for one about the GPU."""
    frameworks = {role: find_framework(state.sides[role].framework) for role in seen}
    blind = [role for role, devices in seen.items() if not any(devices.values())]
    # Every Mac has a GPU, which few frameworks are meant to use.
    is_any_seen = any(names for own in seen.values() for k, names in own.items() if k != "mps")
    if not (blind and all(frameworks.values()) and (framework := frameworks[blind[0]])):
        return
    found = hardware.unreachable_gpu()
    if gpu := hardware.usable_gpu() or ("a GPU" if is_any_seen else None):
        fact = f"{gpu}, which the {blind[0]}'s {framework.display_name} cannot use"
        found = fact, framework.device_advice
    if found:
        raise InputError(
            f"This machine has {found[0]}. {found[1]} To measure on the CPU, add --device cpu."
        )


def _stays_on_cpu(pool: WorkerPool, state: RunState, case: PlannedCase) -> bool:
    """Tell whether no side's function uses the accelerator. Warn if that holds for one side only.

    It is run as if on the CPU, so that nothing but itself can have touched a device.
    """
    if case.workload.is_program:
        return False
    device, idle = case.given["device"], []
    for role in [*pool.setups]:
        with pool.only([role]) as alone:
            alone.use(process_key(case))
            build(alone, replace(case, given={**case.given, "device": "cpu"}))
            alone.ask(role, Time(steps=1))
            used = alone.ask(role, ListUsedDevices(device))
        if used and all(each == [] for each in used):
            idle.append(role)
    if 0 < len(idle) < len(pool.setups):
        message = (
            f"The {idle[0]} did not use the {device} device in a step of {case.workload.label}, "
            "so the CPU may be compared with that device."
        )
        remedy = "Move its work to the device, or add --device cpu."
        state.warn(Notice(code="idle_device", message=message, remedy=remedy))
    return len(idle) == len(pool.setups)


def _require_working(pool: WorkerPool, kinds: Sequence[str], seen: Seen) -> None:
    for role, kind in ((r, kind) for r, own in seen.items() for kind in kinds if own.get(kind)):
        if found := device_check.why_unusable(pool, role, kind):
            raise InputError(f"The {role} {' '.join(found)}")


def _use_accelerator(pool: WorkerPool, state: RunState, kind: str) -> None:
    job = state.job
    loop = job.options.loop or job.suite.loop or "queued"
    # One framework's default is the same on both sides, and is what its users run.
    are_alike = len({setup.target.framework for setup in pool.setups.values()}) == 1
    usual: Tf32 = "default" if are_alike or loop == "classic" else "off"
    tf32 = job.options.tf32 or usual
    pool.setups = {
        role: replace(setup, accelerator=kind, loop=loop, tf32=tf32)
        for role, setup in pool.setups.items()
    }
    state.change_settings(loop=loop, tf32=tf32)
    if len(pool.setups) > 1 and any(gpu.is_exclusive for gpu in pool.setups["candidate"].gpus):
        state.change_settings(timing="apart")
        state.warn(_EXCLUSIVE)


def _describe_machine(pool: WorkerPool, state: RunState, kinds: Sequence[str], seen: Seen) -> None:
    is_watched = gpus.KIND in kinds
    own = pool.setups["candidate"].gpus if is_watched else ()
    names = [gpu.name for gpu in own or (gpus.visible() if is_watched else ())]
    names += [name for kind in kinds for each in seen.values() for name in each.get(kind, ())]
    state.set_machine(
        replace(
            machine.describe(next(iter(names), None)),
            gpus=tuple(Accelerator(name=gpu.name, uuid=gpu.uuid) for gpu in own),
            driver=gpus.driver_version() if is_watched else None,
        )
    )

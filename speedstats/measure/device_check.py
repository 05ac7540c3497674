"""Making sure that a side can compute on a device, which it may list and have no kernels for."""

from speedstats.core import gpus
from speedstats.frameworks import find_framework
from speedstats.measure.worker_pool import NO_WORKLOAD, WorkerPool
from speedstats.worker.protocol import TryDevice

_CAUSE_CHARACTERS = 300


def why_unusable(pool: WorkerPool, role: str, device: str) -> tuple[str, str] | None:
    """Return the cause and the way out. It runs in a process of its own, which may abort."""
    setup = pool.setups[role]
    with pool.beside({role: setup}) as alone:
        alone.use(NO_WORKLOAD)
        if alone.ask(role, TryDevice(device)):
            return None
        fault = alone.faults[role].fault
    cards = (setup.gpus or gpus.visible() or gpus.installed()) if device == gpus.KIND else []
    card = cards[0].description if cards else f"its {device} device"
    # A process that aborts leaves its cause only in its log.
    fatal = [line for line in fault.log.splitlines() if "what()" in line or "Check failed" in line]
    cause = (fatal or fault.message.splitlines())[0].strip()[:_CAUSE_CHARACTERS]
    framework = find_framework(setup.target.framework)
    advice = framework.device_advice if framework else ""
    return (
        f"cannot compute on {card}: {cause.rstrip('.')}.",
        f"{advice} Or use --device cpu.".strip(),
    )

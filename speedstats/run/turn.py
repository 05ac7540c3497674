"""Taking turns with other runs: for the whole machine on a CPU, and otherwise for each GPU."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from speedstats.core import gpus, locks
from speedstats.core.gpus import Gpu
from speedstats.core.text import counted
from speedstats.method.constants import METHOD
from speedstats.plan.job import Job

_PAUSE_S = 1.0


@dataclass(frozen=True)
class Turn:
    gpus: tuple[Gpu, ...]
    """The GPU of each rank. It is empty unless NVML tells which GPUs the workers will see."""
    variables: Mapping[str, str]
    """These make the workers see those GPUs first, and hide none of the others."""
    take_machine: Callable[[], None]
    """Call this before timing anything on the CPU."""


@contextlib.contextmanager
def turn_for(job: Job, say: Callable[[str], None]) -> Iterator[Turn]:
    visible = gpus.visible() if _may_use_gpus(job) else []
    alike = [each for each in visible if each.name == visible[0].name]
    ranks = max(map(int, job.values("world_size")), default=1)
    # The GPUs come first, so that no run waits for one while it keeps others from the machine.
    with contextlib.ExitStack() as stack:
        own = _free_gpus(alike if len(alike) >= ranks else visible, ranks, stack, say)
        take_machine = stack.enter_context(locks.machine_turn(say, is_shared=bool(own)))
        order = list(dict.fromkeys((*own, *visible)))
        # Some libraries take only numbers here, and no UUID.
        numbers = ",".join(str(each.index) for each in order)
        moved = {"CUDA_VISIBLE_DEVICES": numbers, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        yield Turn(own, {} if order == visible else moved, take_machine)


def _may_use_gpus(job: Job) -> bool:
    """A side that is given GPUs of its own keeps them."""
    is_placed = any("CUDA_VISIBLE_DEVICES" in side.env for side in job.sides.values())
    is_open = any("device" not in matrix for matrix in job.matrices)
    are_commands = all(each.kind == "command" for each in job.all_workloads)
    return (is_open or gpus.KIND in job.values("device")) and not (is_placed or are_commands)


def _use(gpu: Gpu) -> tuple[bool, int, float]:
    """An idle program can still hold all of the memory. The driver's own share does not count."""
    load, (used_bytes, _) = gpu.utilisation() or 0, gpu.memory_bytes() or (0, 0)
    return load >= METHOD.device_taken, used_bytes // 2**30, load


def _free_gpus(
    among: Sequence[Gpu], ranks: int, stack: contextlib.ExitStack, say: Callable[[str], None]
) -> tuple[Gpu, ...]:
    """Lock the GPUs that other programs use least. It is all of them or none, to avoid deadlock."""
    wanted, has_spoken = min(ranks, len(among)), False
    while True:
        with contextlib.ExitStack() as held:
            taken: list[Gpu] = []
            for gpu in sorted(among, key=_use):
                if len(taken) < wanted and held.enter_context(locks.device_turn(gpu.uuid)):
                    taken.append(gpu)
            if len(taken) == wanted:
                stack.push(held.pop_all())
                return tuple(taken)
        if not has_spoken:
            holders = locks.holders_text(locks.device_lock(gpu.uuid) for gpu in among)
            say(f"Waiting for {counted(wanted, 'GPU')} that no other speedstats run has{holders}.")
        has_spoken = True
        time.sleep(_PAUSE_S)

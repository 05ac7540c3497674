"""The environment that each rank starts with."""

import platform
import shutil
import socket
import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.core import children
from speedstats.core.gpus import Gpu
from speedstats.measure import machine
from speedstats.plan.workloads import Workload
from speedstats.results.records import Allocator, Execution, Loop, ParamValue, Tf32
from speedstats.targets.target import Target
from speedstats.targets.variables import process_environment

# glibc moves its mmap and trim thresholds as a program runs, so that one process takes thousands
# of page faults a step and its twin none. These keep all memory in a heap that never shrinks.
STEADY_ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "MALLOC_TOP_PAD_": "268435456",
}
_RUNTIME_THREAD_VARIABLES = ("PJRT_NPROC", "ORT_INTRA_OP_NUM_THREADS")
"""JAX and ONNX Runtime ignore OMP_NUM_THREADS."""
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    *_RUNTIME_THREAD_VARIABLES,
)
_TF32 = {
    "default": {},
    # The first of these reaches cuBLAS and cuDNN under every framework.
    "off": {
        "NVIDIA_TF32_OVERRIDE": "0",
        "ONEFLOW_EP_CUDA_ENABLE_TF32_EXECUTION": "0",
        "JAX_DEFAULT_MATMUL_PRECISION": "highest",
    },
    "on": {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1", "ONEFLOW_EP_CUDA_ENABLE_TF32_EXECUTION": "1"},
}
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True, kw_only=True)
class SideSetup:
    """How one side is run."""

    target: Target
    execution: Execution
    allocator: Allocator
    injected_slowdown: float
    threads: int | None = None
    """The threads of each rank. This wins over inherited variables, but not over a side's own."""
    memory_limit_bytes: int | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    """Extra variables, such as those of the memory pass. The user's own win over them."""
    folder: Path
    """A scratch folder that is this side's own for the length of the run."""
    workload: Workload | None = None
    """This side runs that in place of the case's workload."""
    overrides: Mapping[str, ParamValue] = field(default_factory=dict)
    """This side's workload gets these values in place of the case's."""
    exported: frozenset[str] = frozenset()
    """The labels of the workloads that it gets as ONNX files, which `exporter` writes."""
    exporter: "SideSetup | None" = None
    accelerator: str | None = None
    """The kind of accelerator that the run's cases use, once that is known."""
    loop: Loop = "classic"
    tf32: Tf32 = "default"
    gpus: tuple[Gpu, ...] = ()
    """The GPU of each rank, which NVML watches."""
    gpu_variables: Mapping[str, str] = field(default_factory=dict)
    keeps_tuning: bool = False
    """Whether a compiler's choice of kernels for an accelerator lasts from process to process."""


def usable_allocator(wanted: Allocator) -> Allocator:
    """The steady settings mean nothing to any allocator but glibc's."""
    return wanted if platform.libc_ver()[0] == "glibc" else "system"


def rank_environments(setup: SideSetup, world_size: int) -> list[dict[str, str]]:
    interface = "lo0" if sys.platform == "darwin" else "lo"
    inherited = process_environment(setup.target)
    overridable = {
        "OMP_NUM_THREADS": str(max(machine.usable_cores() // world_size, 1)),
        # JAX would otherwise take most of a GPU's memory at once, and leave the other side none.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        **(STEADY_ALLOCATOR if setup.allocator == "steady" else {}),
        **setup.env,
    }
    ours = {
        "MASTER_ADDR": _LOOPBACK,
        "MASTER_PORT": str(_free_port()),
        "WORLD_SIZE": str(world_size),
        "LOCAL_WORLD_SIZE": str(world_size),
        "SPEEDSTATS_RENDEZVOUS": str(setup.folder / f"rendezvous-{uuid.uuid4().hex}"),
        "GLOO_SOCKET_IFNAME": interface,
        "NCCL_SOCKET_IFNAME": interface,
        # OneFlow's ranks talk over gRPC, which would send even loopback traffic to a proxy.
        "no_grpc_proxy": f"{_LOOPBACK},localhost",
        # A suspended side would be taken for a hung one.
        "TORCH_NCCL_ENABLE_MONITORING": "0",
        # These caches last between trials, apart from the other side's and any earlier run's.
        "TORCHINDUCTOR_CACHE_DIR": str(tuning_folder(setup) / "inductor"),
        "TRITON_CACHE_DIR": str(setup.folder / "triton"),
        "JAX_COMPILATION_CACHE_DIR": str(tuning_folder(setup) / "jax"),
        "GLOG_log_dir": str(setup.folder),
        **_TF32[setup.tf32],
        **setup.gpu_variables,
    }
    if setup.threads:
        ours |= dict.fromkeys(_THREAD_VARIABLES, str(setup.threads))
    shared = overridable | inherited | ours | dict(setup.target.env)
    threads = _threads(shared) or machine.usable_cores()
    shared = dict.fromkeys(_RUNTIME_THREAD_VARIABLES, str(threads)) | shared
    return [shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(world_size)]


def tuning_folder(setup: SideSetup) -> Path:
    return setup.folder / "tuning"


def forget_tuning(setup: SideSetup) -> None:
    """On an accelerator a compiler picks kernels by timing them, which is a matter of luck.

    Were its choice kept, every trial would repeat one draw, and the interval would not show it.
    """
    if setup.accelerator and not setup.keeps_tuning:
        shutil.rmtree(tuning_folder(setup), ignore_errors=True)


def command_environment(setup: SideSetup) -> dict[str, str]:
    """A command gets none of the method's variables, but the threads that the user asked for."""
    threads = dict.fromkeys(_THREAD_VARIABLES, str(setup.threads)) if setup.threads else {}
    return children.marked(process_environment(setup.target) | threads | dict(setup.target.env))


def threads_per_rank(setup: SideSetup, world_size: int) -> int | None:
    return _threads(rank_environments(setup, world_size)[0])


def has_chosen_threads(setup: SideSetup) -> bool:
    """Tell whether the user set this side's threads, by an option or by a variable."""
    return bool(setup.threads or process_environment(setup.target).keys() & {*_THREAD_VARIABLES})


def spare_cores(environments: list[dict[str, str]]) -> int:
    """Count the cores that these ranks leave to others, with those beyond a container's quota."""
    cores = len(machine.allowed_cpus())
    return max(cores - sum(_threads(each) or cores for each in environments), 0)


def _threads(environment: dict[str, str]) -> int | None:
    text = environment["OMP_NUM_THREADS"]
    return int(text) or None if text.isdecimal() else None


_handed_out: list[int] = []


def _free_port() -> int:
    """Find a free port. Recent ones are skipped, since the other side may be about to use them."""
    while True:
        with socket.socket() as probe:
            probe.bind((_LOOPBACK, 0))
            port: int = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out[:] = [*_handed_out[-8:], port]
            return port

"""Running on a Ray cluster's nodes, each task with a whole node to itself."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import psutil
import ray

from speedstats.core.children import scratch_folder
from speedstats.core.errors import InputError
from speedstats.distributed.code_version import code_version
from speedstats.distributed.project_bundle import ProjectBundle
from speedstats.plan.options import Options
from speedstats.results.records import Result
from speedstats.run.comparison import compare

_RETRIES = 3
_WATCHING_S = 5


@dataclass(frozen=True)
class Size:
    """A node's resources. Ray hands out amounts, so asking for all of them takes a whole node."""

    cpus: float
    gpus: float
    devices: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Task:
    options: Options
    device: str
    ranks: int = 1
    is_timed: bool = True


class Cluster:
    def __init__(self, bundle: ProjectBundle) -> None:
        self._bundle = ray.put(bundle)
        self._turn = 0

    def nodes(self, device: str = "cpu", ranks: int = 1) -> dict[str, Size]:
        """Return the living nodes that could run such a case, by id."""
        sizes = {n["NodeID"]: _size(n["Resources"]) for n in ray.nodes() if n["Alive"]}
        return {
            node: size
            for node, size in sorted(sizes.items())
            if size.cpus and device in size.devices and (device != "cuda" or size.gpus >= ranks)
        }

    def busy_cpus(self) -> float:
        free: float = ray.available_resources().get("CPU", 0)
        return sum(size.cpus for size in self.nodes().values()) - free

    def run(self, tasks: Sequence[Task]) -> Iterator[Result | str]:
        """Yield each task's result as it arrives, or the reason why it has none."""
        waiting, running = list(tasks), dict[Any, tuple[Task, Size]]()
        while waiting or running:
            for task in waiting:
                if sizes := [*self.nodes(task.device, task.ranks).values()]:
                    self._turn += 1
                    size = sizes[self._turn % len(sizes)]
                    running[self._submit(task, size)] = task, size
                else:
                    yield f"No node of the cluster has {task.ranks} × {task.device}."
            for done in ray.wait([*running], timeout=_WATCHING_S)[0] if running else ():
                del running[done]
                yield _outcome(done)
            # Ray moves a lost node's task to another of its size. Without one it would wait.
            alive = {*self.nodes().values()}
            stranded = [each for each, (_, size) in running.items() if size not in alive]
            waiting = [running.pop(each)[0] for each in stranded]
            for each in stranded:
                ray.cancel(each, force=True)

    def _submit(self, task: Task, size: Size) -> Any:
        others = [node for node, own in self.nodes().items() if own != size]
        wanted: dict[str, Any] = {"num_cpus": size.cpus, "num_gpus": size.gpus}
        if others:
            wanted["label_selector"] = {"ray.io/node-id": f"!in({','.join(others)})"}
        # Each task gets a fresh process, since a run locks its environments until it exits.
        remote = ray.remote(max_retries=_RETRIES, max_calls=1, **wanted)(_on_node)
        return remote.remote(code_version(), self._bundle, task, size.cpus)


@contextlib.contextmanager
def connect(address: str, bundle: ProjectBundle) -> Iterator[Cluster]:
    _require_way_to_join(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        # Whatever Ray prints must stay out of the report.
        with contextlib.redirect_stdout(sys.stderr):
            ray.init(address, log_to_driver=False, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {cause} Check it with ray status."
        ) from error
    try:
        yield Cluster(bundle)
    finally:
        ray.shutdown()


def _require_way_to_join(address: str) -> None:
    """Refuse at once what Ray would wait for in silence, or fail on with an unclear message."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address.startswith("ray://") and not importlib.util.find_spec("grpc"):
        raise InputError(
            f"{address} needs Ray's client. Install ray[client], here and on the head."
        )
    if "://" in address or address in ("auto", "local"):
        return
    if not any(each.info["name"] == "raylet" for each in psutil.process_iter(["name"])):
        raise InputError(
            f"{address} works only on a node of the cluster, and Ray is not running here. "
            f"Give --ray ray://{address.rpartition(':')[0] or address}:10001, or make this machine "
            f"a node with ray start --address {address} --num-cpus 0."
        )


def _size(resources: dict[str, float]) -> Size:
    """Ray counts Intel's GPUs with NVIDIA's. A node may also have a resource named as a device."""
    is_intel = any(name.startswith("accelerator_type:Intel") for name in resources)
    devices = {"cpu", *resources.keys() & {"xpu", "mps"}}
    if (gpus := resources.get("GPU", 0)) and len(devices) == 1:
        devices.add("xpu" if is_intel else "cuda")
    return Size(resources.get("CPU", 0), gpus, frozenset(devices))


def _outcome(done: Any) -> Result | str:
    try:
        found: Result | str = ray.get(done)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        return f"A node failed: {cause} Each needs this machine's speedstats beside Ray."
    return found


def _on_node(version: str, bundle: ProjectBundle, task: Task, cpus: float) -> Result | str:
    node = ray.get_runtime_context().get_node_id()[:8]
    if version != code_version():
        return (
            f"The node {node} has speedstats {code_version()}, and this machine has {version}. "
            "Install the same release or commit on both."
        )
    if os.environ.get("OMP_NUM_THREADS") == str(int(cpus)):
        del os.environ["OMP_NUM_THREADS"]  # Ray sets it, and it would pass for the user's choice.
    with scratch_folder() as folder:
        os.chdir(bundle.unpack(folder))
        try:
            result = compare(task.options, is_timed=task.is_timed)
        except InputError as error:
            return f"On the node {node}: {error}"
        finally:
            os.chdir("/")
    # One host may carry several nodes.
    keys = {key: f"{key} (node {node})" for key in result.machines}
    return replace(
        result,
        machines={keys[key]: machine for key, machine in result.machines.items()},
        cases=tuple(replace(case, machine=keys.get(case.machine or "")) for case in result.cases),
    )

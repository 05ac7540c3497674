"""Other ways to time a step, each as its users would run it, in the same PyTorch environment."""

import functools
import math
import subprocess
import tempfile
import time
from pathlib import Path

import uv

from speedstats.paths import cache_dir
from speedstats.targets.environment import process_environment
from speedstats.targets.prepare import prepare_target
from speedstats.targets.spec import parse_spec
from speedstats.targets.target import Target

RUNS = {"pyperf": 5, "torch.utils.benchmark": 8, "one timed loop": 8}
_PROGRAMS = {
    "pyperf": """
import pyperf
found = pyperf.Runner().bench_func("step", step)
if found and "--worker" not in sys.argv:
    print(found.mean())
""",
    "torch.utils.benchmark": """
from torch.utils.benchmark import Timer
print(Timer("step()", globals={"step": step}).blocked_autorange(min_run_time=3).median)
""",
    "one timed loop": """
for _ in range(5):
    step()
start = time.perf_counter()
for _ in range(50):
    step()
print((time.perf_counter() - start) / 50)
""",
}


def run_once(name: str, workload: str) -> dict[str, float]:
    """Identical code against itself, back to back: the log ratio, and the wall time it took."""
    _environment()
    started = time.perf_counter()
    error = math.log(_step_s(name, workload) / _step_s(name, workload))
    return {"error": error, "seconds": time.perf_counter() - started}


def _step_s(name: str, workload: str) -> float:
    path, _, function = workload.rpartition(":")
    prelude = f"import runpy, sys, time\nstep = runpy.run_path({path!r})[{function!r}]()\n"
    target, extras = _environment()
    env = process_environment(target) | {"PYTHONPATH": str(extras)}
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "peer.py")
        program.write_text(prelude + _PROGRAMS[name])
        # Without the bytecode cache, pyperf's workers would start three times slower than ours.
        command = [target.python, program, "--inherit-environ=PYTHONPYCACHEPREFIX"]
        done = subprocess.run(list(map(str, command)), env=env, check=True, capture_output=True)
    return float(done.stdout.split()[-1])


@functools.cache
def _environment() -> tuple[Target, Path]:
    """The target `torch`, and a folder with pyperf for it."""
    target, extras = prepare_target(parse_spec("torch"), say=print), cache_dir() / "peers"
    install = ["pip", "install", "--quiet", "--python", str(target.python), "--target", str(extras)]
    subprocess.run([uv.find_uv_bin(), *install, "pyperf"], check=True)
    return target, extras

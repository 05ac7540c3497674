"""The real harness and workers, on a simulated asynchronous device."""

import io
import os
import sys
from pathlib import Path

import pynvml
import pytest

from speedstats.core import gpus
from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.frameworks.base import Framework
from speedstats.history.points import segment_of
from speedstats.measure import gpu_watch, worker_process
from speedstats.plan import devices
from speedstats.plan.options import Options, SideOptions
from speedstats.reports import terminal
from speedstats.run.comparison import compare
from speedstats.run.progress import Progress
from speedstats.targets import hardware
from tests.running import write

SIMULATED = Path(__file__).with_name("simulated")
WORKLOADS = """
    import os
    import numpy
    import conveyor

    def setting(name, usual):
        return float(os.environ.get(name, usual))

    def step():
        conveyor.work(setting("HOST", 0.005))
        conveyor.launch(setting("KERNELS", 0.02))

    def queued():
        conveyor.allocate()
        conveyor.retries = int(setting("RETRIES", 0))
        return step

    def on_the_host():
        return lambda: conveyor.work(0.01)

    def checked():
        conveyor.allocate()
        def double(x):
            step()
            return x * (setting("FACTOR", 2) if conveyor.is_exact else numpy.random.random())
        return double, numpy.random.default_rng().normal(size=100)

    def tuned():
        conveyor.allocate()
        cache = os.environ["TORCHINDUCTOR_CACHE_DIR"]
        conveyor.log(f"tuned {os.path.exists(cache)} {os.environ.get('NVIDIA_TF32_OVERRIDE')}")
        os.makedirs(cache, exist_ok=True)
        return step
"""


@pytest.fixture(autouse=True)
def belt(in_tmp, cards, monkeypatch):
    framework = Framework(
        name="conveyor",
        display_name="Conveyor",
        repository_url="",
        marker_file="conveyor.py",
        distributions=("conveyor",),
        requirements=(),
        auto_detect=True,
        device_advice="Get a wider belt.",
    )
    monkeypatch.setitem(FRAMEWORKS, "conveyor", framework)
    monkeypatch.setattr(worker_process, "_BOOT", SIMULATED / "boot.py")
    monkeypatch.setattr(devices, "_BEST_FIRST", ("belt",))
    monkeypatch.setattr(gpus, "KIND", "belt")
    monkeypatch.setattr(gpu_watch, "_PAUSE_S", 0.001)
    monkeypatch.setenv("PYTHONPATH", str(SIMULATED))
    write(WORKLOADS)


def run(*names, both=(), candidate=(), said=None, **options):
    sides = {
        role: SideOptions(target=sys.executable, env=dict(both) | dict(own))
        for role, own in (("baseline", ()), ("candidate", candidate))
    }
    workloads = tuple(f"w.py:{name}" for name in names)
    return compare(
        Options(workloads=workloads, **sides, **{"trials": 2, **options}), Progress(said)
    )


def calls(event):
    lines = [line.split() for line in Path("calls").read_text().splitlines()]
    return [(int(rank), *rest) for _, rank, name, *rest in lines if name == event]


def test_the_queue_stays_full_after_a_second_of_warm_up_and_the_gpu_is_recorded():
    result = run("queued")
    (case,), (machine,) = result.cases, result.machines.values()
    trial = case.candidate.trials[-1]
    assert case.candidate.value == pytest.approx(20.5, rel=0.02)  # The host's 5 ms overlap.
    assert trial.steps_per_sample == 10 and trial.warmup_steps * 20.5 > 1000
    assert (case.params["device"], trial.clock_mhz, trial.device_load) == ("belt", 1980, 0)
    assert (machine.accelerator, machine.gpus[0].uuid) == ("NVIDIA H100 80GB HBM3", "GPU-aaaa")
    assert "driver 580.65.06 · queued loop" in segment_of(case, result)["description"]


@pytest.mark.parametrize(("loop", "block"), [("synced", 8), ("classic", 1)])
def test_a_latency_and_the_old_way_wait_for_each_step(loop, block):
    result = run("queued", loop=loop, trials=1)
    own = result.cases[0].candidate
    assert own.value == pytest.approx(25, rel=0.01) and own.trials[0].steps_per_sample == block
    assert (" loop" in segment_of(result.cases[0], result)["description"]) == (loop == "synced")


@pytest.mark.parametrize(
    ("slower", "cause"),
    [({"KERNELS": "0.04"}, "The kernels slowed (+20"), ({"HOST": "0.04"}, "longer for the host")],
)
def test_the_report_says_whether_the_host_or_the_kernels_slowed(slower, cause):
    result = run("queued", candidate=slower)
    text = " ".join(terminal.render(result).split())
    assert result.cases[0].verdict == "slower" and cause in text
    assert "its kernels take 20.0 ms (9" in text


def test_a_device_without_kernels_stops_the_run_with_the_card_and_the_way_out():
    message = r"candidate cannot compute on NVIDIA H100.*\(sm_90\): .*no kernel image.*wider belt"
    with pytest.raises(InputError, match=message):
        run("queued", candidate={"CONVEYOR_NO_KERNELS": "1"})


def test_a_gpu_that_a_side_cannot_see_never_gives_a_silent_verdict_for_the_cpu():
    write(WORKLOADS + "    def f(case): return on_the_host()\n")
    blind = {"candidate": {"CONVEYOR_DEVICES": "0"}, "trials": 1, "steps": 2}
    with pytest.raises(
        InputError, match=r"driver 580.*candidate's Conveyor cannot use.*device cpu"
    ):
        run("f", **blind)
    with pytest.raises(InputError, match="cannot use"):
        run("queued", **blind)
    result = run("f", axes={"device": ("cpu",), "batch_size": (1,)}, **blind)
    assert result.outcome == "pass" and result.settings.loop is None


def test_a_driver_that_does_not_answer_gives_no_silent_verdict_for_the_cpu(cards, monkeypatch):
    cards.clear()
    monkeypatch.setattr(hardware, "_NVIDIA_CARDS", "w.py")
    blind = {"both": {"CONVEYOR_DEVICES": "0"}, "trials": 1, "steps": 2}
    with pytest.raises(InputError, match=r"driver does not answer.*nvidia-smi.*device cpu"):
        run("on_the_host", **blind)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert run("on_the_host", **blind).cases[0].params["device"] == "cpu"


def test_a_function_that_uses_the_device_on_one_side_gives_a_warning():
    write(WORKLOADS + "    def f(): return queued() if setting('MOVED', 0) else on_the_host()\n")
    result = run("f", candidate={"MOVED": "1"}, trials=1, steps=2)
    (found,) = (each for each in result.warnings if each.code == "idle_device")
    assert found.message.startswith("The baseline did not use the belt device in a step of w.py:f")


def test_a_function_that_only_imports_the_framework_is_on_the_cpu():
    result = run("queued", "on_the_host", trials=1, steps=2, timing="turns")
    assert [case.params["device"] for case in result.cases] == ["belt", "cpu"]
    assert "idle_device" not in {each.code for each in result.warnings}


def test_each_rank_has_its_device_before_any_code_runs_and_more_ranks_are_unsupported():
    write(WORKLOADS + "    conveyor.log(f'imported {conveyor.current}')\n")
    axes = {"world_size": (2, 3), "device": ("belt",)}
    result = run("queued", both={"CONVEYOR_DEVICES": "2"}, axes=axes, trials=1, steps=2)
    assert [case.candidate.status for case in result.cases] == ["ok", "unsupported"]
    assert {(0, "0"), (1, "1")} == set(calls("allocate")[-4:]) and (1, "1") in calls("imported")
    assert [gpu.uuid for gpu in next(iter(result.machines.values())).gpus] == [
        "GPU-aaaa",
        "GPU-bbbb",
    ]


@pytest.mark.parametrize("is_told", [False, True])
def test_a_device_for_one_process_takes_one_side_at_a_time_and_still_checks_them(cards, is_told):
    cards[0].ComputeMode = pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS if is_told else 0
    exclusive = {"both": {"CONVEYOR_EXCLUSIVE": "1"}, "steps": 2}
    result = run("checked", **exclusive)
    (case,) = result.cases
    assert (case.same_work, case.failure, len(case.candidate.trials)) == ("checked", None, 2)
    assert {each.code for each in (*result.warnings, *case.warnings)} >= {"apart"}
    assert not case.candidate.failures and not case.baseline.failures
    assert run("checked", candidate={"FACTOR": "3"}, **exclusive).cases[0].verdict == "mismatch"


def test_a_plain_function_is_checked_when_the_sides_run_apart():
    write(WORKLOADS + "    def f(): return lambda: step() or setting('FACTOR', 2)\n")
    (case,) = run("f", candidate={"FACTOR": "3"}, timing="apart", steps=2).cases
    assert case.same_work == "differs"


@pytest.mark.parametrize("sign", ["retries", "memory"])
def test_sides_that_nearly_fill_the_memory_run_apart(cards, sign):
    for card in cards:
        card.MemoryInfo.used = 79 * 2**30 * (sign == "memory")
    (case,) = run("queued", candidate={"RETRIES": str(int(sign == "retries"))}, steps=2).cases
    assert any("nearly filled" in each.message for each in case.warnings)


def test_each_trial_tunes_again_under_one_setting_of_tf32():
    result = run("tuned", axes={"device": ("belt",)}, steps=2, tf32="off")
    assert calls("tuned")[-4:] == [(0, "False", "0")] * 4
    assert "TF32 off" in segment_of(result.cases[0], result)["description"]


def test_a_free_gpu_is_chosen_and_a_busy_one_gives_no_verdict(cards):
    cards[0].occupy(os.getppid())
    result = run("queued", candidate={"KERNELS": "0.04"}, steps=2)
    assert next(iter(result.machines.values())).gpus[0].uuid == "GPU-bbbb"
    assert result.cases[0].verdict == "slower"
    cards[1].occupy(os.getppid())
    said = io.StringIO()
    (case,) = run("queued", candidate={"KERNELS": "0.04"}, steps=2, budget_s=20, said=said).cases
    assert case.verdict == "unsure" and "used the GPU" in case.warnings[0].message
    assert "70% busy: " in said.getvalue() and f"process {os.getppid()}" in said.getvalue()


def test_throttling_is_reported(cards):
    cards[0].CurrentClocksThrottleReasons = pynvml.nvmlClocksEventReasonSwThermalSlowdown
    cards[0].ClockInfo = 900
    (case,) = run("queued", steps=2, trials=1).cases
    assert any(each.code == "throttled" and "900 MHz" in each.message for each in case.warnings)


def test_a_framework_without_a_peak_gets_the_drivers(cards, monkeypatch):
    def memory(_):
        contexts = len(calls("allocate")) if Path("calls").exists() else 0
        return pynvml.c_nvmlMemory_t(total=80 * 2**30, used=contexts * 2**30)

    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", memory)
    (case,) = run("queued", memory=True, steps=2, trials=1).cases
    assert case.baseline.memory.device_bytes == case.candidate.memory.device_bytes == (2**30,)

"""Reading NVML's answers, locking GPUs, and choosing a build for them."""

import os
import subprocess
import sys

import pynvml
import pytest

from speedstats.core import gpus, locks
from speedstats.measure import faults
from speedstats.plan.job import make_job
from speedstats.plan.options import Options
from speedstats.run.planning import draft_cases
from speedstats.run.turn import turn_for
from speedstats.targets import hardware, installer, recipes
from speedstats.targets.spec import parse_spec

pytestmark = pytest.mark.usefixtures("in_tmp")


def uuids():
    return [gpu.uuid[4] for gpu in gpus.visible()]


@pytest.mark.parametrize(
    ("named", "found"),
    [("1,0", "ba"), ("GPU-bb", "b"), ("", ""), ("-1", ""), ("1,7,0", "b"), ("MIG-1", "")],
)
def test_the_visible_gpus_are_those_that_cuda_numbers(cards, monkeypatch, named, found):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", named)
    assert uuids() == list(found)


def test_unlike_gpus_are_not_guessed_at(cards, monkeypatch):
    cards[0].Name = "NVIDIA T400"
    assert uuids() == []
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert uuids() == ["a", "b"]


@pytest.mark.parametrize(
    ("reason", "clock", "usual", "is_throttled"),
    [
        ("GpuIdle", 345, 1980, False),
        ("ApplicationsClocksSetting", 900, 1980, False),
        ("SwPowerCap", 1755, 1980, False),
        ("SwPowerCap", 1200, 1980, True),
        ("SwPowerCap", 1200, None, False),
        *((each, 1755, None, True) for each in ("HwSlowdown", "HwThermalSlowdown")),
        *((each, 1755, None, True) for each in ("SwThermalSlowdown", "HwPowerBrakeSlowdown")),
    ],
)
def test_throttling(cards, reason, clock, usual, is_throttled):
    cards[0].CurrentClocksThrottleReasons = getattr(pynvml, f"nvmlClocksEventReason{reason}")
    cards[0].ClockInfo, cards[0].DefaultApplicationsClock = clock, usual
    assert gpus.visible()[0].is_throttled() == is_throttled


def test_two_runs_take_a_gpu_each_and_a_third_is_told_who_has_them(cards):
    job = make_job(Options())
    with turn_for(job, pytest.fail) as first, turn_for(job, pytest.fail) as second:
        assert not first.variables and second.variables["CUDA_VISIBLE_DEVICES"] == "1,0"
    program = """if True:
        import fcntl, os, sys
        for path in sys.argv[1:]:
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX)
        print(flush=True)
        input()
    """
    paths = [locks.device_lock(each.UUID) for each in cards]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, *paths], **pipes) as holder:
        holder.stdout.readline()
        said = []

        def release(text):
            said.append(text)
            holder.communicate(b"\n")

        with turn_for(job, release) as third:
            assert len(third.gpus) == 1
    assert sys.platform != "linux" or f"(process {holder.pid} of " in said[0]


def test_an_idle_gpu_whose_memory_is_taken_is_passed_over(cards):
    cards[0].MemoryInfo.used = 79 * 2**30
    with turn_for(make_job(Options()), pytest.fail) as turn:
        assert [gpu.uuid for gpu in turn.gpus] == ["GPU-bbbb"]


def test_a_run_on_the_cpu_takes_no_gpu(cards):
    with turn_for(make_job(Options(axes={"device": ("cpu",)})), pytest.fail) as turn:
        assert (turn.gpus, turn.variables) == ((), {})


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a choice of builds")
def test_the_backend_that_uv_chooses_names_the_environment_until_the_driver_changes(
    cards, monkeypatch
):
    answers = ["torch==2.16.0+cu130\n", "torch==2.16.0+cu126\n"]
    monkeypatch.setenv("SPEEDSTATS_CACHE", os.path.abspath("cache"))
    monkeypatch.setattr(installer, "has_configured_sources", lambda: False)
    monkeypatch.setattr(
        installer, "pip_compile", lambda *_: subprocess.CompletedProcess([], 0, answers.pop())
    )
    usual = recipes.framework_recipe(parse_spec("torch"))
    old = recipes.hardware_recipe(usual)
    assert old.index.url == "https://download.pytorch.org/whl/cu126" and "cu126 build" in old.origin
    assert recipes.hardware_recipe(usual) == old
    monkeypatch.setattr(pynvml, "nvmlSystemGetDriverVersion", lambda: "590.1")
    assert recipes.hardware_recipe(usual).environment().name != old.environment().name


@pytest.mark.parametrize(
    ("place", "found"), [("0000:03:00.0", "an Intel GPU"), ("0000:00:02.0", None)]
)
def test_an_intel_card_counts_and_a_processors_graphics_do_not(in_tmp, monkeypatch, place, found):
    (in_tmp / place).mkdir()
    (in_tmp / place / "vendor").write_text("0x8086\n")
    (in_tmp / place / "class").write_text("0x030000\n")
    monkeypatch.setattr(gpus, "installed", list)
    monkeypatch.setattr(hardware, "_AMD_COMPUTE", "absent")
    monkeypatch.setattr(hardware, "_RENDERERS", place)
    monkeypatch.setattr(hardware, "_PCI_VENDORS", f"{in_tmp}/*/vendor")
    assert hardware.usable_gpu() == found


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("gigabytes", [2, 24])
def test_an_amd_card_counts_even_if_it_cannot_be_opened(in_tmp, monkeypatch, gigabytes, is_open):
    (in_tmp / "memory").write_text(f"{gigabytes * 2**30}\n")
    monkeypatch.setattr(gpus, "installed", list)
    for name in ("_RENDERERS", "_NVIDIA_CARDS"):
        monkeypatch.setattr(hardware, name, "absent")
    for name in ("_AMD_COMPUTE", "_AMD_MEMORIES"):
        monkeypatch.setattr(hardware, name, "memory")
    monkeypatch.setattr(hardware, "_may_open", lambda _: is_open)
    is_card = gigabytes == 24
    assert (hardware.usable_gpu() == "an AMD GPU") == (is_card and is_open)
    assert ("may not open" in str(hardware.unreachable_gpu())) == (is_card and not is_open)


@pytest.mark.parametrize(
    "line",
    [
        "  what():  Error: out of memory",
        "F20230101 10:00:00.1 1 cuda.cpp:99] Check failed: cudaMalloc(p, n) : out of memory (2)",
    ],
)
def test_oneflows_aborts_for_lack_of_memory_are_recognised(line):
    assert faults.from_exit(-6, "The worker", f"loading\n{line}\n").status == "oom"


@pytest.mark.parametrize(
    ("options", "size"), [({}, 32), ({"loop": "classic"}, 2), ({"axes": {"batch_size": (3,)}}, 3)]
)
def test_a_suites_batches_grow_on_an_accelerator(options, size):
    job = make_job(Options(suite="quick", **options))
    assert {case.params["batch_size"] for case in draft_cases(job, "cuda")} == {size}
    assert {case.params["batch_size"] for case in draft_cases(job)} <= {2, 3}

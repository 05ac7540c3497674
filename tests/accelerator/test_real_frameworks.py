"""What an accelerator needs of the real frameworks, as far as a CPU can show it."""

import subprocess
import textwrap
from types import SimpleNamespace

import pytest

from speedstats.targets.variables import process_environment
from speedstats.worker.frameworks import torch_profile
from tests.running import BRIEF, ROOT, SPEEDSTATS, compare, needs_oneflow, write
from tests.targets.support import prepare

pytestmark = pytest.mark.usefixtures("in_tmp")
PREAMBLE = f"""
import os, sys
sys.path.append({str(ROOT)!r})
os.environ.update(LOCAL_RANK="0", WORLD_SIZE="1")
from speedstats.worker.case_view import CaseView
from speedstats.worker.frameworks import ADAPTERS
from speedstats.worker.refusals import Unsupported
library = __import__(sys.argv[1])
adapter = ADAPTERS[sys.argv[1]](library)
def case(**own):
    usual = dict(device="cpu", dtype="float32", mode="training", broadcast_buffers=True)
    return CaseView(usual, **own)
"""


def inside(framework, program):
    target = prepare(framework)
    command = [target.python, "-c", PREAMBLE + textwrap.dedent(program), framework]
    done = subprocess.run(command, env=process_environment(target), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.frameworks
def test_pytorchs_step_settings_and_profile():
    inside(
        "torch",
        """
        import torch
        from torch.backends import cudnn
        from speedstats.worker.protocol import Observe
        adapter.try_device("cpu")

        def operators(loop, **own):
            made = torch.nn.Conv2d(2, 2, 1), torch.randn(2, 2, 4, 4)
            subject = adapter.module_subject(made, case(**own), "eager", loop)
            assert subject.observe(Observe(False, False)).quantities["gradients"][0].norm
            step = subject.next_step()
            step()
            return made[0], adapter.profile(step, 1, "cpu", None)

        assert "aten::zero_" in operators("classic")[1]
        assert "aten::zero_" not in operators("queued")[1]
        for loop in ("queued", "classic"):
            names = operators(loop, dtype="amp_fp16")[1]
            assert ("aten::_amp_update_scale_" in names) == (loop == "queued"), names

        def settings():
            matmul = torch.backends.cuda.matmul
            return (
                matmul.allow_tf32, cudnn.allow_tf32, cudnn.deterministic, cudnn.enabled,
                cudnn.benchmark, torch.get_float32_matmul_precision(), torch.ones(1).device.type,
            )

        usual, restore = settings(), adapter.save_globals()
        torch.set_float32_matmul_precision("medium")
        with adapter.without_tf32():
            assert not torch.backends.cuda.matmul.allow_tf32 and not cudnn.allow_tf32
            assert torch.get_float32_matmul_precision() == "highest"
        assert torch.get_float32_matmul_precision() == "medium" and cudnn.allow_tf32
        operators("queued", cudnn_benchmark=True)
        assert cudnn.benchmark
        cudnn.deterministic, cudnn.enabled, cudnn.allow_tf32 = True, False, False
        torch.set_default_device("meta")
        restore()
        assert settings() == usual
        torch.backends.cuda.matmul.fp32_precision, cudnn.conv.fp32_precision = "tf32", "ieee"
        restore()
        assert settings() == usual

        complex_weight = torch.ones(1, dtype=torch.cfloat, requires_grad=True)
        meeting = "file://" + os.path.abspath("meeting")
        for attempt in (
            lambda: torch.optim.Adam([complex_weight], fused=True),
            lambda: torch.distributed.init_process_group("xccl", meeting, rank=0, world_size=1),
        ):
            try:
                optimizer = attempt()
                (parameter,) = optimizer.param_groups[0]["params"]
                parameter.grad = parameter.detach()
                optimizer.step()
            except Exception as error:
                assert adapter.lacks_kernel(error, "float32"), error
            else:
                raise AssertionError("It did not fail.")
    """,
    )


@pytest.mark.frameworks
@needs_oneflow
def test_oneflow_carries_bfloat16_and_says_what_it_cannot_do():
    inside(
        "oneflow",
        """
        from speedstats.worker.subjects.slots import TensorSlot
        adapter.try_device("cpu")
        library.cuda.get_device_name = None  # It would open a context.
        assert adapter.describe().devices.keys() == {"cuda"}
        source = TensorSlot("a", library.tensor([1.5, -2.25]).to(library.bfloat16), adapter)
        assert source.read() == bytes.fromhex("c03f10c0")
        for dtype in (library.bfloat16, library.float32):
            copy = TensorSlot("b", library.zeros(2).to(dtype), adapter)
            copy.write(bytearray(source.read()), source.info.dtype)
            assert copy.vector().tolist() == [1.5, -2.25]

        half = library.float16
        try:
            library.nn.BatchNorm2d(2).to(half)(library.ones(2, 2, 2, 2).to(half))
        except Exception as error:
            assert adapter.lacks_kernel(error, "float16"), error
        else:
            raise AssertionError("It did not fail.")
        adapter.world_size = 2
        try:
            adapter.require_dtype(case(device="cuda", dtype="float16"), "eager")
        except Unsupported as error:
            assert "only float32" in str(error)
        else:
            raise AssertionError("It was not refused.")
    """,
    )


@pytest.mark.frameworks
def test_jax_and_onnxruntime_try_a_device():
    inside("jax", 'adapter.try_device("cpu")')
    inside(
        "onnxruntime",
        """
        try:
            adapter.try_device("cuda")
        except RuntimeError as error:
            assert "CUDAExecutionProvider could not start" in str(error)
        else:
            assert adapter.devices()
    """,
    )


@pytest.mark.frameworks
def test_named_tuples_and_dataclasses_are_cast_and_the_layout_can_differ():
    write("""
        import collections, dataclasses, os
        import torch

        Pair = collections.namedtuple("Pair", "left right")

        @dataclasses.dataclass(frozen=True)
        class Batch:
            pair: Pair

        class Net(torch.nn.Conv2d):
            def forward(self, batch):
                is_last = batch.pair.left.is_contiguous(memory_format=torch.channels_last)
                assert is_last == ("LAST" in os.environ)
                return super().forward(batch.pair.left + batch.pair.right)

        def f():
            return Net(2, 2, 3), Batch(Pair(*torch.randn(2, 3, 2, 5, 5)))
    """)
    sides = ["--candidate-param=channels_last=true", "--candidate-env=LAST=1"]
    run = compare("w.py:f", "--dtype=bfloat16", "--device=cpu", *sides, *BRIEF)
    assert (run.status, run.case["same_work"]) == (0, "checked")


@pytest.mark.frameworks
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_self_test_passes(device):
    prepare("torch")
    done = subprocess.run(
        [*SPEEDSTATS, "doctor", f"--device={device}"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    for fact in (
        "for a true 1.000",
        "for a true 0.667",
        "lack of memory was recognised",
        "PyTorch",
    ):
        assert fact in done.stdout


@pytest.mark.frameworks
@pytest.mark.gpu
@pytest.mark.parametrize("option", ["--candidate-execution=compile", "--timing=apart"])
def test_resnet18_trains_on_a_gpu(option):
    sides = ["--baseline=torch", "--device=cuda", "--batch-size=32", "--memory"]
    run = compare("resnet18", *sides, option, "--trials=2")
    own = run.case["candidate"]
    assert (run.status, run.case["same_work"]) == (0, "checked")
    assert own["memory"]["device_bytes"][0] > 10**8 and own["trials"][0]["clock_mhz"]
    assert run.result["candidate"]["libraries"].keys() >= {"CUDA", "cuDNN"}
    assert "apart" in option or 0.3 < own["device_ms"] / own["value"] < 1.2


def test_a_kernel_counts_once_and_waiting_is_never_blamed():
    """The totals are written by hand, in the form that the profiler gives them."""

    def total(key, place, host_us, device_us, is_annotation=False):
        return SimpleNamespace(
            key=key,
            device_type=f"DeviceType.{place}",
            self_cpu_time_total=host_us,
            self_device_time_total=device_us,
            is_user_annotation=is_annotation,
        )

    totals = [
        total("aten::mm", "CPU", 20, 900),
        total("ampere_sgemm_128x64_nn", "CUDA", 0, 900),
        total("ncclDevKernel_AllReduce_Sum_f32_RING_LL", "CUDA", 0, 500),
        total("Python between operators", "CUDA", 0, 950, is_annotation=True),
        total("cudaDeviceSynchronize", "CPU", 870, 0),
    ]
    assert torch_profile.kernel_seconds(totals) == 900e-6
    found = torch_profile.operator_seconds(totals, is_on_device=True)
    assert found == {"aten::mm on the host": 20e-6, "aten::mm on the device": 900e-6}

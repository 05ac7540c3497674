"""The built-in workloads and the axes, on real OneFlow and PyTorch."""

import pytest

from tests.running import BRIEF, compare, needs_oneflow, speedstats, write
from tests.targets.support import prepare

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp")]


@needs_oneflow
def test_the_built_ins_do_the_same_work_under_both():
    write(
        """
        [suites.s]
        matrix = { workload = ["resnet18", "mobilenet_v2", "vit_tiny"], input_shape = "2x3x48x48" }
        include = [
            { workload = "gpt_mini", input_shape = "2x16", scenario = ["performance", "accuracy"] },
            { workload = "gpt_mini", input_shape = "2x16", optimizer = ["Adam", "Rprop"] },
            { workload = "gpt_mini", input_shape = "2x16", dtype = "amp_bf16" },
            { workload = "image_loader", workers = 1 },
        ]
        """,
        "speedstats.toml",
    )
    run = compare("--suite=s", "--device=cpu", *BRIEF)
    found = [
        (c["baseline"]["status"], c["candidate"]["status"], c["same_work"])
        for c in run.result["cases"]
    ]
    lacking, plain = ("ok", "unsupported", "unchecked"), ("ok", "ok", "unchecked")
    assert found == [*[("ok", "ok", "checked")] * 6, lacking, lacking, plain], run.out
    assert run.status == 0


def test_accuracy_passes_each_dtype_and_catches_a_wrong_kernel_and_a_wrong_gradient():
    write("""
        import os, torch
        FAULTY = bool(os.environ.get("FAULTY"))
        class Net(torch.nn.Linear):
            def __init__(self, change):
                super().__init__(64, 64)
                self.change = change if FAULTY else lambda x: x
            def forward(self, x):
                return self.change(super().forward(x).tanh())
        def sound():
            return Net(lambda x: x)
        def coarse():
            return Net(lambda x: x if x.dtype == torch.float64 else x * 1.2)
        def backward():
            return Net(lambda x: 2 * x - x.detach())
    """)
    dtypes = ["float32", "float16", "bfloat16", "amp_fp16", "amp_bf16"]
    options = ["--scenario=accuracy", f"--dtype={','.join(dtypes)}", "--input-shape=8x64"]
    workloads = ["w.py:sound", "w.py:coarse", "w.py:backward"]
    run = compare(*workloads, "--candidate-env=FAULTY=1", "--device=cpu", *options)
    verdicts = [case["verdict"] for case in run.result["cases"]]
    assert verdicts == ["same"] * 5 + ["failed"] * 5 + ["mismatch"] * 5, run.out
    errors = [case["candidate"]["value"] for case in run.result["cases"][:3]]
    assert errors == sorted(errors) and errors[0] < 1e-5 < errors[1]
    assert run.result["cases"][5]["candidate"]["fault"]["signature"] == "Inaccurate outputs"


def test_every_eager_optimizer_variant_runs_or_is_unsupported():
    write("import torch\ndef f(): return torch.nn.Linear(8, 8)")
    options = [
        "--suite=optim",
        "--filter=execution=eager",
        "--device=cpu",
        "--trials=1",
        "--steps=1",
    ]
    run = speedstats("run", "w.py:f", *options, "--allocator=system")
    statuses = {
        (c["params"]["variant"] == "capturable", c["candidate"]["status"])
        for c in run.result["cases"]
    }
    assert statuses == {(False, "ok"), (True, "unsupported")}, run.out


def test_models_from_the_zoos():
    write(
        '{"model_type": "bert", "hidden_size": 24, "num_hidden_layers": 1}',
        "config.json",
    )
    models = ["torchvision:squeezenet1_1", "timm:test_resnet", "hf:."]
    run = speedstats("run", *models, "--batch-size=2", "--device=cpu", *BRIEF)
    assert run.status == 0, run.out + run.err
    shapes = [case["params"]["input_shape"] for case in run.result["cases"]]
    assert shapes == ["2x3x224x224", "2x3x160x160", "2x128"]
    assert run.result["candidate"]["path"].startswith(str(prepare("torch").python.parent.parent))


def test_generation_reports_tokens_per_second_and_the_time_to_the_first():
    write('{"model_type": "gpt2", "n_embd": 24, "n_layer": 1, "n_head": 2}', "config.json")
    options = "--mode=generate", "--input-shape=2x8", "--device=cpu", "--baseline=torch"
    run = compare("hf:.", "gpt_mini", *options, *BRIEF)
    assert run.status == 0, run.out + run.err
    cases = run.result["cases"]
    assert [c["metric"]["name"] for c in cases] == ["tokens/s", "time_to_first_token"] * 2
    for rate, first in zip(cases[::2], cases[1::2], strict=True):
        (trial,), figures = rate["candidate"]["trials"], rate["candidate"]["figures"]
        assert trial["samples"][0] == pytest.approx(2 * 32 * 1000 / trial["step_ms"][0], rel=1e-4)
        assert (
            first["candidate"]["value"] < max(trial["step_ms"]) and rate["same_work"] == "checked"
        )
        assert "time_between_tokens_p95" in [each["name"] for each in figures]

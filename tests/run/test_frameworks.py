"""The whole command, on real OneFlow and PyTorch."""

import json
import subprocess
from pathlib import Path

import psutil
import pytest

from speedstats.targets.variables import process_environment
from tests.running import BRIEF, ROOT, compare, is_alive, needs_oneflow, speedstats, wait_for, write
from tests.targets.support import output_of, prepare

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp")]

FORMS = """
    import oneflow as flow
    import oneflow.nn as nn
    from oneflow.nn import functional

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU())

        def forward(self, x):
            return self.layers(x).mean((2, 3))

    class Words(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.head = nn.Embedding(50, 8), nn.Linear(8, 2)

        def forward(self, words, mask):
            return {"scores": self.head(self.table(words) * mask)}

    def with_inputs():
        return Words(), (flow.randint(0, 50, (3, 7)), flow.rand(3, 7, 1))

    def with_case(case):
        size, target = case.batch_size, flow.randn(case.batch_size, 7, 2)
        inputs = {"words": flow.randint(0, 50, (size, 7)), "mask": flow.rand(size, 7, 1)}
        return Words(), inputs, lambda out: functional.mse_loss(out["scores"], target)

    def plain():
        square = flow.randn(64, 64)
        return lambda: square @ square
"""


@needs_oneflow
def test_quick_check_trains_resnet50_with_ddp_under_both():
    command = [ROOT / "scripts/quick-check", "--device=cpu", *BRIEF, "--out=result.json"]
    out = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    result = json.loads(Path("result.json").read_text())
    assert "resnet50, training, DDP ×2, batch 1, 3×64×64" in out and "same work: checked" in out
    for role, framework in (("baseline", "torch"), ("candidate", "oneflow")):
        side = result[role]
        program = f"import {framework} as f; print(f.__version__, f.__path__[0])"
        assert output_of(prepare(framework), program).endswith(f"{side['version']} {side['path']}")
        assert side["commit"] and result["cases"][0][role]["value"] > 0
    assert [path.name for path in Path().iterdir() if path.name != "turn.lock"] == ["result.json"]


@needs_oneflow
@pytest.mark.parametrize("mode", ["training", "inference"])
def test_every_form_of_a_file_written_for_oneflow_runs_under_both(mode):
    write(FORMS)
    names = [f"w.py:{name}" for name in ("Net", "with_inputs", "with_case", "plain")]
    run = compare(
        *names, "--batch-size=2", "--image-size=8", "--device=cpu", "--mode", mode, *BRIEF
    )
    found = [(c["params"].get("input_shape"), c["same_work"]) for c in run.result["cases"]]
    shapes = ["2x3x8x8", "3x7", "2x7"]
    assert found == [*((shape, "checked") for shape in shapes), (None, "unchecked")], run.out
    assert run.status == 0 and all(case["relative_speed"] for case in run.result["cases"])


@needs_oneflow
def test_compile_against_graph():
    write(FORMS)
    sides = ["--baseline=torch", "--baseline-execution=compile"]
    sides += ["--candidate=oneflow", "--candidate-execution=graph"]
    run = compare("w.py:Net", *sides, "--input-shape=2x3x8x8", *BRIEF)
    assert (run.status, run.case["same_work"]) == (0, "checked"), run.out
    for side in (run.case["baseline"], run.case["candidate"]):
        assert side["compile_s"] * 1000 > side["value"]


@needs_oneflow
def test_oneflows_queued_work_is_inside_the_time_and_its_abort_is_out_of_memory():
    write("""
        import oneflow as flow
        def queued():
            square = flow.randn(1500, 1500)
            return lambda: square @ square
        def greedy():
            return lambda: flow.ones(2**44)
    """)
    run = speedstats(
        "run", "w.py:queued", "w.py:greedy", "--target=oneflow", "--device=cpu", *BRIEF
    )
    queued, greedy = (case["candidate"] for case in run.result["cases"])
    assert queued["trials"][0]["steps_per_sample"] == 1 and queued["value"] > 5  # 7 GFLOP
    assert greedy["status"] == "oom", run.out


def test_one_case_does_not_change_the_next_ones_settings():
    write("""
        import torch
        def f(case):
            assert torch.is_grad_enabled() and torch.get_default_dtype() == torch.float32
            torch.set_grad_enabled(False), torch.set_default_dtype(torch.float64)
            return lambda: None
    """)
    run = speedstats("run", "w.py:f", "--batch-size=1,2", *BRIEF)
    assert run.status == 0 and "ran in a fresh one" not in run.out


def test_a_device_that_is_not_there():
    run = compare("--baseline=torch", "--device=xpu")
    assert run.status == 2 and "No build under test sees any xpu device" in run.err


def test_our_resnets_are_torchvisions():
    program = f"""
import sys, torch, torchvision, types
sys.path.append({str(ROOT)!r})
from models import mobilenet, resnet
case = types.SimpleNamespace(input_shape=(2, 3, 64, 64), batch_size=2, device="cpu")
for name in ("resnet18", "resnet50"):
    (ours, images, _), theirs = getattr(resnet, name)(case), torchvision.models.get_model(name)
    ours.load_state_dict(theirs.state_dict(), strict=True)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    for training in (True, False):
        torch.testing.assert_close(ours.train(training)(images), theirs.train(training)(images))
pair = mobilenet.MobileNetV2(), torchvision.models.mobilenet_v2()
shapes = [[each.shape for each in module.parameters()] for module in pair]
assert shapes[0] == shapes[1]
print(sum(each.numel() for each in ours.parameters()))
"""
    assert output_of(prepare("torch"), program) == "25557032"


@needs_oneflow
def test_the_drop_in_script_under_oneflows_launcher():
    write(FORMS)
    target = prepare("oneflow")
    launcher = [target.python, "-m", "oneflow.distributed.launch", "--nproc_per_node", "2"]
    script = [ROOT / "scripts/compare_speed_with_pytorch.py", "w.py", "Net", "4x3x8x8"]
    options = ["--ddp", "--times", "14", "--no-show-memory"]
    out = subprocess.check_output([*launcher, *script, *options], env=process_environment(target))
    # The launcher's banner comes first or last, as Python's buffering has it.
    oneflow, torch, ratio = (line for line in out.decode().splitlines() if " (= " in line)
    assert oneflow.startswith("OneFlow Net time: ") and torch.startswith("PyTorch Net time: ")
    assert oneflow.endswith("ms / 14, input_shape=[4, 3, 8, 8], ddp, world size=2)")
    assert float(ratio.removeprefix("Relative speed:").partition("(")[0]) > 0


def test_the_drop_in_script_with_one_framework():
    write(FORMS)
    script = [ROOT / "scripts/compare_speed_with_pytorch.py", "w.py", "Net", "4x3x8x8"]
    options = ["--times=1", "--only-pytorch", "--no-verbose", "--disable-backward"]
    name, time = subprocess.check_output([*script, *options], text=True).split(": ")
    assert name == "PyTorch" and float(time.removesuffix("ms\n")) >= 0


def test_killing_the_drop_in_script_ends_its_run():
    write("import time\ndef f():\n    open('started', 'w').close()\n    time.sleep(600)")
    script = [ROOT / "scripts/compare_speed_with_pytorch.py", "w.py", "f", "4x3", "--only-pytorch"]
    process = psutil.Popen(script)
    wait_for(Path("started").exists, within_s=600)
    descendants = process.children(recursive=True)
    process.kill()
    process.wait()
    assert len(descendants) >= 3
    wait_for(lambda: not any(map(is_alive, descendants)))

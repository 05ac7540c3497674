"""The whole command, on real ONNX Runtime."""

import subprocess
from pathlib import Path

import pytest

from tests.repositories import git
from tests.running import BRIEF, SPEEDSTATS, compare, speedstats, write
from tests.stored import command
from tests.targets.support import prepare

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp")]

MODULES = """
    import os
    import torch
    from torch import nn

    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

    class Words(nn.Module):
        def __init__(self):
            super().__init__()
            torch.seed()  # No two processes make the same weights.
            self.table, self.head = nn.Embedding(50, 8), nn.Linear(8, 2)

        def forward(self, words, mask, scale):
            if torch.onnx.is_in_onnx_export():
                open("exporters", "a").write(f"{os.getpid()}\\n")
            return {"scores": self.head(self.table(words) * mask) * scale, "mask": mask + 1}

    def words():
        return Words(), dict(words=torch.randint(0, 50, (3, 7)), mask=torch.rand(3, 7, 1), scale=2)

    class Spectrum(nn.Module):
        def forward(self, x):
            return torch.linalg.eigvalsh(x)

    def spectrum():
        return Spectrum(), torch.eye(4)

    def function():
        return lambda: torch.ones(3) + 1
"""
MAKE_FILE = """
import sys
from onnx import TensorProto, helper, save

def value(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

def write(path, nodes, shape, names=("x.1",)):
    graph = helper.make_graph(nodes, "g", [value(n, shape) for n in names], [value("y", None)])
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), path)

write("free.onnx", [helper.make_node(sys.argv[1], ["x.1"], ["y"])], ["batch", "length"])
write("difference.onnx", [helper.make_node("Sub", ["a", "b"], ["y"])], [2, 8], "ab")
size = helper.make_node("Constant", [], ["size"], value_ints=[2**20, 2**20])
write("huge.onnx", [size, helper.make_node("Expand", ["x.1", "size"], ["y"])], [1, 1])
"""


@pytest.fixture
def make_onnx():
    python = prepare("onnx>=1.16").python
    return lambda operator: subprocess.run([python, "-c", MAKE_FILE, operator], check=True)


def test_a_module_is_exported_once_and_what_cannot_be_says_why():
    write(MODULES)
    names = [f"w.py:{name}" for name in ("words", "spectrum", "function")]
    run = compare(
        *names,
        "--candidate=onnxruntime",
        "--candidate-param=provder=x",
        "--trials=2",
        "--steps=2",
        "--threads=1",
    )
    words, spectrum, function = (run.by("workload")[name] for name in names)
    assert (words["same_work"], words["params"]["mode"]) == ("checked", "inference")
    assert "never read provder" in run.out
    assert len(words["candidate"]["trials"]) == 2
    assert len(set(Path("exporters").read_text().split())) == 1
    assert spectrum["candidate"]["status"] == function["candidate"]["status"] == "unsupported"
    assert "operator aten._linalg_eigh" in spectrum["candidate"]["fault"]["message"]
    assert "Only a module" in function["candidate"]["fault"]["message"]
    assert "ONNX Runtime optimized graph, float32, 1 thread" in run.out


def test_a_built_in_infers_and_does_not_train():
    options = ["--candidate=onnxruntime", "--mode=training,inference", "--batch-size=2", "--memory"]
    cases = compare("resnet18", *options, *BRIEF).by("mode")
    assert cases["training"]["candidate"]["status"] == "unsupported"
    assert cases["inference"]["same_work"] == "checked"
    assert cases["inference"]["candidate"]["memory"]["host_bytes"][0] > 40e6


def test_a_file_runs_under_two_releases_and_no_provider_falls_back(make_onnx):
    make_onnx("Tanh")
    sides = ["--baseline=onnxruntime==1.21.0", "--candidate=onnxruntime"]
    providers = [f"--param=provider={name}ExecutionProvider" for name in ("CPU", "Tensorrt")]
    run = compare("free.onnx", *sides, *providers, "--input-shape=2x64", *BRIEF)
    cpu, lacking = run.result["cases"]
    assert run.result["baseline"]["version"] == "1.21.0" != run.result["candidate"]["version"]
    assert (cpu["same_work"], cpu["params"]["input_shape"]) == ("checked", "2x64")
    assert "has no TensorrtExecutionProvider" in lacking["candidate"]["fault"]["message"]


def test_a_module_and_its_file_match_their_inputs_by_name(make_onnx):
    make_onnx("Tanh")
    write("""
        import torch
        class Difference(torch.nn.Module):
            def forward(self, a, b):
                return a - b
        def build():
            return Difference(), {"b": torch.randn(2, 8), "a": torch.randn(2, 8)}
    """)
    run = compare("w.py:build", "--candidate-workload=difference.onnx", *BRIEF)
    assert (run.case["same_work"], run.case["params"]["input_shape"]) == ("checked", "2x8")


def test_an_open_size_and_a_lack_of_memory_are_named(make_onnx):
    make_onnx("Tanh")
    free, huge = (
        c["candidate"] for c in speedstats("run", "free.onnx", "huge.onnx", *BRIEF).result["cases"]
    )
    assert "--param length=SIZE" in free["fault"]["message"] and huge["status"] == "oom"
    named = speedstats("run", "free.onnx", "--param=length=5", *BRIEF)
    assert named.case["params"]["input_shape"] == "1x5"


@pytest.mark.usefixtures("repository")
def test_each_revision_runs_its_own_file(make_onnx):
    make_onnx("Tanh")
    git("add", ".")
    git("commit", "-m", "Add a model")
    make_onnx("Relu")
    run = compare("free.onnx", "--baseline=git:HEAD", "--candidate=.", "--input-shape=2x64", *BRIEF)
    assert run.result["candidate"]["framework"] == "onnxruntime"
    assert (run.case["same_work"], run.case["same_work_policy"]) == ("differs", "warn")


def test_doctor_imports_both_runtimes():
    for name in ("onnxruntime", "jax"):
        prepare(name)
    lines = subprocess.run([*SPEEDSTATS, "doctor"], capture_output=True, text=True).stdout
    for name in ("onnxruntime", "jax"):
        assert any(f" {name} " in line and "devices: cpu" in line for line in lines.splitlines())


@pytest.mark.parametrize(("runtime", "name"), [("onnxruntime", "ONNX Runtime"), ("jax", "JAX")])
def test_a_runtimes_result_gives_a_comment_and_a_series(runtime, name):
    compare("resnet18", f"--candidate={runtime}", "--mode=inference", "--batch-size=1", *BRIEF)
    comment = command("comment", "result.json", "--dry-run")
    assert comment.status == 0 and name in comment.out and "relative speed" in comment.out
    assert command("history", "add", "result.json", "--db=history").status == 0
    series = command("history", "show", "resnet18", "--db=history")
    assert series.status == 0 and "relative speed" in series.out.lower()

"""The whole command, on real JAX."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.running import BRIEF, ROOT, SPEEDSTATS, compare, speedstats, wait_for, write

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp")]

PORTS = """
    def reference():
        import torch
        def layer(x, weight):
            return torch.tanh(x @ weight).sum(1)
        return layer, {"x": torch.randn(8, 32), "weight": torch.randn(32, 16)}

    def port(case):
        import jax, jax.numpy as jnp
        activation = getattr(jax.nn, case.activation)
        def layer(weight, x):
            return activation(x @ weight).sum(1)
        return jax.jit(layer), {"weight": jnp.zeros((32, 16)), "x": jnp.zeros((8, 32))}
"""


def test_a_long_compilation_is_not_taken_for_a_cached_result():
    write("""
        import time, jax, jax.numpy as jnp
        @jax.jit
        def layer(x):
            time.sleep(1)  # This runs only while the function is traced.
            return jnp.tanh(x @ x)
        def f():
            x = jnp.ones((64, 64))
            return lambda: layer(x)
    """)
    run = compare("w.py:f", "--baseline=jax", "--candidate=jax", *BRIEF)
    assert run.case["candidate"]["first_step_s"] > 1 and "timing nothing" not in run.out


def test_the_twins_train_and_infer_as_pytorch_does():
    run = compare(
        *("resnet18", "gpt_mini", "vit_tiny", "--mode=training,inference", "--batch-size=2"),
        *("--candidate=jax", "--threads=1", *BRIEF),
    )
    assert (run.result["baseline"]["framework"], run.status) == ("torch", 0)
    for case in run.result["cases"]:
        own = case["candidate"]
        if case["workload"] == "vit_tiny":
            assert (
                own["status"] == "unsupported" and "--candidate-workload" in own["fault"]["message"]
            )
            continue
        (trial,) = own["trials"]
        assert case["same_work"] == "checked" and own["compile_s"] > 0
        assert trial["cpu_s"] <= 1.05 * sum(trial["samples"]) / 1000 + 0.01  # It had one core.
    assert "Settings: PyTorch eager, float32, 1 thread · JAX jit, float32, 1 thread" in run.out
    assert "add --baseline-execution compile" in run.out


def test_resnet50_trains_on_two_ranks_that_listen_only_on_loopback():
    command = [
        *SPEEDSTATS,
        "compare",
        "--candidate=jax",
        "--world-size=2",
        "--batch-size=2",
        *BRIEF,
    ]
    addresses = set()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:

        def has_ended():
            workers = {each.pid for each in psutil.Process().children(recursive=True)}
            sockets = (each for each in psutil.net_connections() if each.pid in workers)
            addresses.update(each.laddr.ip for each in sockets if each.status == "LISTEN")
            return process.poll() is not None

        wait_for(has_ended, within_s=800, every_s=1)
        out = process.stdout.read()
    assert "resnet50, training, DDP ×2" in out and "same work: checked" in out
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}


@pytest.mark.parametrize(
    ("file", "right", "wrong", "cause"),
    [
        ("attention.py", "_HEAD_WIDTH**-0.5 + mask", "_HEAD_WIDTH**-0.5", "The outputs differ"),
        ("base.py", "axis=1).mean()", "axis=1).sum()", "gradients are 16 times as large"),
    ],
)
def test_a_twin_with_a_mistake_is_a_mismatch(file, right, wrong, cause):
    planted = Path(shutil.copytree(ROOT / "models/twins", "twins"), file)
    planted.write_text(planted.read_text("utf-8").replace(right, wrong), "utf-8")
    twin = "--candidate-workload=twins/attention.py:gpt_mini"
    run = compare("gpt_mini", twin, "--input-shape=1x16", *BRIEF)
    assert (run.status, run.case["verdict"]) == (3, "mismatch")
    assert cause in " ".join(run.case["same_work_notes"])


def test_a_port_gets_the_inputs_of_its_reference_and_must_give_its_outputs():
    write(PORTS)
    run = compare(
        *("--baseline-workload=w.py:reference", "--candidate-workload=w.py:port", "--batch-size=8"),
        *("--param=activation=tanh", "--param=activation=sigmoid", *BRIEF),
    )
    assert [run.result[role]["framework"] for role in ("baseline", "candidate")] == ["torch", "jax"]
    cases = run.by("activation")
    assert cases["tanh"]["same_work"] == "checked" and cases["sigmoid"]["verdict"] == "mismatch"
    assert "w.py:reference" in run.out and "w.py:port" in run.out
    assert "wrap its function in torch.compile" in run.out


def test_inputs_inside_dataclasses_are_shared_too():
    write("""
        import dataclasses

        @dataclasses.dataclass(frozen=True)
        class Batch:
            x: object
            weight: object

        def layer(batch):
            return batch.x @ batch.weight

        def reference():
            import torch
            return layer, Batch(torch.randn(8, 32), torch.randn(32, 16))

        def port():
            import jax.numpy as jnp
            return layer, Batch(jnp.zeros((8, 32)), jnp.zeros((32, 16)))
    """)
    run = compare("--baseline-workload=w.py:reference", "--candidate-workload=w.py:port", *BRIEF)
    assert (run.status, run.case["same_work"]) == (0, "checked")


def test_a_run_on_the_cpu_keeps_jax_there(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cuda")
    write("""
        import jax
        def f():
            assert jax.config.jax_platforms == "cpu"
            return jax.jit(jax.numpy.tanh), jax.numpy.ones(8)
    """)
    assert speedstats("run", "w.py:f", "--device=cpu", *BRIEF).case["candidate"]["status"] == "ok"


def test_a_function_is_timed_to_its_end_and_its_memory_is_measured():
    write("""
        import time
        import jax, jax.numpy as jnp

        def slow(x):
            time.sleep(0.05)
            return x

        def queued():
            x = jnp.ones((512, 512))
            step = jax.jit(lambda x: jax.pure_callback(slow, x, x @ x))
            return step, x

        def dropped():
            step, x = queued()
            def run():
                step(x)
            return run

        def huge():
            return lambda: jnp.ones((2**20, 2**20))
    """)
    cases = speedstats("run", "w.py:queued", "w.py:dropped", "w.py:huge", "--memory", *BRIEF).by(
        "workload"
    )
    own = cases["w.py:queued"]["candidate"]
    assert own["value"] >= 50 and own["memory"]["host_bytes"][0] > 50e6
    assert cases["w.py:dropped"]["candidate"]["value"] >= 50
    assert cases["w.py:huge"]["candidate"]["status"] == "oom"

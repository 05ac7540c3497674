"""Sides that differ in a setting, a package or their workload."""

import json
from pathlib import Path

import pytest

from tests.running import BRIEF, NO_FRAMEWORK, compare, write, write_on_fake_clock

pytestmark = pytest.mark.usefixtures("in_tmp")

SLEEPING = """
    def f(case):
        seconds = case.get("delay", 0.01)
        return lambda: time.sleep(seconds)

    def plain():
        return lambda: None
"""
NETWORK = """
    import os
    import torch
    from torch import nn

    def net(case):
        layers = nn.Sequential(nn.Linear(64, 64), getattr(nn, case.get("last", "GELU"))())
        return layers, torch.randn(case.batch_size, 64)
"""
ONE_CASE = ["--batch-size=4", *BRIEF]


def test_a_parameter_can_be_the_difference():
    write_on_fake_clock(SLEEPING)
    options = ["--param=delay=0.01", "--candidate-param=delay=0.02", "--timing=turns"]
    run = compare("w.py:f", *NO_FRAMEWORK, *options, *ONE_CASE)
    assert run.case["relative_speed"]["estimate"] == pytest.approx(0.5, rel=0.01)
    assert "delay=0.01 (baseline) vs delay=0.02 (candidate)" in run.out
    assert run.out.count("delay=") == 2


@pytest.mark.parametrize("option", ["--candidate-param", "--param"])
def test_a_parameter_that_is_never_read_is_named(option):
    write_on_fake_clock(SLEEPING)
    run = compare("w.py:f", *NO_FRAMEWORK, f"{option}=dealy=0.02", *ONE_CASE)
    assert "never read dealy from its case" in run.out


def test_a_secret_parameter_is_masked():
    write_on_fake_clock(SLEEPING)
    run = compare("w.py:f", *NO_FRAMEWORK, "--candidate-param=api_token=s3cr3t-v4lue", *ONE_CASE)
    assert "s3cr3t" not in run.out + run.err + json.dumps(run.result)
    for form in ("terminal", "json"):
        listed = compare(
            "w.py:f", "--param=api_token=s3cr3t-v4lue", "--dry-run", f"--format={form}"
        )
        assert "api_token" in listed.out and "s3cr3t" not in listed.out


def test_threads_reach_every_runtime_of_that_side_alone():
    write("""
        import os
        def f():
            names = ("OMP_NUM_THREADS", "PJRT_NPROC", "ORT_INTRA_OP_NUM_THREADS")
            open("threads", "a").write("".join(os.environ[name] for name in names) + " ")
            return lambda: None
    """)
    run = compare("w.py:f", *NO_FRAMEWORK, "--threads=1", "--candidate-threads=3", *BRIEF)
    assert set(Path("threads").read_text().split()) == {"111", "333"}
    assert "1 thread (baseline) vs 3 threads (candidate)" in run.out


@pytest.mark.parametrize(("new", "verdict"), [("by_product", "checked"), ("wrong", "differs")])
def test_two_implementations_get_the_same_inputs(new, verdict):
    write("""
        import numpy
        def inputs():
            return {"x": numpy.random.default_rng().normal(size=(50, 20))}
        def by_squares():
            return lambda x: (x**2).sum(1), inputs()
        def by_product():
            def in_place(x):
                x *= x
                return x.sum(1)
            return in_place, inputs()
        def wrong():
            return lambda x: abs(x).sum(1), inputs()
    """)
    run = compare("w.py:by_squares", f"--candidate-workload=w.py:{new}", *NO_FRAMEWORK, *BRIEF)
    assert (run.case["same_work"], run.status) == (verdict, 0 if verdict == "checked" else 3)


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("(x * 1e4, x.std())", "(x * 1e4, x.std() * 0)", "differs"),
        ("numpy.where(x > 0, -1e9, x)", "numpy.where(x > 0, -1e9, 2 * x)", "differs"),
        ("numpy.where(x > 0, -1e9, x)", "numpy.where(x > 0, -numpy.inf, x)", "checked"),
        ("(x, x / 3 * 3 - x)", "(x, x - x)", "checked"),
    ],
    ids=["small output", "beside a mask", "another mask", "rounding"],
)
def test_large_values_hide_no_wrong_output(old, new, state):
    write(f"""
        import numpy
        def inputs(): return (numpy.random.default_rng(0).normal(size=(50, 20)),)
        def old(): return lambda x: {old}, inputs()
        def new(): return lambda x: {new}, inputs()
    """)
    run = compare("w.py:old", "--candidate-workload=w.py:new", *NO_FRAMEWORK, *BRIEF)
    assert run.case["same_work"] == state, run.out


def test_each_side_can_run_a_command_of_its_own():
    sides = ["--baseline-workload=cmd:echo took 2", "--candidate-workload=cmd:echo took 4"]
    run = compare(*sides, r"--extract=latency=took (\d+)", "--better=latency=lower", "--trials=1")
    assert run.case["relative_speed"]["estimate"] == 0.5


def test_each_function_of_one_file_gets_the_framework_that_it_uses():
    write("""
        import jax.numpy as jnp
        from torch import ones
        def old(): return lambda: ones(3)
        def new(): return lambda: jnp.ones(3)
    """)
    run = compare("--baseline-workload=w.py:old", "--candidate-workload=w.py:new", "--dry-run")
    assert "baseline torch, candidate jax." in run.err


def test_a_repeated_candidate_keeps_the_last_and_says_so():
    run = compare("--candidate=torch==2.13.0", "--candidate=jax", "--dry-run")
    assert "--candidate is given 2 times, and only the last counts: jax." in run.err
    assert "baseline torch, candidate jax." in run.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["w.py:plain", "--candidate-dtype=bfloat16"], "cannot get the candidate's dtype"),
        (["w.py:plain", "--baseline-param=a=1"], "read case.a"),
        (["cmd:true", "--candidate-param=a=1"], "--candidate-env"),
        (["w.py:f", "--candidate-param=batch_size=2"], "a setting of speedstats' own"),
        (["w.py:f", "--candidate-param=a"], "sets no parameter"),
        (["w.py:f", "--candidate-package=a b"], "is not a requirement"),
        (["w.py:f", "w.py:plain", "--candidate-workload=w.py:f"], "Name only one"),
        (["w.py:f", "--baseline-workload=w.py:f"], "Give only one"),
        (["w.py:f", "--candidate-workload=cmd:true"], "timed in different ways"),
        (["--candidate-compile-mode=default", "--candidate-execution=eager"], "must be compile"),
        (["net.py:net", "--candidate=jax"], "needs torch, and the candidate is jax"),
        (["absent.onnx"], "Cannot read the workload's file"),
        (["pointer.onnx"], "git lfs pull"),
        (["model.onnx", "--candidate=torch"], "needs onnxruntime"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(arguments, cause):
    write_on_fake_clock(SLEEPING)
    write("version https://git-lfs.github.com/spec/v1", "pointer.onnx")
    write(NETWORK, "net.py")
    write("\b", "model.onnx")
    run = compare(*arguments, *NO_FRAMEWORK, *BRIEF)
    assert run.status == 2 and cause in " ".join(run.err.split())


@pytest.mark.frameworks
def test_across_precisions_the_check_allows_for_the_lower_and_still_catches_a_mistake():
    write(NETWORK)
    run = compare("w.py:net", "--candidate-dtype=bfloat16", *ONE_CASE)
    assert run.case["same_work"] == "checked" and "float32 (baseline) vs bfloat16" in run.out
    assert "Same work checked: The outputs differ by 0." in run.out
    wrong = compare(
        "w.py:net", "--candidate-dtype=bfloat16", "--candidate-param=last=ReLU", *ONE_CASE
    )
    assert wrong.case["verdict"] == "mismatch"


@pytest.mark.frameworks
def test_a_compile_mode_reaches_the_compiler():
    write(
        NETWORK
        + """
    def recording(module, mode, compile=torch.compile):
        open("modes", "a").write(f"{mode} ")
        return compile(module, mode=mode)
    torch.compile = recording
    """
    )
    run = compare(
        "w.py:net", "--candidate-compile-mode=reduce-overhead", "--mode=inference", *ONE_CASE
    )
    assert Path("modes").read_text() == "reduce-overhead "
    assert "candidate compile, reduce-overhead, float32" in run.out


@pytest.mark.frameworks
@pytest.mark.parametrize("option", ["", "-package"])
def test_two_versions_of_a_dependency_keep_the_framework(option):
    write("""
        import einops, torch
        def f():
            open("versions", "a").write(einops.__version__ + " ")
            return lambda x: einops.rearrange(x, "a b -> b a"), torch.randn(4, 5)
    """)
    sides = [f"--baseline{option}=einops==0.6.1", f"--candidate{option}=einops==0.8.1"]
    run = compare("w.py:f", *sides, *BRIEF)
    assert set(Path("versions").read_text().split()) == {"0.6.1", "0.8.1"}
    assert (run.case["same_work"], run.result["baseline"]["framework"]) == ("checked", "torch")
    assert "einops==0.6.1 (baseline) vs einops==0.8.1 (candidate)" in run.out
    assert not run.result["warnings"]

"""The same-work check, on real OneFlow and PyTorch."""

import pytest

from tests.running import BRIEF, compare, needs_oneflow, write

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("in_tmp"), needs_oneflow]

# Each function is a workload whose fault is in the side that has FAULTY set.
MODELS = """
    import os
    import torch
    from torch import nn

    FAULTY = bool(os.environ.get("FAULTY"))
    SGD, STEP = torch.optim.SGD, torch.optim.SGD.step

    class Net(nn.Module):
        def __init__(self, depth=2):
            super().__init__()
            self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Dropout(0.5))
            self.blocks = nn.ModuleList(nn.Conv2d(8, 8, 3, padding=1) for _ in range(depth))
            self.head = nn.Linear(8, 5)
            self.shift = torch.randn(8)
            self.used, self.activate = depth, torch.relu

        def forward(self, x):
            x = self.stem(x)
            for block in list(self.blocks)[: self.used]:
                x = x + self.activate(block(x))
            x = nn.functional.dropout(x.mean((2, 3)) + self.shift, 0.3, self.training)
            return self.head(x)

    def made(net=None, step=STEP, rate=1):
        class Optimizer(SGD):
            def __init__(self, parameters, lr, **more):
                super().__init__(parameters, lr=lr * (rate if FAULTY else 1), **more)
                self.all = parameters
            def step(self):
                (step if FAULTY else STEP)(self)
        torch.optim.SGD = Optimizer
        labels = torch.randint(0, 5, (4,))
        net = net if FAULTY and net else Net()
        return net, torch.randn(4, 3, 12, 12), lambda out: nn.functional.cross_entropy(out, labels)

    def correct(): return made()
    def dropped_layer(): return made(Net(depth=1))
    def skipped_update(): return made(step=lambda self: None)
    def cleared_first(): return made(step=lambda self: (self.zero_grad(), STEP(self)))
    def other_rate(): return made(rate=1.1)

    def dropped_activation():
        net = Net()
        net.activate = lambda x: x
        return made(net)

    def bypassed_layer():
        net = Net()
        net.used = 1
        return made(net)

    def summed():
        def step(self):
            for parameter in self.all:
                parameter.grad.mul_(int(os.environ["WORLD_SIZE"]))
            STEP(self)
        return made(step=step)

    def noisy():
        net, inputs, loss = made()
        net.activate = lambda x: x + torch.randn(*x.shape)
        return net, inputs, loss
"""
SAID = {
    "dropped_layer": "blocks.1.weight",
    "dropped_activation": "outputs differ",
    "bypassed_layer": "outputs differ",
    "skipped_update": "parameter updates are zero",
    "cleared_first": "gradients are zero",
    "other_rate": "parameter updates are",
    "summed": "gradients are",
}


@pytest.mark.parametrize("faulty", ["baseline", "candidate"])
def test_each_planted_fault_is_a_mismatch_and_correct_work_is_not(faulty):
    write(MODELS)
    names = [f"w.py:{name}" for name in ("correct", "noisy", *SAID)]
    sides = ["--baseline=torch", "--candidate=oneflow", f"--{faulty}-env=FAULTY=1"]
    run = compare(*names, *sides, "--world-size=2", "--timeout=30s", *BRIEF)
    correct, noisy, *planted = run.result["cases"]
    assert (correct["same_work"], noisy["same_work"]) == ("checked", "unchecked"), run.out
    for case, words in zip(planted, SAID.values(), strict=True):
        assert (case["verdict"], case["relative_speed"]) == ("mismatch", None), run.out
        assert words in " ".join(case["same_work_notes"]), run.out
    assert run.status == 3


def test_warn_shows_the_ratio_with_what_differed():
    write(MODELS)
    sides = ["--baseline=oneflow", "--candidate-env=FAULTY=1", "--same-work=warn"]
    run = compare("w.py:other_rate", *sides, *BRIEF)
    assert (run.status, run.case["same_work"]) == (0, "differs")
    assert run.case["relative_speed"] and "are 1.1 times as large" in run.out


ODD = """
    import os
    import torch
    from torch import nn

    FAULTY, MEAN = bool(os.environ.get("FAULTY")), torch.rand(8)

    class Net(nn.Module):
        def __init__(self, after=lambda x: x):
            super().__init__()
            self.used, self.spare, self.after = nn.Linear(8, 8), nn.Linear(8, 8), after

        def forward(self, x):
            return self.after(self.used(x - MEAN))

    def closure():
        scale = torch.randn(8)
        return Net(lambda x: x * scale)

    def hidden_labels():
        labels = torch.randint(0, 8, (4,))
        def inner(out): return nn.functional.cross_entropy(out, labels)
        class Loss:
            def __call__(self, out): return inner(out)
        return Net(), torch.randn(4, 8), Loss()

    def expanded(): return Net(), torch.randn(1, 8).expand(4, 8)
    def derived(): return Net(), torch.randn(4, 8, requires_grad=True) * 2
    def lazy(): return nn.LazyLinear(4)

    def no_dropout(): return Net(nn.Identity() if FAULTY else nn.Dropout(0.5))

    def other_type():
        dtype = torch.float64 if FAULTY else torch.float32
        return nn.Linear(8, 8).to(dtype), torch.ones(4, 8, dtype=dtype)

    def masked():
        mask = torch.arange(8) == 0
        return Net(lambda x: (x if FAULTY else x.relu()).masked_fill(mask, -torch.inf))

    class InPlace(Net):
        def forward(self, x):
            x += 1
            return self.used(x) if FAULTY else self.used(x).relu()
"""


@pytest.mark.parametrize("world_size", ["1", "2"])
def test_tensors_held_anywhere_and_unused_parameters_are_no_mismatch(world_size):
    write(ODD)
    names = [f"w.py:{name}" for name in ("Net", "closure", "hidden_labels", "expanded", "derived")]
    run = compare(*names, "--input-shape=4x8", "--world-size", world_size, *BRIEF)
    assert {case["same_work"] for case in run.result["cases"]} == {"checked"}, run.out
    assert run.status == 0 and all(case["relative_speed"] for case in run.result["cases"]), run.out


def test_differences_that_turning_randomness_off_could_hide():
    write(ODD)
    names = [f"w.py:{name}" for name in ("lazy", "no_dropout", "other_type", "masked", "InPlace")]
    run = compare(*names, "--input-shape=4x8", "--candidate-env=FAULTY=1", *BRIEF)
    assert [case["same_work"] for case in run.result["cases"]] == ["checked"] + ["differs"] * 4
    assert "rate of 0.5" in run.out and "the candidate's float64" in run.out

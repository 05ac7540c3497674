import pytest

from speedstats.errors import InputError
from speedstats.plan.cases import gates_for, plan_cases
from speedstats.plan.devices import choose_device
from speedstats.plan.options import Options, SideOptions
from speedstats.plan.sides import resolve_sides
from speedstats.plan.workloads import parse_workload, parse_workloads

RESNET = parse_workload("resnet50")
NOTHING = SideOptions()


@pytest.mark.parametrize(("device", "size"), [("cpu", 64), ("cuda", 224)])
def test_the_default_cases(device, size):
    found = plan_cases(RESNET, "case", Options(world_sizes=(2,)), device)
    assert [case.id for case in found] == [
        f"resnet50 batch_size={n} device={device} input_shape={n}x3x{size}x{size} world_size=2"
        for n in (16, 8, 4, 2, 1)
    ]


@pytest.mark.parametrize(
    ("baseline", "candidate", "targets"),
    [
        (NOTHING, NOTHING, ["torch", "oneflow"]),
        (NOTHING, SideOptions(env={"A": "1"}), ["torch", "torch"]),
        (NOTHING, SideOptions(execution="compile"), ["torch", "torch"]),
        (NOTHING, SideOptions(target="oneflow"), ["oneflow", "oneflow"]),
        (SideOptions(target="x"), NOTHING, ["x", "x"]),
        (None, NOTHING, ["torch"]),
    ],
)
def test_omitted_targets(baseline, candidate, targets):
    sides = resolve_sides(Options(baseline=baseline, candidate=candidate))
    assert [side.target for side in sides.values()] == targets


@pytest.mark.parametrize(
    ("options", "gates"),
    [
        (Options(), [("not_slower", False)]),
        (Options(strict=True), [("not_slower", True)]),
        (Options(min_speed=1.1, max_time_ms=5), [("min_speed", True), ("max_time", True)]),
        (Options(baseline=None), []),
    ],
)
def test_gates(options, gates):
    assert [(gate.kind, gate.enforced) for gate in gates_for(options)] == gates


def test_the_device_is_one_that_both_sides_see():
    two = {"cuda": ["a", "b"]}
    assert choose_device(None, 2, {"baseline": two, "candidate": two}) == "cuda"
    assert choose_device(None, 2, {"baseline": two, "candidate": {"cuda": []}}) == "cpu"
    with pytest.raises(InputError, match=r"needs 4 cuda devices.* sees 2\. Use --world-size 2"):
        choose_device(None, 4, {"baseline": two, "candidate": two})


def test_labels_hold_no_absolute_path_and_never_collide(in_tmp, monkeypatch):
    for folder in "ab":
        (in_tmp / folder).mkdir()
        (in_tmp / folder / "w.py").write_text("def f(): ...")
    assert parse_workload(f"{in_tmp}/a/w.py:f").label == "a/w.py:f"
    monkeypatch.chdir("a")
    with pytest.raises(InputError, match=r"both be called w\.py:f"):
        parse_workloads(("w.py:f", "../b/w.py:f"))

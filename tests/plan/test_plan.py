import pytest

from speedstats.core.errors import InputError
from speedstats.plan.cases import plan_cases
from speedstats.plan.devices import choose_device
from speedstats.plan.gates import gates_for
from speedstats.plan.job import make_job
from speedstats.plan.options import Options, SideOptions
from speedstats.run.planning import draft_cases
from tests.running import write

pytestmark = pytest.mark.usefixtures("in_tmp")
NOTHING = SideOptions()


def planned(device="cpu", **options):
    return draft_cases(make_job(Options(**options)), device)


def gates(**options):
    job = make_job(Options(**options))
    return [
        [(g.kind, g.limit, g.enforced) for g in gates_for(job, c.point)] for c in draft_cases(job)
    ]


@pytest.mark.parametrize(("device", "size"), [("cpu", 64), ("cuda", 224)])
def test_the_default_cases(device, size):
    assert [case.id for case in planned(device, axes={"world_size": (2,)})] == [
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
        (NOTHING, SideOptions(target="onnxruntime==1.21.0"), ["torch", "onnxruntime==1.21.0"]),
        (SideOptions(target="jax"), SideOptions(dtype="bfloat16"), ["jax", "jax"]),
        (None, NOTHING, ["torch"]),
    ],
)
def test_omitted_targets(baseline, candidate, targets):
    sides = make_job(Options(baseline=baseline, candidate=candidate)).sides
    assert [side.target for side in sides.values()] == targets


def test_named_targets_and_default_sides():
    write(
        """
        baseline = "old"
        candidate = "."
        targets.old = { spec = "torch==2.13.0", env = { A = "1", B = "1" }, packages = ["timm"] }
        """,
        "speedstats.toml",
    )
    old, new = make_job(Options(baseline=SideOptions(env={"B": "2"}))).sides.values()
    assert (old.target, old.env, old.packages) == ("torch==2.13.0", {"A": "1", "B": "2"}, ("timm",))
    assert new.target == "."


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("not_slower", 0.03, False)]),
        ({"strict": True}, [("not_slower", 0.03, True)]),
        ({"min_speed": 1.1, "max_time_ms": 5}, [("min_speed", 1.1, True), ("max_time", 5, True)]),
        ({"baseline": None}, []),
    ],
)
def test_gates(options, expected):
    assert gates(**options)[0] == expected


@pytest.mark.parametrize("check", [False, True])
def test_the_gates_of_oneflows_ci(check):
    speeds = (1.05, 1.04, 1.01, 0.99, 0.95, 1.12, 1.10, 1.18, 1.18, 1.15)
    expected = [[("min_speed", limit, check)] for limit in speeds] + [[]] * 3
    expected[0].append(("max_time", 129, check))
    expected[5].append(("max_time", 136.3, check))
    assert gates(suite="oneflow-ci", check=check) == expected


def test_a_suites_own_gates_are_enforced_unless_they_say_otherwise_or_are_muted():
    write(
        """
        suite = "s"
        [suites.s]
        tolerance = "10%"
        matrix = { workload = "resnet18", batch_size = [1, 2, 3, 4] }
        gates = [
            { max_memory = "1KiB" },
            { where = { batch_size = 2 }, min_speed = 2, enforce = false },
            { where = { batch_size = [3, 4] }, enforce = true },
        ]
        [[mutes]]
        where = { workload = "resnet*", batch_size = 4 }
        reason = "A known slowdown"
        until = 2999-01-01
        [[mutes]]
        where = { batch_size = 3 }
        reason = "Over"
        until = 2020-01-01
        """,
        "speedstats.toml",
    )
    assert gates() == [
        [("not_slower", 0.1, False), ("max_memory", 1024, True)],
        [("max_memory", 1024, True), ("min_speed", 2, False)],
        [("not_slower", 0.1, True), ("max_memory", 1024, True)],
        [("not_slower", 0.1, False), ("max_memory", 1024, False)],
    ]


@pytest.mark.parametrize(
    ("suite", "count"),
    [
        ("quick", 2),
        ("resnet50", 5),
        ("oneflow-ci", 13),
        ("nightly", 16),
        ("e2e", 100),
        ("optim", 146),
    ],
)
def test_the_built_in_suites(suite, count):
    assert len(planned(suite=suite)) == count


def test_exclude_include_options_and_filters():
    write("def f(case): ...")
    write(
        """
        [suites.s]
        matrix = { workload = "w.py:f", batch_size = [1, 2], params = { depth = [3, 4] } }
        exclude = [{ batch_size = 2 }]
        include = [{ batch_size = 2, params = { depth = 4 }, mode = "inference" }]
        """,
        "speedstats.toml",
    )

    def found(**options):
        cases = planned(suite="s", **options)
        return [(c.given["batch_size"], c.given["depth"], c.given["mode"][0]) for c in cases]

    assert found() == [(1, 3, "t"), (1, 4, "t"), (2, 4, "i")]
    assert found(axes={"batch_size": (8,)}) == [(8, 3, "t"), (8, 4, "t"), (8, 4, "i")]
    assert found(filters=("mode=training", "depth=4,5")) == [(1, 4, "t")]
    assert found(filters=("infer",)) == [(2, 4, "i")]


def test_a_workload_with_its_own_inputs_has_one_case_for_all_sizes():
    write("def f(): ...")
    job = make_job(Options(workloads=("w.py:f",)))
    assert [c.id for c in plan_cases(job, {"w.py:f": "callable"}, "cpu")] == ["w.py:f device=cpu"]


def test_a_huge_matrix_is_refused_without_being_expanded(monkeypatch):
    monkeypatch.setattr("speedstats.plan.axes.points", None)
    thousand = tuple(range(1, 1001))
    with pytest.raises(InputError, match=r"1,000,000,000 cases.*50,000"):
        planned(axes=dict.fromkeys(("batch_size", "image_size", "world_size"), thousand))


def test_the_device_is_one_that_both_sides_see():
    two = {"cuda": ["a", "b"]}
    assert choose_device(None, 2, {"baseline": two, "candidate": two}) == "cuda"
    assert choose_device(None, 2, {"baseline": two, "candidate": {"cuda": []}}) == "cpu"
    with pytest.raises(InputError, match=r"needs 4 cuda devices.* sees 2\. Use --world-size 2"):
        choose_device(None, 4, {"baseline": two, "candidate": two})


def test_a_side_is_blamed_for_a_missing_device_only_if_the_other_has_it():
    with pytest.raises(InputError, match="The candidate sees no cuda device"):
        choose_device("cuda", 1, {"baseline": {"cuda": ["a"]}, "candidate": {}})
    with pytest.raises(InputError, match="No build under test sees any cuda device"):
        choose_device("cuda", 1, {"baseline": {}, "candidate": {}})


def test_labels_hold_no_absolute_path_and_never_collide(in_tmp, monkeypatch):
    for folder in "ab":
        (in_tmp / folder).mkdir()
        (in_tmp / folder / "w.py").write_text("def f(): ...")
    assert [*make_job(Options(workloads=(f"{in_tmp}/a/w.py:f",))).workloads] == ["a/w.py:f"]
    monkeypatch.chdir("a")
    with pytest.raises(InputError, match=r"both be called w\.py:f"):
        make_job(Options(workloads=("w.py:f", "../b/w.py:f")))
    (in_tmp / "speedstats.toml").touch()
    assert [*make_job(Options(workloads=("w.py:f",))).workloads] == ["a/w.py:f"]


def test_the_suite_of_oneflows_ci_keeps_its_way_of_timing():
    assert make_job(Options(suite="oneflow-ci")).suite.loop == "classic"

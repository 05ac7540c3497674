"""Results with invented numbers, for the tests of files, reports and commands."""

from dataclasses import replace
from typing import Any

from speedstats.method.suite_speed import geometric_mean
from speedstats.results.records import (
    Breakdown,
    Case,
    Fault,
    FunctionTime,
    Gate,
    Interval,
    Location,
    Machine,
    Measurement,
    Notice,
    Part,
    PlanSummary,
    Result,
    Revision,
    Settings,
    Side,
    Trial,
)

DRIFT = Notice(
    code="drift",
    message="PyTorch's time moved 9% between trials.",
    remedy="Close other programs.",
)


def minimal_document() -> dict[str, Any]:
    """Only the fields that the format fixes."""
    case = {
        "id": "resnet50 batch_size=16 …",
        "params": {"batch_size": 16, "world_size": 2},
        "metric": {"name": "time", "better": "lower"},
        "verdict": "slower",
        "confirmed": True,
        "same_work": "checked",
        "marker": "fail",
        "gates": [{"kind": "min_speed", "limit": 1.0, "marker": "fail", "enforced": True}],
        "relative_speed": {"estimate": 0.94, "low": 0.93, "high": 0.95},
        "baseline": {"status": "ok", "value": 131.9, "unit": "ms"},
        "candidate": {"status": "ok", "value": 140.3, "unit": "ms"},
    }
    head = {"format_version": 1, "kind": "compare", "outcome": "fail", "complete": True}
    return head | {"cases": [case]}


def timed(value_ms: float) -> Measurement:
    trial = Trial(samples=(value_ms,), steps_per_sample=50)
    return Measurement(
        status="ok", value=value_ms, first_step_s=value_ms / 125, trials=(trial,) * 2
    )


def gate(
    marker: Any, kind: Any = "not_slower", limit: float = 0.03, enforced: bool = False
) -> Gate:
    return Gate(kind=kind, limit=limit, enforced=enforced, marker=marker)


def case(batch: int = 16, times_ms: tuple[float, float] = (161.6, 140.3), **changes: Any) -> Case:
    speed = round(times_ms[0] / times_ms[1], 4)
    faster = Case(
        id=f"resnet50 batch_size={batch}",
        workload="resnet50",
        params={
            "batch_size": batch,
            "input_shape": f"{batch}x3x224x224",
            "device": "cuda",
            "mode": "training",
            "dtype": "float32",
            "world_size": 2,
            "broadcast_buffers": True,
        },
        machine="box",
        verdict="faster",
        confirmed=True,
        same_work="checked",
        marker="pass",
        gates=(gate("pass"),),
        relative_speed=Interval(
            estimate=speed, low=round(speed - 0.015, 4), high=round(speed + 0.015, 4)
        ),
        baseline=timed(times_ms[0]),
        candidate=timed(times_ms[1]),
    )
    return replace(faster, **changes)


def unsure(batch: int = 4, **changes: Any) -> Case:
    open_case = case(
        batch,
        (60.2, 58.6),
        verdict="unsure",
        marker="unsure",
        gates=(gate("unsure"),),
        relative_speed=Interval(estimate=1.027, low=0.95, high=1.11),
        settle_s=115.0,
        warnings=(DRIFT,),
    )
    return replace(open_case, **changes)


def unjudged(batch: int, **changes: Any) -> Case:
    return case(batch, relative_speed=None, confirmed=False, marker=None, gates=(), **changes)


def crashed(
    message: str = "Rank 1 died of SIGSEGV.", log: str = "step 3\nSegmentation fault\n"
) -> Case:
    side = Measurement(status="crashed", fault=Fault(message=message, log=log))
    return unjudged(1, verdict="failed", failure="new", candidate=side)


def result(*cases: Case, **changes: Any) -> Result:
    passing = Result(
        kind="compare",
        outcome="pass",
        complete=True,
        started_at="2025-01-02T03:04:05Z",
        duration_s=300.0,
        command="speedstats compare --world-size 2",
        plan=PlanSummary(hash="0123abcd", size=len(cases)),
        settings=Settings(allocator="steady", budget_s=300.0),
        baseline=Side(target="torch", origin="found on PATH", framework="torch", version="2.14.1"),
        candidate=Side(
            target="oneflow", origin="installed by speedstats", framework="oneflow", version="0.9.0"
        ),
        machines={
            "box": Machine(host="box", cpu="Xeon(R)", cores=8, accelerator="GeForce GTX 1080")
        },
        cases=cases,
    )
    made = replace(passing, **changes)
    return replace(made, geometric_mean=geometric_mean(made.cases))


def eventful() -> Result:
    """A case of each main kind."""
    return result(
        case(marker="fail", gates=(gate("pass"), gate("fail", "max_time", 136.3, enforced=True))),
        case(8, (103.3, 103.0), verdict="same"),
        unsure(),
        unjudged(
            2,
            times_ms=(45.0, 31.2),
            verdict="mismatch",
            same_work="differs",
            same_work_notes=("the candidate did not update its parameters",),
            warnings=(DRIFT,),
        ),
        crashed(),
        outcome="error",
    )


def revisions(*cases: Case, **changes: Any) -> Result:
    """A comparison of two commits of one project."""
    build = Side(target=f"git:origin/main...{'b' * 40}", framework="torch", version="2.14.1")
    baseline = replace(build, revision=Revision(commit="a" * 40))
    candidate = replace(build, target=f"git:{'b' * 40}", revision=Revision(commit="b" * 40))
    return result(*cases, **{"baseline": baseline, "candidate": candidate} | changes)


def slower(times_ms: tuple[float, float] = (179, 337), **changes: Any) -> Case:
    found = case(times_ms=times_ms, verdict="slower", marker="fail", gates=(gate("fail"),))
    return replace(found, **{"id": "perf.py:train", "workload": "perf.py:train"} | changes)


def pull_request() -> Result:
    """A change that replaced fused attention, with the place where that cost time."""
    place = Location(
        function="Attention.forward", file="gpt v2/model.py", line=64, is_in_repository=True
    )
    found = Breakdown(
        functions=(FunctionTime(location=place, baseline_ms=70, candidate_ms=160, is_edited=True),),
        gone_operators=(Part(name="aten::flash_attention", baseline_ms=67, candidate_ms=0),),
        new_operators=(Part(name="aten::bmm", baseline_ms=0, candidate_ms=82),),
    )
    busy = Notice(code="busy", message="The machine was busy.")
    return revisions(
        slower(breakdown=found, gates=(gate("fail", enforced=True),), warnings=(busy,)),
        case(times_ms=(20, 20.1), id="generate", workload="perf.py:generate", verdict="same"),
        outcome="fail",
    )

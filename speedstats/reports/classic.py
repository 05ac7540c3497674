"""The "Speed stats" text of OneFlow's CI script.

Users' awk filters pick lines by `OneFlow`, `PyTorch` or `Relative speed`, and split them on `:`
and `(`. So names hold neither character, and lines without a number name no framework.
"""

import re
from collections.abc import Sequence

from speedstats.core.text import one_line
from speedstats.method import crowding, verdict
from speedstats.reports import findings, header, outcome, quantities, sides, verdicts
from speedstats.results.records import Case, GateKind, Measurement, Result

_CLASSIC_AXES = {"input_shape", "batch_size", "mode", "world_size", "broadcast_buffers", "device"}
_USUAL = {("dtype", "float32"), ("variant", "default")}


def render(result: Result) -> str:
    return "\n".join(lines(result, result.cases)) + "\n"


def lines(result: Result, shown: Sequence[Case]) -> list[str]:
    body = [line for case in shown for line in case_lines(result, case, markers=True)]
    return ["Speed stats:", f"GPU Name: {_gpu_name(result)}", *body, "", *_footer(result)]


def case_lines(result: Result, case: Case, *, markers: bool) -> list[str]:
    """The candidate's time, the baseline's and their ratio, or why one of them is absent."""
    lines = []
    for role in reversed(sides.roles(result)):
        gated = markers and role == "candidate" and _time_ms(case.candidate) is not None
        lines.append((_marker(case, "max_time") if gated else "") + _side_line(result, case, role))
    baseline_ms, candidate_ms = _time_ms(case.baseline), _time_ms(case.candidate)
    if case.verdict == "mismatch":
        lines.append(f"No ratio for {_workload(case)}, since the sides did different work")
    elif crowding.spoils_ratio(case, result):
        lines.append(f"No ratio for {_workload(case)}, since other programs took its cores")
    elif (
        case.relative_speed
        and result.kind == "diff"
        and min(baseline_ms or 0, candidate_ms or 0) < 1
    ):
        marker = _marker(case, "not_slower", "min_speed") if markers else ""
        lines.append(f"{marker}Relative speed: {case.relative_speed.estimate:.2f}")
    elif case.relative_speed and baseline_ms is not None and candidate_ms is not None:
        lines.append(
            f"{_marker(case, 'not_slower', 'min_speed') if markers else ''}Relative speed: "
            f"{case.relative_speed.estimate:.2f} (= {baseline_ms:.1f}ms / {candidate_ms:.1f}ms)"
        )
    return lines


def _side_line(result: Result, case: Case, role: str) -> str:
    side = sides.measurement(case, role)
    time_ms = _time_ms(side)
    if result.kind == "diff" and side and side.value is not None and (time_ms or 0) < 1:
        # The usual form has one decimal of a millisecond, and no other unit.
        value = _name(quantities.value_text(side, None))
        return f"{role.capitalize()} {_name(case.id)} {_name(case.metric.name)}: {value}"
    if side is None or time_ms is None:
        status = verdicts.status_text(result, side.status if side else "missing")
        return f"No {role} result for {_workload(case)}{_settings(case)}, {status}"
    steps = sum(len(trial.samples) * trial.steps_per_sample for trial in side.trials) or 1
    name = sides.names(result)[role]
    return (
        f"{role.capitalize() if name == role else _name(name)} {_workload(case)} time: "
        f"{time_ms:.1f}ms (= {time_ms * steps:.1f}ms / {steps}{_settings(case)})"
    )


def _time_ms(side: Measurement | None) -> float | None:
    time_s = quantities.seconds(side)
    if side is None or side.status != "ok" or side.value is None or time_s is None:
        return None
    # A trip through seconds could tip the last digit.
    return side.value if side.unit == "ms" else time_s * 1000


def _settings(case: Case) -> str:
    params = case.params
    many_ranks = params.get("world_size", 1) != 1
    ddp = many_ranks and ("mode" in params or "batch_size" in params)
    shape = str(params.get("input_shape", "")).replace("x", ", ")
    applying = {
        f"input_shape=[{shape}]": bool(shape),
        "backward is disabled": params.get("mode") == "inference",
        "ddp": ddp,
        "ddp_broadcast_buffers is disabled": ddp and params.get("broadcast_buffers") is False,
        f"world size={params.get('world_size')}": many_ranks,
        **{f"{k}={v}": (k, v) not in _USUAL for k, v in params.items() if k not in _CLASSIC_AXES},
    }
    return "".join(f", {_name(text)}" for text, applies in applying.items() if applies)


def _marker(case: Case, *kinds: GateKind) -> str:
    worst = verdict.worst(gate.marker for gate in case.gates if gate.kind in kinds)
    return f"{verdicts.MARKERS[worst]} " if worst else ""


def _workload(case: Case) -> str:
    return _name((case.workload or case.id.partition(" ")[0]).rpartition(":")[2])


def _name(text: str) -> str:
    return " ".join(re.sub(r"[:()]", " ", one_line(text)).split())


def _gpu_name(result: Result) -> str:
    names = [
        f"none, ran on {sides.device_name(result, case)}"
        if case.params.get("device") == "cpu"
        else sides.device_name(result, case)
        for case in result.cases
    ]
    return _name("; ".join(dict.fromkeys(filter(None, names)))) or "unknown"


def _footer(result: Result) -> list[str]:
    state = header.same_work(result)
    method = f"{header.allocator(result).capitalize()}{state and f'; same work {state}'}."
    summary = outcome.summarize(result)
    closing = summary.headline if result.complete else f"{summary.headline} {summary.detail}"
    doubts = [warning.message for warning in result.warnings if result.kind == "diff"]
    remarks = [_name(text.replace(":", " -")) for text in (*findings.sentences(result), *doubts)]
    return [
        *(re.sub("OneFlow|PyTorch", lambda m: m[0].lower(), each) for each in remarks),
        method,
        closing.replace(":", " -"),
    ]

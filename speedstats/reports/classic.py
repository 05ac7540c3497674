"""The "Speed stats" text of OneFlow's CI script.

Users' awk filters pick lines by `OneFlow`, `PyTorch` or `Relative speed`, and split them on `:`
and `(`. So names hold neither character, and lines without a number name no framework.
"""

import re
from collections.abc import Sequence

from speedstats.causes.changes import workload_of
from speedstats.core.text import one_line
from speedstats.method import crowding, verdict
from speedstats.method.conditions import Conditions
from speedstats.reports import findings, header, outcome, quantities, sides, verdicts
from speedstats.results.records import Case, GateKind, Measurement, Result

_CLASSIC_AXES = {"input_shape", "batch_size", "mode", "world_size", "broadcast_buffers", "device"}
_DEFAULTS = {("dtype", "float32"), ("variant", "default")}


def render(result: Result) -> str:
    return "\n".join(lines(result, result.cases)) + "\n"


def lines(result: Result, shown: Sequence[Case]) -> list[str]:
    body = [line for case in shown for line in case_lines(result, case, markers=True)]
    return ["Speed stats:", f"GPU Name: {_gpu_name(result)}", *body, "", *_footer(result)]


def case_lines(result: Result, case: Case, *, markers: bool) -> list[str]:
    """Return the candidate's time, the baseline's time and their ratio, or why one is missing."""
    baseline_ms, candidate_ms = _time_ms(case.baseline), _time_ms(case.candidate)
    lines = [_side_line(result, case, role) for role in reversed(sides.roles(result))]
    if markers and candidate_ms is not None:
        lines[0] = _marker(case, "max_time") + lines[0]
    if case.verdict == "mismatch":
        lines.append(f"No ratio for {_workload(case)}, since the sides did different work")
    elif crowding.invalidates_ratio(case, Conditions.of(result)):
        lines.append(f"No ratio for {_workload(case)}, since other programs took its cores")
    elif case.relative_speed:
        marker = _marker(case, "not_slower", "min_speed") if markers else ""
        ratio = f"{marker}Relative speed: {case.relative_speed.estimate:.2f}"
        is_other = result.kind == "diff" or "metric" in case.params
        if is_other and min(baseline_ms or 0, candidate_ms or 0) < 1:
            lines.append(ratio)
        elif baseline_ms is not None and candidate_ms is not None:
            lines.append(f"{ratio} (= {baseline_ms:.1f}ms / {candidate_ms:.1f}ms)")
    return lines


def _side_line(result: Result, case: Case, role: str) -> str:
    side = sides.measurement(case, role)
    time_ms = _time_ms(side)
    is_unusual = "metric" in case.params and result.kind != "diff"
    if (
        side
        and side.value is not None
        and (is_unusual or (result.kind == "diff" and (time_ms or 0) < 1))
    ):
        # The classic line cannot show other units, or a time under a millisecond.
        value = _clean(quantities.value_text(side, None))
        return f"{role.capitalize()} {_clean(case.id)} {_clean(case.metric.name)}: {value}"
    if side is None or time_ms is None:
        status = verdicts.status_text(result, side.status if side else "missing")
        return f"No {role} result for {_workload(case)}{_settings(case)}, {status}"
    steps = sum(len(trial.samples) * trial.steps_per_sample for trial in side.trials) or 1
    name = sides.names(result)[role]
    return (
        f"{role.capitalize() if name == role else _clean(name)} {_workload(case)} time: "
        f"{time_ms:.1f}ms (= {time_ms * steps:.1f}ms / {steps}{_settings(case)})"
    )


def _time_ms(side: Measurement | None) -> float | None:
    time_s = quantities.seconds(side)
    if side is None or side.status != "ok" or time_s is None:
        return None
    # Converting to seconds and back could change the last digit.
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
        **{
            f"{k}={v}": (k, v) not in _DEFAULTS for k, v in params.items() if k not in _CLASSIC_AXES
        },
    }
    return "".join(f", {_clean(text)}" for text, applies in applying.items() if applies)


def _marker(case: Case, *kinds: GateKind) -> str:
    worst = verdict.worst(gate.marker for gate in case.gates if gate.kind in kinds)
    return f"{verdicts.MARKERS[worst]} " if worst else ""


def _workload(case: Case) -> str:
    return _clean(workload_of(case).rpartition(":")[2])


def _clean(text: str) -> str:
    return " ".join(re.sub(r"[:()]", " ", one_line(text)).split())


def _gpu_name(result: Result) -> str:
    names = [
        f"none, ran on {sides.device_name(result, case)}"
        if case.params.get("device") == "cpu"
        else sides.device_name(result, case)
        for case in result.cases
    ]
    return _clean("; ".join(dict.fromkeys(filter(None, names)))) or "unknown"


def _footer(result: Result) -> list[str]:
    state = header.same_work(result)
    method = f"{header.allocator(result).capitalize()}{state and f'; same work {state}'}."
    summary = outcome.summarize(result)
    closing = summary.decision if result.complete else f"{summary.decision} {summary.detail}"
    warnings = [warning.message for warning in result.warnings if result.kind == "diff"]
    remarks = [_clean(text.replace(":", " -")) for text in (*findings.sentences(result), *warnings)]
    remarks += filter(None, [_clean(header.reading(result).replace(":", " -"))])
    remarks = [text.replace("OneFlow", "oneflow").replace("PyTorch", "pytorch") for text in remarks]
    return [*remarks, method, closing.replace(":", " -")]

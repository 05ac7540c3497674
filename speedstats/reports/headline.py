"""The finding that a report opens with: what changed, and by how much, in plain words."""

from collections.abc import Callable, Sequence

from speedstats.core.text import clipped, counted, one_line, sentence
from speedstats.core.units import size_text
from speedstats.method import case_state, memory
from speedstats.method.outcome import applies
from speedstats.method.stored_cases import base_value, is_stored
from speedstats.reports import axes, change, quantities, sides, verdicts
from speedstats.results.records import Case, Gate, Result

_NOTE_CHARACTERS = 120


def problems(result: Result) -> str:
    """Describe the worst case of each kind of problem. Return an empty string if there is none."""
    if unbuilt := list(sides.build_faults(result)):
        return f"The {unbuilt[0]} could not be built."
    kinds: list[tuple[Callable[[Case], bool], Callable[[Result, Case], str], str]] = [
        (lambda case: case.failure == "new", _failure, "failing"),
        (lambda case: case.verdict == "mismatch", _mismatch, "affected"),
        (lambda case: bool(_limit_missed(case)), _missed_limit, "beyond a limit"),
        (lambda case: _is_slowdown(result, case), _change, "slower"),
        (case_state.has_changed_outputs, _changed_outputs, "affected"),
    ]
    found = [
        _led_by(result, min(cases, key=verdicts.urgency), cases, describe, state)
        for applies_to, describe, state in kinds
        if (cases := [*filter(applies_to, result.cases)])
    ]
    return " ".join([*found, *["The run is incomplete."] * (not result.complete)])


def doubt(result: Result) -> str:
    """Describe the case that may be the slowest of those that were not settled."""
    cases = [case for case in result.cases if case_state.is_undecided(case) and case.relative_speed]
    if not cases:
        return ""
    worst = min(cases, key=_speed)
    return _led_by(result, worst, cases, _unsettled, "unsure")


def newcomers(result: Result) -> str:
    """Describe a result in which every case is new or fixed, and so has no baseline."""
    if result.cases and all(case.failure == "fixed" for case in result.cases):
        return _led_by(result, result.cases[0], result.cases, _fixed, "fixed")
    if result.cases and all(c.verdict == "added" and c.candidate.value for c in result.cases):
        return _led_by(result, result.cases[0], result.cases, _added, "new")
    return ""


def good_news(result: Result) -> str:
    """Say what holds of a result that has no problem. The words claim only what was shown."""
    timed = [case for case in result.cases if case_state.was_timed(case)]
    if result.kind == "run" and len(timed) == 1:
        return f"{axes.name(result, timed[0])}: {_values(timed[0], 'candidate')}."
    if not timed and (agreed := sum(case.verdict == "same" for case in result.cases)):
        return f"The sides agree in {counted(agreed, 'case')}."
    if result.kind == "run" or not timed:
        return f"{counted(len(result.cases), 'case').capitalize()} ran, with nothing to compare."
    if any(case.verdict == "slower" for case in timed):
        return "Nothing is slower beyond the noise."
    faster = [c for c in timed if c.verdict == "faster" and not case_state.is_noise(result, c)]
    gain = _led_by(result, max(faster, key=_speed), faster, _change, "faster") if faster else ""
    if len(faster) == len(timed):
        return gain
    if not all(case.verdict == "faster" or _is_not_slower(case) for case in timed):
        return f"{gain} No case is beyond its limit.".lstrip()
    limits = [gate.limit for case in timed for gate in case.gates if gate.kind == "not_slower"]
    tolerance = quantities.percent_text(max(result.settings.tolerance, *limits, 0))
    return f"{gain} Nothing is more than {tolerance} slower.".lstrip()


def _led_by(
    result: Result,
    first: Case,
    cases: Sequence[Case],
    describe: Callable[[Result, Case], str],
    state: str,
) -> str:
    others = len(cases) - 1
    more = f" {counted(others, 'more case')} {'is' if others == 1 else 'are'} {state}."
    return describe(result, first) + (more if others else "")


def _is_slowdown(result: Result, case: Case) -> bool:
    is_real = case.marker == "fail" or not case_state.is_noise(result, case)
    is_said = (gate := _limit_missed(case)) and gate.kind == "min_speed"
    return case.verdict == "slower" and is_real and not is_said


def _is_not_slower(case: Case) -> bool:
    gate = case_state.settled_gate(case)
    return case.verdict == "same" or (gate is not None and gate.kind == "not_slower")


def _limit_missed(case: Case) -> Gate | None:
    """Return a failed gate that the verdict `slower` does not already stand for."""
    failed = [gate for gate in case.gates if gate.marker == "fail" and applies(gate, case)]
    return next((g for g in failed if g.kind != "not_slower" or case.verdict != "slower"), None)


def _failure(result: Result, case: Case) -> str:
    status = verdicts.status_text(result, case.candidate.status)
    verb = "fails" if result.kind == "run" and is_stored(result) else "has a new failure"
    return f"{axes.name(result, case)} {verb}{'' if status == 'error' else f': {status}'}."


def _fixed(result: Result, case: Case) -> str:
    return f"{axes.name(result, case)} no longer fails."


def _added(result: Result, case: Case) -> str:
    value = _values(case, "candidate")
    return f"{axes.name(result, case)} is new, at {value}, so there is nothing to compare it with."


def _mismatch(result: Result, case: Case) -> str:
    return f"The sides did different work in {axes.name(result, case)}."


def _changed_outputs(result: Result, case: Case) -> str:
    difference = clipped(one_line(case.same_work_notes[0]), _NOTE_CHARACTERS)
    return f"The outputs of {axes.name(result, case)} changed. {sentence(difference)}"


def _missed_limit(result: Result, case: Case) -> str:
    gate, name = _limit_missed(case), axes.name(result, case)
    assert gate
    if gate.kind == "max_time":
        limit = quantities.limit_text(gate.limit / 1000)
        return f"{name} is over its limit of {limit}, at {_values(case, 'candidate')}."
    if gate.kind == "max_memory":
        peak = memory.candidate_bytes(case)
        used = size_text(peak.estimate) if peak else _values(case, "candidate")
        return f"{name} is over its memory limit of {size_text(gate.limit)}, at {used}."
    if gate.kind == "min_speed":
        speed = quantities.ratio_text(_speed(case))
        return f"{name} is too slow: its relative speed is {speed}, and {gate.limit:g} is required."
    return _change(result, case)


def _change(result: Result, case: Case) -> str:
    name, names = axes.name(result, case), sides.names(result)
    size = change.size_text(_speed(case), change.scale_for(case))
    verb = "is" if case.confirmed else "appears"
    if sides.are_two_frameworks(result):
        baseline, candidate = names.values()
        speed = quantities.ratio_text(_speed(case))
        return f"{name} {verb} {size} on {candidate} than on {baseline} (relative speed {speed})."
    if _values_agree(case):
        return f"{name} {verb} {size}: {_values(case, 'baseline', 'candidate')}."
    return f"{name} {verb} {size}, at about {_values(case, 'candidate')}."


def _unsettled(result: Result, case: Case) -> str:
    name, speed = axes.name(result, case), case.relative_speed
    assert speed
    text = change.range_text(speed, change.scale_for(case))
    measured = "it measured" if speed.low is None else "it may be anywhere from"
    return f"{name} has no clear verdict: {measured} {text}."


def _values_agree(case: Case) -> bool:
    """The values come from turns, so they can contradict a ratio from a shared core."""
    speed = case.relative_speed
    before, after = case.baseline and base_value(case.baseline), base_value(case.candidate)
    if not (speed and before and after):
        return False
    ratio = before / after if case.metric.better == "lower" else after / before
    return abs(ratio - speed.estimate) <= abs(speed.estimate - 1) / 4


def _values(case: Case, *roles: str) -> str:
    both = {"baseline": case.baseline, "candidate": case.candidate}
    shown = [side for role in roles if (side := both[role])]
    text = " → ".join(quantities.value_text(side, None, digits=3) for side in shown)
    is_step = case.metric.name == "time" and not case.params.keys() & {"metric", "scenario"}
    trials = case.candidate.trials
    return f"{text} a step" if is_step and trials and not trials[-1].is_single_shot else text


def _speed(case: Case) -> float:
    return case.relative_speed.estimate if case.relative_speed else 1

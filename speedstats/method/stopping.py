"""The stopping rule: a case stops as soon as its gates are settled."""

from speedstats.method import crowding, failures, pilot
from speedstats.method.conditions import Conditions
from speedstats.method.intervals import MOST_TRIALS, design_of
from speedstats.results.records import Case, Gate


def needs_trial(case: Case, conditions: Conditions) -> bool:
    """Tell whether a judged case needs another trial."""
    if not can_go_on(case):
        return False
    trials, design = len(case.candidate.trials), design_of(conditions)
    if design.fixed_trials:
        return trials < design.fixed_trials
    first_look = design.uncorrected.first_look
    if crowding.invalidates_all(case, conditions):
        return trials < first_look  # The other programs may yet end.
    if not trials or (not case.relative_speed and not timed_gates(case) and trials < first_look):
        return True
    is_open = is_unsure(case) or owes_long_trial(case, conditions) or failures.is_suspect(case)
    return is_open and trials < MOST_TRIALS


def is_unsure(case: Case) -> bool:
    """Tell whether a timed case has an open gate or, without any gate, an open verdict."""
    answers = [gate.marker for gate in timed_gates(case)] or (case.verdict,)
    return "unsure" in answers and can_go_on(case) and bool(case.candidate.trials)


def owes_long_trial(case: Case, conditions: Conditions) -> bool:
    return not conditions.settings.steps and not pilot.long_trials(pilot.counted(case, conditions))


def timed_gates(case: Case) -> list[Gate]:
    """Return the gates that more trials can settle."""
    if case.baseline and case.baseline.fault:
        return [gate for gate in case.gates if gate.kind == "max_time"]
    return [gate for gate in case.gates if gate.kind != "max_memory"]


def can_go_on(case: Case) -> bool:
    if case.verdict == "mismatch" or case.candidate.fault:
        return False
    if case.baseline and case.baseline.fault:
        # A limit on the candidate's own time holds for a case that the baseline cannot do.
        return case.baseline.status in ("missing", "unsupported") and bool(timed_gates(case))
    return True

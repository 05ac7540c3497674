"""A result under other gates than those that it was measured with."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from speedstats.errors import InputError
from speedstats.judge.cases import mark_case
from speedstats.judge.outcome import outcome
from speedstats.plan import gates
from speedstats.plan.cases import point_of
from speedstats.plan.config import Config, Suite
from speedstats.plan.job import Job, find_suite
from speedstats.plan.options import Options, SideOptions
from speedstats.results.records import Case, Result, Settings


def binding(result: Result) -> Result:
    """Every gate is enforced, but those that are muted."""
    cases = (case if case.mute else _enforcing(case, True) for case in result.cases)
    return _with_cases(result, cases)


def advisory(result: Result, config: Config) -> Result:
    """For a stranger's result: its numbers under that configuration's gates, none enforced."""
    options = Options(baseline=None if result.kind == "run" else SideOptions())
    suite = _suite(result, config)
    job = Job(options=options, config=config, suite=suite, sides={}, workloads={}, matrices=())
    usual = Settings()
    settings = replace(
        result.settings, tolerance=job.tolerance, confidence=usual.confidence, strict=False
    )
    result = replace(result, settings=settings, plan=None)

    def regated(case: Case) -> Case:
        point = point_of(case.workload, case.params)
        case = replace(
            case,
            gates=gates.gates_for(job, point),
            mute=gates.mute_for(job, point),
            known_failure=gates.known_failure(job, point, case.candidate),
        )
        return _enforcing(mark_case(case, result), False)

    return _with_cases(result, map(regated, result.cases))


def _suite(result: Result, config: Config) -> Suite:
    for name in (result.suite, None):
        with contextlib.suppress(InputError):
            return find_suite(name, config)
    return Suite()


def _enforcing(case: Case, enforced: bool) -> Case:
    return replace(case, gates=tuple(replace(gate, enforced=enforced) for gate in case.gates))


def _with_cases(result: Result, cases: Iterable[Case]) -> Result:
    found, settings = tuple(cases), result.settings
    judged = outcome(
        found, complete=result.complete, strict=settings.strict, forgive=settings.forgive
    )
    return replace(result, cases=found, outcome=judged)

"""Judging a result under other gates than those that it was measured with."""

import contextlib
from collections.abc import Callable

from speedstats.causes.changes import with_causes
from speedstats.core.errors import InputError
from speedstats.core.records import replace
from speedstats.core.units import scale_of
from speedstats.method import stored_cases
from speedstats.method.cases import mark
from speedstats.method.conditions import Conditions
from speedstats.method.outcome import with_cases
from speedstats.plan import gates
from speedstats.plan.axes import Point
from speedstats.plan.cases import point_of
from speedstats.plan.config import Config, Suite
from speedstats.plan.job import Job, find_suite
from speedstats.plan.options import Options, SideOptions
from speedstats.results.records import Case, Gate, Result, Settings


def all_enforced(result: Result) -> Result:
    """Enforce every gate that is not muted."""
    cases = (case if case.mute else _enforcing(case, True) for case in result.cases)
    return with_cases(result, cases)


def advisory(result: Result, config: Config) -> Result:
    """Judge an untrusted result's numbers by that configuration's gates, and enforce none."""
    result = replace(result, settings=replace(result.settings, confidence=Settings().confidence))
    result = _under(replace(result, plan=None), Options(), config, _suite(result, config))
    return with_cases(result, (_enforcing(case, False) for case in result.cases))


def gated(result: Result, options: Options, config: Config) -> Result:
    """Judge a stored result under those options and that configuration, and find its causes."""
    own = config.suites.get(result.suite or "") or config.suites.get(config.suite or "")
    suite = find_suite(options.suite, config) if options.suite else own or Suite()
    return _under(result, options, config, suite)


def with_mutes(result: Result, config: Config) -> Result:
    """Add that configuration's mutes and known failures to the result's own."""
    return with_cases(result, map(mute_applier(config), result.cases))


def mute_applier(config: Config) -> Callable[[Case], Case]:
    job = _job(Options(), config, Suite())

    def apply(case: Case) -> Case:
        point = _point(case)
        known = case.known_failure or gates.known_failure(job, point, case.candidate)
        case = replace(case, mute=case.mute or gates.mute_for(job, point), known_failure=known)
        return replace(case, failure="known") if known and case.failure == "new" else case

    return apply


def _point(case: Case) -> Point:
    return point_of(case.workload, {"metric": case.metric.name, **case.params})


def _job(options: Options, config: Config, suite: Suite) -> Job:
    return Job(options=options, config=config, suite=suite, sides={}, workloads={}, matrices=())


def _under(result: Result, options: Options, config: Config, suite: Suite) -> Result:
    options = replace(options, baseline=None if result.kind == "run" else SideOptions())
    job = _job(options, config, suite)
    settings = replace(
        result.settings, tolerance=job.tolerance, strict=options.strict, forgive=suite.forgive
    )
    result = replace(result, settings=settings)
    conditions = Conditions.of(result)

    is_stored = stored_cases.is_stored(result)
    # Without rules that select cases, all cases are alike, and a large diff need not ask each one.
    is_uniform = is_stored and not (suite.gates or config.mutes or config.known_failures)
    usual = gates.gates_for(job, point_of("", {}))

    def regated(case: Case) -> Case:
        if is_uniform:
            case = replace(case, gates=_fitting(usual, case), mute=None, known_failure=None)
            return mark(case, conditions)
        point = _point(case)
        if is_stored:
            own = _fitting(gates.gates_for(job, {**point, "scenario": "performance"}), case)
        else:
            is_other = case.metric.name == case.params.get("metric")
            own = gates.gates_for(job, point, case.candidate.unit if is_other else None)
        known = gates.known_failure(job, point, case.candidate)
        case = replace(case, gates=own, mute=gates.mute_for(job, point), known_failure=known)
        return mark(case, conditions)

    return with_causes(with_cases(result, map(regated, result.cases)))


def _fitting(found: tuple[Gate, ...], case: Case) -> tuple[Gate, ...]:
    """Another tool's case has gates if it has numbers, and limits only on what it measures."""
    if stored_cases.is_valueless(case):
        return ()
    kind = scale_of(case.candidate.unit)[0]
    fits = {"max_time": kind == "time", "max_memory": kind == "size" or bool(case.candidate.memory)}
    return tuple(gate for gate in found if fits.get(gate.kind, True))


def _suite(result: Result, config: Config) -> Suite:
    for name in (result.suite, None):
        with contextlib.suppress(InputError):
            return find_suite(name, config)
    return Suite()


def _enforcing(case: Case, enforced: bool) -> Case:
    return replace(case, gates=tuple(replace(gate, enforced=enforced) for gate in case.gates))

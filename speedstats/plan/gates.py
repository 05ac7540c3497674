"""A case's gates, and the mutes and known failures that the configuration lists for it."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timezone

from speedstats.core.records import replace
from speedstats.plan import axes
from speedstats.plan.axes import Point
from speedstats.plan.cases import PlannedCase
from speedstats.plan.config import GateRule
from speedstats.plan.job import Job
from speedstats.results.records import Gate, GateKind, Measurement, Notice


def gates_for(job: Job, point: Point, metric_unit: str | None = None) -> tuple[Gate, ...]:
    """Apply the default gate, then the suite's in order, then the options'. Later ones win.

    `metric_unit` is given for a measured metric other than the step's time. The limits on the
    step do not apply to that, but a rule that names a time's metric may limit it.
    """
    if point["scenario"] != "performance":
        return ()
    options, is_checked = job.options, job.options.check or job.options.strict
    gates: dict[GateKind, Gate] = {}
    _set(gates, {"not_slower": job.tolerance}, is_checked)
    for rule in job.suite.gates:
        if not axes.matches(rule.where, point):
            continue
        if rule.ungated:
            gates.clear()
        if rule.limits:
            usual = is_checked or not job.suite.is_built_in
            limits = _fitting(rule.limits, metric_unit, is_named=_names_case(rule))
            _set(gates, limits, usual if rule.enforce is None else rule.enforce)
        elif rule.enforce is not None:
            gates = {kind: replace(gate, enforced=rule.enforce) for kind, gate in gates.items()}
    typed: dict[GateKind, float | None] = {
        "min_speed": options.min_speed,
        "max_time": options.max_time_ms,
        "max_memory": options.max_memory_bytes,
    }
    limits = {kind: limit for kind, limit in typed.items() if limit}
    _set(gates, _fitting(limits, metric_unit, is_named=False), True)
    is_muted = mute_for(job, point) is not None
    return tuple(
        replace(gate, enforced=False) if is_muted else gate
        for gate in gates.values()
        if options.baseline or gate.kind not in ("not_slower", "min_speed")
    )


def mute_for(job: Job, point: Point) -> str | None:
    for mute in job.config.mutes:
        if axes.matches(mute.where, point) and _today() <= mute.until:
            return f"Muted until {mute.until}: {mute.reason}"
    return None


def ended_mutes(job: Job, cases: list[PlannedCase]) -> Iterator[Notice]:
    for mute in job.config.mutes:
        if mute.until < _today() and any(axes.matches(mute.where, each.point) for each in cases):
            yield Notice(
                code="mute",
                message=f"A mute ended on {mute.until}, so its gates count again: {mute.reason}",
                remedy="Remove it, or give it a later date.",
            )


def idle_gates(job: Job, cases: list[PlannedCase]) -> Iterator[Notice]:
    """Warn of the user's gates that this run does not apply, unless it was narrowed on purpose."""
    options, usual = job.options, job.config.suites.get(job.config.suite or "")
    if usual and usual.gates and not job.suite.name:
        yield Notice(
            code="idle_gate",
            message=f"A workload was named, so the gates of the suite {usual.name} do not apply.",
            remedy=f"To keep them, add --suite {usual.name}.",
        )
    if (
        job.suite.is_built_in
        or options.filters
        or options.only
        or options.axes
        or options.workloads
    ):
        return
    for number, rule in enumerate(job.suite.gates):
        if not any(_takes(case, rule) for case in cases):
            yield Notice(
                code="idle_gate",
                message=f"No case of this run matches suites.{job.suite.name}.gates[{number}], "
                "so that gate was not applied.",
                remedy="Check its `where`, and that its limit suits the metric. "
                "A workload with its own inputs has no batch size.",
            )


def known_failure(job: Job, point: Point, candidate: Measurement) -> str | None:
    """Return the reason that the configuration gives for the candidate's fault, if it lists it."""
    if not candidate.fault or candidate.status == "missing":
        return None
    for known in job.config.known_failures:
        is_alike = known.status in (None, candidate.status)
        is_listed = is_alike and axes.matches(known.where, point)
        if is_listed and known.signature in candidate.fault.signature:
            return known.reason
    return None


def _names_case(rule: GateRule) -> bool:
    return bool(rule.where.keys() & {"metric", "case"})


def _takes(case: PlannedCase, rule: GateRule) -> bool:
    unit = case.quantity.unit if case.quantity else None
    fitting = _fitting(rule.limits, unit, is_named=_names_case(rule))
    return axes.matches(rule.where, case.point) and fitting == rule.limits


def _fitting(
    limits: Mapping[GateKind, float], metric_unit: str | None, *, is_named: bool
) -> Mapping[GateKind, float]:
    if metric_unit is None:
        return limits
    kinds = ("min_speed", "max_time") if is_named and metric_unit == "ms" else ("min_speed",)
    return {kind: limit for kind, limit in limits.items() if kind in kinds}


def _set(gates: dict[GateKind, Gate], limits: Mapping[GateKind, float], enforced: bool) -> None:
    if "min_speed" in limits:
        gates.pop("not_slower", None)
    gates |= {k: Gate(kind=k, limit=limit, enforced=enforced) for k, limit in limits.items()}


def _today() -> date:
    return datetime.now(timezone.utc).date()

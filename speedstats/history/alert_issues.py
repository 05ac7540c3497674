"""Files the history's alerts as regression issues, one for each cause."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timezone

from speedstats.causes.regressions import Signal
from speedstats.history import wording
from speedstats.history.checking import AlertGroup, CheckedStream, group_by_cause
from speedstats.history.grouped_changes import StreamReport
from speedstats.history.records import FindingKind, RunRef
from speedstats.issues.filing import FilingOptions, Say, file_signals
from speedstats.issues.snapshot import Snapshot
from speedstats.plan.config import Config
from speedstats.results.records import STATUS_METRIC, Case, Change, Fault, Measurement, Metric, Side

_CHANGES: dict[FindingKind, Change] = {
    "unbuilt": "failed",
    "failed": "failed",
    "step": "slower",
    "drift": "slower",
    "vanished": "removed",
    "late": "removed",
}


async def file_issues(
    checked: Sequence[CheckedStream], config: Config, options: FilingOptions, say: Say
) -> None:
    quota = config.signal.max_new_issues  # All branches share it.
    for branch in dict.fromkeys(each.report.stream.branch for each in checked):
        own = [each for each in checked if each.report.stream.branch == branch]
        last = max((each.report.last for each in own), key=lambda run: run.at)
        snapshot = Snapshot(
            cases=tuple(case for each in own for case in _current_cases(each.report)),
            candidate=_side(last.ref),
            measured_at=datetime.fromtimestamp(last.at, timezone.utc).isoformat(timespec="seconds"),
            tolerance=own[0].report.tolerance,
            command="speedstats history check",
        )
        signals = [_signal(name, cause) for name, cause in group_by_cause(own).items()]
        url = config.signal.commits_url or last.commits_url
        limited = replace(
            config, signal=replace(config.signal, commits_url=url, max_new_issues=quota)
        )
        quota -= await file_signals(snapshot, signals, limited, replace(options, name=branch), say)


def _current_cases(report: StreamReport) -> list[Case]:
    troubles = {finding.trouble for finding, _ in report.findings}
    runs = [_run_as_case(trouble, trouble in troubles, "") for trouble in ("late", "unbuilt")]
    return [_qualified(case, report.stream.configuration) for case in (*report.cases, *runs)]


def _signal(name: str, cause: AlertGroup) -> Signal:
    finding = cause[0][0].finding
    cases = tuple(
        _qualified(case, alert.configuration)
        for alert, own in cause
        for case in own or [_run_as_case(finding.trouble, True, finding.signature)]
    )
    return Signal(
        change=_CHANGES[finding.trouble],
        cases=cases,
        signature=finding.signature or name,
        sides=(_side(finding.good), _side(finding.bad)),
        title=wording.title(finding),
    )


def _run_as_case(trouble: str, is_bad: bool, message: str) -> Case:
    """Issues watch only cases, so a run that is late or does not install is given as one."""
    name = "the run arrives" if trouble == "late" else "the run installs"
    ok, fault = Measurement(status="ok", unit=""), Fault(message=message)
    case = Case(
        id=name, workload=name, metric=Metric(name=STATUS_METRIC), baseline=ok, candidate=ok
    )
    if not is_bad:
        return case
    if trouble == "late":
        return replace(
            case, candidate=Measurement(status="missing", fault=fault), verdict="removed"
        )
    failed = Measurement(status="error", fault=fault)
    return replace(case, candidate=failed, verdict="failed", failure="new")


def _qualified(case: Case, configuration: str) -> Case:
    return replace(case, id=f"{case.id} ({configuration})") if configuration else case


def _side(run: RunRef | None) -> Side | None:
    return Side(target=run.version or wording.day(run.at), commit=run.sha or None) if run else None

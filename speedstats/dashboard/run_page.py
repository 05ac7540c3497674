"""Builds a run's page: what changed in it against earlier runs, and then its own report."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from speedstats.dashboard import alert_pages
from speedstats.dashboard.paging import PER_PAGE, Pager
from speedstats.dashboard.public import public_result
from speedstats.database import failure_lists
from speedstats.database.tables import runs
from speedstats.diffing.comparison import judge
from speedstats.history import alerts, documents, queries
from speedstats.history.lookup import result_of
from speedstats.history.records import Run
from speedstats.history.wording import run_name
from speedstats.plan.config import Config
from speedstats.plan.options import Options
from speedstats.reports import html
from speedstats.reports.digest import Digest, digest_of
from speedstats.results.builds import range_url
from speedstats.results.records import Result

_ALERTS_CASES = slice(0, 20)


@dataclass(frozen=True)
class Report:
    digest: Digest
    part: Callable[[Sequence[int]], Result]
    """This returns the result with only the cases at those positions."""
    heading: dict[str, str] = field(default_factory=dict)


def report_of(connection: sa.Connection, run: Run) -> Report:
    """A list of failures means little alone, so it is shown as its diff with the list before."""
    lists = failure_lists.whole_lists(connection, run.stream or 0) if run.is_failure_list else []
    pair = next((each for each in itertools.pairwise(lists) if run.id in each[1]), ())
    sides = [_joined(connection, parts) for parts in pair]
    if not any(side.cases for side in sides):
        digest = documents.read_digest(connection, run.id)
        return Report(digest, lambda chosen: documents.read_part(connection, run.id, chosen))
    diff = judge(sides, Options(), Config())
    return Report(
        digest_of(diff),
        lambda chosen: replace(diff, cases=tuple(diff.cases[n] for n in chosen)),
        {"title": "Failures, against the list before"},
    )


def _joined(connection: sa.Connection, parts: Sequence[int]) -> Result:
    found = [result_of(connection, r) for r in queries.runs_where(connection, runs.c.id.in_(parts))]
    cases = {case.id: case for each in found for case in each.cases}
    return replace(found[-1], cases=tuple(cases.values()))


def page_data(
    connection: sa.Connection, run: Run, page: int, case: str, *, has_logs: bool
) -> dict[str, Any]:
    report = report_of(connection, run)
    ids = [*report.digest.order]
    pager = Pager(run.key, len(ids), ids.index(case) // PER_PAGE + 1 if case in ids else page)
    result = report.part([report.digest.order[name] for name in ids[pager.rows]])
    stream = next((each for each in queries.streams(connection) if each.id == run.stream), None)
    began = alerts.starting_at(connection, [run.key]).get(run.key, [])
    earlier = _previous(connection, run)
    digest = replace(report.digest, order={})
    return html.run_facts(result if has_logs else public_result(result), digest) | {
        **report.heading,
        "key": run.key,
        "previous": earlier and earlier.key,
        "pager": pager,
        "chosen": case,
        "place": f"{run.place} · {run_name(run)}",
        "commit_url": range_url(run.commits_url, run.sha),
        "items": [alert_pages.summary(connection, alert, stream, _ALERTS_CASES) for alert in began],
    }


def _previous(connection: sa.Connection, run: Run) -> Run | None:
    is_earlier = (runs.c.at < run.at) | ((runs.c.at == run.at) & (runs.c.id < run.id))
    same = runs.c.stream == (run.stream or 0)
    return next(iter(queries.runs_where(connection, same, is_earlier, limit=1)), None)

"""Builds the list of the service's jobs."""

from typing import Any

import sqlalchemy as sa

from speedstats.dashboard.paging import Pager
from speedstats.database.tables import jobs, runs
from speedstats.history import queries, wording
from speedstats.results.builds import range_url


def pager_of(connection: sa.Connection, page: int = 1) -> Pager:
    return Pager("jobs", queries.count(connection, jobs), page)


def page_data(connection: sa.Connection, page: int, forge_url: str) -> dict[str, Any]:
    """If `forge_url` is empty, the jobs link only to their runs."""
    pager = pager_of(connection, page)
    query = sa.select(*(column for column in jobs.c if column.name != "sections"))
    query = query.order_by(jobs.c.id.desc()).slice(pager.rows.start, pager.rows.stop)
    found, measured = connection.execute(query).all(), dict[object, list[str]]()
    for run in queries.runs_where(connection, runs.c.pull.in_({job.number for job in found})):
        measured.setdefault((run.branch, run.pull, run.sha), []).append(run.key)
    rows = []
    for job in found:
        home = forge_url and f"{forge_url}/{job.repo}"
        rows.append(
            job._asdict()
            | {
                "time": wording.minute(job.sent_at),
                # GitHub and Gitea name a pull request's page differently, and both redirect this.
                "pull_url": home and f"{home}/issues/{job.number}",
                "commit_url": range_url(home, job.sha),
                "runs": measured.get((job.repo, job.number, job.sha), []) * (job.state == "done"),
            }
        )
    return {"jobs": rows, "pager": pager}

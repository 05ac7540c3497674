"""Maps each path to its page. Links are relative, so the site works under any base URL."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core.all_text import map_text
from speedstats.core.redaction import name_masker, secrets_of
from speedstats.dashboard import (
    alert_pages,
    attention,
    compare_page,
    failures_page,
    jobs_page,
    releases_page,
    run_page,
    runs_page,
)
from speedstats.dashboard.paging import NoSuchPage, Pager
from speedstats.dashboard.public import public_description, public_text
from speedstats.database import tables
from speedstats.history import alerts, charts, documents, queries, releases
from speedstats.history.records import Run, Segment
from speedstats.reports import html
from speedstats.results.records import Result

STATIC = html.WEB / "static"
SECTIONS = {
    "index.html": "Needs attention",
    "trends.html": "Trends",
    "failures.html": "Failures",
    "releases.html": "Releases",
    "runs.html": "Runs",
    "compare.html": "Compare",
    "jobs.html": "Jobs",
}
NUMBER = "[1-9][0-9]{0,14}"
_PAGED = rf"(?:-({NUMBER}))?\.html"
_QUERY_CHARACTERS = 500


@dataclass(frozen=True)
class Site:
    connection: sa.Connection
    has_logs: bool
    is_served: bool = False
    """A static site cannot search or compare."""
    form_token: str = ""
    """Only a visitor who may accept alerts gets one."""
    forge_url: str = ""
    _heads: dict[int, Result] = field(default_factory=dict, init=False)
    """These are the runs that have been read without their cases, by id."""

    def content(self, path: str, query: Mapping[str, str] | None = None) -> bytes | None:
        """Return the page at `path`, or None if there is none."""
        for pattern, (template, build) in self._routes(query or {}).items():
            if match := re.fullmatch(pattern, path, re.ASCII):
                try:
                    data = self._shown(build(*match.groups()))
                except NoSuchPage:
                    return None
                if template:
                    return self._page(template, "../" * path.count("/"), data).encode()
                return None if data is None else msgspec.json.encode(data)
        return None

    def paths(self) -> Iterator[str]:
        db = self.connection
        pagers = [alert_pages.accepted_pager(db), jobs_page.pager_of(db)]
        pagers += [failures_page.page_data(db)["pager"], runs_page.page_data(db, 1, "")["pager"]]
        yield from {*SECTIONS, *(file for pager in pagers for file in pager.files())}
        yield from (f"releases/{version}.html" for version in releases.versions(db))
        for alert in alerts.alerts_where(db):
            yield from (f"alerts/{file}" for file in alert_pages.pager_of(alert).files())
        for run in queries.runs_where(db):
            pager = Pager(run.key, len(self._case_names(run.key)))
            yield from (f"runs/{file}" for file in pager.files())
            yield from [f"data/runs/{run.key}.json"] * (pager.last > 1)
        tables_of = {"streams": tables.streams, "suites": tables.streams, "series": tables.series}
        for folder, table in tables_of.items():
            yield from (f"data/{folder}/{n}.json" for n in db.scalars(sa.select(table.c.id)).all())

    def _routes(self, query: Mapping[str, str]) -> dict[str, tuple[str, Callable[..., Any]]]:
        """Map each pattern to its template, or none for JSON, and to what builds its data."""
        db, case = self.connection, query.get("case", "")
        asked = {
            name: "".join(filter(str.isprintable, text[:_QUERY_CHARACTERS]))
            for name, text in query.items()
        }
        return {
            r"(?:index\.html)?": ("attention", lambda: attention.page_data(db)),
            f"accepted{_PAGED}": ("accepted", lambda p: alert_pages.accepted_page(db, int(p or 1))),
            f"alerts/({NUMBER}){_PAGED}": (
                "alert",
                lambda number, p: alert_pages.alert_page(db, int(number), int(p or 1)),
            ),
            r"trends\.html": ("trends", lambda: {"streams": queries.streams(db)}),
            f"failures{_PAGED}": ("failures", lambda p: failures_page.page_data(db, int(p or 1))),
            r"releases(?:/([\w.!]{1,50}))?\.html": (
                "releases",
                lambda against: releases_page.page_data(db, against),
            ),
            f"runs{_PAGED}": (
                "runs",
                lambda p: runs_page.page_data(db, int(p or 1), asked.get("q", "").strip()),
            ),
            rf"runs/(\w{{1,200}}){_PAGED}": (
                "run",
                lambda key, p: run_page.page_data(
                    db, self._run(key), int(p or 1), case, has_logs=self.has_logs
                ),
            ),
            f"compare{_PAGED}": (
                "compare",
                lambda p: compare_page.page_data(db, int(p or 1), asked),
            ),
            f"jobs{_PAGED}": (
                "jobs",
                lambda p: jobs_page.page_data(db, int(p or 1), self.forge_url),
            ),
            r"data/runs/(\w{1,200})\.json": ("", self._case_names),
            rf"data/streams/({NUMBER})\.json": ("", lambda n: charts.series_index(db, int(n))),
            rf"data/suites/({NUMBER})\.json": ("", lambda n: charts.suite_chart(db, int(n))),
            rf"data/series/({NUMBER})\.json": (
                "",
                lambda n: charts.chart(db, int(n), self._describe),
            ),
        }

    def _page(self, name: str, root: str, data: dict[str, Any]) -> str:
        shared = {
            "title": SECTIONS.get(f"{name}.html", SECTIONS["index.html"]),
            "root": root,
            "sections": SECTIONS,
            "has_logs": self.has_logs,
            "is_served": self.is_served,
            "form_token": self.form_token,
        }
        return html.page(f"{name}.html", **shared | data)

    def _shown(self, data: Any) -> Any:
        """Hide what this visitor may not see. All that a page or a chart shows goes through it."""
        mask = name_masker(secrets_of(os.environ))
        return map_text(data, mask if self.has_logs else lambda text: public_text(mask(text)))

    def _describe(self, segment: Segment, run: int) -> str:
        if self.has_logs:
            return segment.description
        if run not in self._heads:
            self._heads[run] = documents.read_part(self.connection, run, [])
        return public_description(segment, self._heads[run])

    def _run(self, name: str) -> Run:
        if not (run := queries.find_run(self.connection, name)):
            raise NoSuchPage
        return run

    def _case_names(self, run: str) -> list[str]:
        return [*run_page.report_of(self.connection, self._run(run)).digest.order]


def write_static_site(connection: sa.Connection, folder: Path) -> None:
    """Write every page into `folder`, without the logs, which may be private."""
    site = Site(connection, has_logs=False)
    shutil.copytree(STATIC, folder / "static")
    for path in list(site.paths()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(site.content(path) or b"")

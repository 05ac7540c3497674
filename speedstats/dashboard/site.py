"""Maps each path to its page. Links are relative, so the site works under any base URL."""

import functools
import math
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core.all_text import map_text
from speedstats.core.redaction import name_masker, secrets_of
from speedstats.dashboard import attention, failure_matrix
from speedstats.dashboard.public import public_description, public_result, public_text
from speedstats.database import tables
from speedstats.history import documents, queries, release_text, releases
from speedstats.history.charts import chart, series_index
from speedstats.history.records import Run, Segment
from speedstats.history.wording import run_name
from speedstats.reports import html
from speedstats.results.builds import range_url
from speedstats.results.records import Result

STATIC = html.WEB / "static"
SECTIONS = {
    "index.html": "Needs attention",
    "trends.html": "Trends",
    "failures.html": "Failures",
    "releases.html": "Releases",
    "runs.html": "Runs",
    "jobs.html": "Jobs",
}
_CASES_PER_PAGE = 100
_MAX_ROWS = 200
_MAX_RELEASES = 4
_NUMBER = "([1-9][0-9]{0,14})"


@dataclass(frozen=True)
class Site:
    connection: sa.Connection
    has_logs: bool
    _heads: dict[int, Result] = field(default_factory=dict, init=False)
    """These are the runs that have been read without their cases, by id."""

    def content(self, path: str, case: str = "") -> bytes | None:
        """Return the page at `path`, or None if there is none. A run's page opens at `case`."""
        routes: dict[str, Callable[..., object]] = {
            r"(?:index\.html)?": self._attention,
            r"trends\.html": self._trends,
            r"failures\.html": self._failures,
            r"releases(?:/([\w.!]{1,50}))?\.html": self._releases,
            r"runs\.html": self._runs,
            rf"runs/(\w{{1,200}})(?:-{_NUMBER})?\.html": functools.partial(self._run, case=case),
            r"jobs\.html": self._jobs,
            rf"data/streams/{_NUMBER}\.json": lambda n: series_index(self.connection, int(n)),
            rf"data/series/{_NUMBER}\.json": lambda n: chart(
                self.connection, int(n), self._describe
            ),
        }
        for pattern, handler in routes.items():
            match = re.fullmatch(pattern, path, re.ASCII)
            if match and (found := handler(*match.groups())) is not None:
                if isinstance(found, str):
                    return found.encode()
                return msgspec.json.encode(self._shown(found))
        return None

    def paths(self) -> Iterator[str]:
        yield from SECTIONS
        yield from (f"releases/{version}.html" for version in releases.versions(self.connection))
        for run in queries.runs_where(self.connection):
            yield from (f"runs/{name}" for name in _pages(run))
        for folder, table in (("streams", tables.streams), ("series", tables.series)):
            numbers = self.connection.scalars(sa.select(table.c.id)).all()
            yield from (f"data/{folder}/{number}.json" for number in numbers)

    def _page(self, name: str, root: str = "", **data: Any) -> str:
        title = SECTIONS.get(f"{name}.html", SECTIONS["index.html"])
        shared = {"title": title, "root": root, "sections": SECTIONS, "has_logs": self.has_logs}
        return html.page(f"{name}.html", **shared | self._shown(data))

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

    def _attention(self) -> str:
        return self._page("attention", **attention.page_data(self.connection))

    def _trends(self) -> str:
        return self._page("trends", streams=queries.streams(self.connection))

    def _failures(self) -> str:
        return self._page("failures", matrices=list(failure_matrix.matrices(self.connection)))

    def _runs(self) -> str:
        found = reversed(queries.runs_where(self.connection, limit=_MAX_ROWS))
        rows = [(run, run_name(run), run.place) for run in found]
        return self._page("runs", runs=rows, most=_MAX_ROWS)

    def _run(self, name: str, page: str | None, *, case: str) -> str | None:
        if not (run := queries.find_run(self.connection, name)):
            return None
        digest, pages = documents.read_digest(self.connection, run.id), _pages(run)
        ids = [*digest.order]
        number = ids.index(case) // _CASES_PER_PAGE + 1 if case in digest.order else int(page or 1)
        if number > len(pages):
            return None
        shown = ids[(number - 1) * _CASES_PER_PAGE : number * _CASES_PER_PAGE]
        result = documents.read_part(self.connection, run.id, [digest.order[c] for c in shown])
        data = html.run_facts(result if self.has_logs else public_result(result), digest)
        data.update(pages=pages, number=number, chosen=case, place=f"{run.place} · {run_name(run)}")
        data["commit_url"] = range_url(run.commits_url, run.sha)
        return self._page("run", "../", **data)

    def _releases(self, against: str | None) -> str | None:
        known, root = releases.versions(self.connection), "../" if against else ""
        finals = [each for each in known[:-1] if not each.is_prerelease] or known[:-1]
        if against and against not in map(str, known):
            return None
        if not (against or finals):
            return self._page("releases")
        base = against or str(finals[-1])
        table = releases.release_table(self.connection, base, limit=_MAX_RELEASES)
        data = {"table": table, "versions": [*map(str, known)][-12:], "most": _CASES_PER_PAGE}
        data.update(decisions=release_text.decision_lines(table), cell_text=release_text.cell_text)
        return self._page("releases", root, **data)

    def _jobs(self) -> str:
        columns = [column for column in tables.jobs.c if column.name != "sections"]
        query = sa.select(*columns).order_by(tables.jobs.c.id.desc()).limit(_MAX_ROWS)
        return self._page("jobs", jobs=self.connection.execute(query).all())


def _pages(run: Run) -> list[str]:
    later = range(2, math.ceil(run.size / _CASES_PER_PAGE) + 1)
    return [f"{run.key}.html", *(f"{run.key}-{number}.html" for number in later)]


def write_static_site(connection: sa.Connection, folder: Path) -> None:
    """Write every page into `folder`, without the logs, which may be private."""
    site = Site(connection, has_logs=False)
    shutil.copytree(STATIC, folder / "static")
    for path in list(site.paths()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(site.content(path) or b"")

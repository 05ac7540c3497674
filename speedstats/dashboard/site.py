"""Every page by its path. Links are relative, so the pages can lie under any address."""

import math
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.dashboard import attention, failure_matrix
from speedstats.database import tables
from speedstats.history import charts, documents, queries, release_text, releases
from speedstats.history.records import Run
from speedstats.history.wording import run_name
from speedstats.reports import html
from speedstats.results.builds import range_url

STATIC = html.WEB / "static"
SECTIONS = {
    "index.html": "Needs attention",
    "trends.html": "Trends",
    "failures.html": "Failures",
    "releases.html": "Releases",
    "runs.html": "Runs",
    "jobs.html": "Jobs",
}
_CASES_A_PAGE = 100
_LISTED = 200
_RELEASES = 4
_NUMBER = "([1-9][0-9]{0,14})"


@dataclass(frozen=True)
class Site:
    connection: sa.Connection
    has_logs: bool

    def content(self, path: str, case: str = "") -> bytes | None:
        """None where there is no such page. `case` is one to open on a run's page."""
        routes: dict[str, Callable[..., object]] = {
            r"(?:index\.html)?": lambda: self._page("attention", attention.facts(self.connection)),
            r"trends\.html": lambda: self._page(
                "trends", {"streams": queries.streams(self.connection)}
            ),
            r"failures\.html": lambda: self._page(
                "failures", {"matrices": failure_matrix.matrices(self.connection)}
            ),
            r"releases(?:/([\w.!]{1,50}))?\.html": self._releases,
            r"runs\.html": self._runs,
            rf"runs/(\w{{1,200}})(?:-{_NUMBER})?\.html": lambda *found: self._run(
                *found, case=case
            ),
            r"jobs\.html": self._jobs,
            rf"data/streams/{_NUMBER}\.json": lambda n: charts.listing(self.connection, int(n)),
            rf"data/series/{_NUMBER}\.json": lambda n: charts.chart(self.connection, int(n)),
        }
        for pattern, make in routes.items():
            if (match := re.fullmatch(pattern, path, re.ASCII)) and (
                found := make(*match.groups())
            ) is not None:
                return found.encode() if isinstance(found, str) else msgspec.json.encode(found)
        return None

    def paths(self) -> Iterator[str]:
        yield from SECTIONS
        yield from (f"releases/{version}.html" for version in releases.versions(self.connection))
        for run in queries.runs_where(self.connection):
            yield from (f"runs/{name}" for name in _pages(run))
        for folder, table in (("streams", tables.streams), ("series", tables.series)):
            numbers = self.connection.scalars(sa.select(table.c.id)).all()
            yield from (f"data/{folder}/{number}.json" for number in numbers)

    def _page(self, name: str, facts: dict[str, Any], root: str = "") -> str:
        title = SECTIONS.get(f"{name}.html", SECTIONS["index.html"])
        shared = {"title": title, "root": root, "sections": SECTIONS, "has_logs": self.has_logs}
        return html.page(f"{name}.html", **shared | facts)

    def _runs(self) -> str:
        found = reversed(queries.runs_where(self.connection, most=_LISTED))
        rows = [(run, run_name(run), run.place) for run in found]
        return self._page("runs", {"runs": rows, "most": _LISTED})

    def _run(self, name: str, page: str | None, *, case: str) -> str | None:
        if not (run := queries.find_run(self.connection, name)):
            return None
        digest, pages = documents.read_digest(self.connection, run.id), _pages(run)
        ids = [*digest.order]
        number = ids.index(case) // _CASES_A_PAGE + 1 if case in digest.order else int(page or 1)
        if number > len(pages):
            return None
        shown = ids[(number - 1) * _CASES_A_PAGE : number * _CASES_A_PAGE]
        result = documents.read_part(
            self.connection, run.id, [digest.order[each] for each in shown]
        )
        facts = html.run_facts(result if self.has_logs else html.without_logs(result), digest)
        facts |= {"pages": pages, "number": number, "chosen": case}
        facts |= {"place": f"{run.place} · {run_name(run)}"}
        return self._page("run", facts | {"commit_url": range_url(run.commits_url, run.sha)}, "../")

    def _releases(self, against: str | None) -> str | None:
        known, root = releases.versions(self.connection), "../" if against else ""
        finals = [each for each in known[:-1] if not each.is_prerelease] or known[:-1]
        if against and against not in map(str, known):
            return None
        if not (against or finals):
            return self._page("releases", {})
        table = releases.release_table(self.connection, against or str(finals[-1]), most=_RELEASES)
        facts = {"table": table, "versions": [*map(str, known)][-12:], "most": _CASES_A_PAGE}
        facts |= {
            "decisions": release_text.decision_lines(table),
            "cell_text": release_text.cell_text,
        }
        return self._page("releases", facts, root)

    def _jobs(self) -> str:
        columns = [column for column in tables.jobs.c if column.name != "sections"]
        query = sa.select(*columns).order_by(tables.jobs.c.id.desc()).limit(_LISTED)
        return self._page("jobs", {"jobs": self.connection.execute(query).all()})


def _pages(run: Run) -> list[str]:
    later = range(2, math.ceil(run.size / _CASES_A_PAGE) + 1)
    return [f"{run.key}.html", *(f"{run.key}-{number}.html" for number in later)]


def write_static_site(connection: sa.Connection, folder: Path) -> None:
    """Write every page into `folder`, without the logs, which may be private."""
    site = Site(connection, has_logs=False)
    shutil.copytree(STATIC, folder / "static")
    for path in list(site.paths()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(site.content(path) or b"")

"""The history in the service: its pages, uploads, and the check of what is new."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import msgspec
import sqlalchemy as sa
from aiohttp import web

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.dashboard.site import Site
from speedstats.history.adding import Added, add_run
from speedstats.history.checking import check_new_runs
from speedstats.history.records import Placement
from speedstats.plan.config import Config
from speedstats.pull_requests.message import Section
from speedstats.results import store
from speedstats.results.records import Result
from speedstats.service.auth import Doors
from speedstats.service.jobs import Job

MAX_UPLOAD_BYTES = 64 * 2**20
_CHECKING_S = 5
_UPLOAD = Path("The upload")
_UNFIT = (InputError, ArithmeticError, ValueError, sa.exc.DataError)
_HEADERS = {
    "Cache-Control": "private, no-cache",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
Answer = TypeVar("Answer")


class Archive:
    def __init__(self, engine: sa.Engine, doors: Doors, config: Config) -> None:
        self._engine, self._doors, self._config = engine, doors, config
        # Few threads, so that a crowd on public pages cannot starve the webhooks.
        self._reader, self._writer = ThreadPoolExecutor(2, "pages"), ThreadPoolExecutor(1, "runs")

    async def page(self, request: web.Request) -> web.Response:
        has_logs, path = self._doors.admit(request), request.match_info["path"]

        def content() -> bytes | None:
            with self._engine.connect() as connection:
                return Site(connection, has_logs).content(path, request.query.get("case", ""))

        if (body := await _run(self._reader, content)) is None:
            raise web.HTTPNotFound(text="There is no such page.\n")
        kind = "application/json" if path.endswith(".json") else "text/html"
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=_HEADERS)

    async def upload(self, request: web.Request) -> web.Response:
        self._doors.require_uploader(request)
        content = await request.clone(client_max_size=MAX_UPLOAD_BYTES).read()

        def add() -> Added:
            placement = msgspec.convert(dict(request.query), Placement, strict=False)
            return add_run(
                self._engine, store.parse(decoding.to_text(content, _UPLOAD), _UPLOAD), placement
            )

        try:
            added = await _run(self._writer, add)
        except (*_UNFIT, msgspec.ValidationError) as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from error
        return web.json_response({"key": added.key}, status=201 if added.is_new else 200)

    async def keep(self, job: Job, sections: Sequence[Section]) -> None:
        """A pull request's results, for their pages."""
        placement = Placement(branch=job.repo, pull=job.number, commit=job.sha)
        for result in (each.content for each in sections if isinstance(each.content, Result)):
            # A job can forge a result that does not fit. The comment shows it all the same.
            with contextlib.suppress(*_UNFIT):
                await _run(
                    self._writer, functools.partial(add_run, self._engine, result, placement)
                )

    async def check(self) -> None:
        await asyncio.to_thread(check_new_runs, self._engine, self._config)
        await asyncio.sleep(_CHECKING_S)


async def _run(threads: ThreadPoolExecutor, work: Callable[[], Answer]) -> Answer:
    return await asyncio.get_running_loop().run_in_executor(threads, work)

"""The history inside the service: dashboard pages and forms, uploads, and the check of new runs."""

import asyncio
import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import sqlalchemy as sa
from aiohttp import web

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.dashboard.site import Site
from speedstats.history import acceptances
from speedstats.history.adding import Added, add_run
from speedstats.history.checking import check_new_runs
from speedstats.history.records import Placement
from speedstats.plan.config import Config
from speedstats.pull_requests.message import Section, results_of
from speedstats.results import store
from speedstats.service.auth import Auth
from speedstats.service.jobs import Job

MAX_UPLOAD_BYTES = 64 * 2**20
_CHECK_INTERVAL_S = 5
_UPLOAD = Path("The upload")
_BAD_RESULT_ERRORS = (InputError, ArithmeticError, ValueError, sa.exc.DataError)
_HEADERS = {
    "Cache-Control": "private, no-cache",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class HistoryService:
    def __init__(self, engine: sa.Engine, auth: Auth, config: Config, forge_url: str) -> None:
        self._forge_url = forge_url
        self._engine, self._auth, self._config = engine, auth, config
        # There are few threads, so that heavy traffic on public pages cannot starve the webhooks.
        self._reader, self._writer = ThreadPoolExecutor(2, "pages"), ThreadPoolExecutor(1, "runs")

    async def page(self, request: web.Request) -> web.Response:
        has_logs, path = self._auth.check_page_access(request), request.match_info["path"]

        def content() -> bytes | None:
            with self._engine.connect() as connection:
                site = Site(
                    connection,
                    has_logs,
                    is_served=True,
                    form_token=self._auth.form_token(request),
                    forge_url=self._forge_url,
                )
                return site.content(path, request.query)

        if (body := await asyncio.wrap_future(self._reader.submit(content))) is None:
            raise web.HTTPNotFound(text="There is no such page.\n")
        kind = "application/json" if path.endswith(".json") else "text/html"
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=_HEADERS)

    async def act_on_alert(self, request: web.Request) -> web.Response:
        form = {
            name: each for name, each in (await request.post()).items() if isinstance(each, str)
        }
        self._auth.require_own_form(request, form.get("form_token", ""))
        numbers, reason = [int(request.match_info["number"])], form.get("reason", "").strip()

        def act() -> None:
            if form.get("action") == "reopen":
                acceptances.reopen(self._engine, numbers)
            elif form.get("action") == "accept" and reason:
                acceptances.accept(self._engine, numbers, reason)
            else:
                raise InputError(
                    "Nothing was changed. Go back, and say why the change is intended."
                )

        try:
            await asyncio.wrap_future(self._writer.submit(act))
        except InputError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from error
        raise web.HTTPSeeOther(f"{numbers[0]}.html")

    async def upload(self, request: web.Request) -> web.Response:
        self._auth.require_upload_token(request)
        content = await request.clone(client_max_size=MAX_UPLOAD_BYTES).read()

        def add() -> Added:
            placement = msgspec.convert(dict(request.query), Placement, strict=False)
            result = store.parse(decoding.to_text(content, _UPLOAD), _UPLOAD)
            return add_run(self._engine, result, placement)

        try:
            added = await asyncio.wrap_future(self._writer.submit(add))
        except (*_BAD_RESULT_ERRORS, msgspec.ValidationError) as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from error
        return web.json_response({"key": added.key}, status=201 if added.is_new else 200)

    async def add_results(self, job: Job, sections: Sequence[Section]) -> None:
        placement = Placement(branch=job.repo, pull=job.number, commit=job.sha)
        for result in results_of(sections):
            # A job can forge a result that the history rejects. The comment still shows it.
            with contextlib.suppress(*_BAD_RESULT_ERRORS):
                adding = self._writer.submit(add_run, self._engine, result, placement)
                await asyncio.wrap_future(adding)

    async def step(self) -> None:
        await asyncio.to_thread(check_new_runs, self._engine, self._config)
        await asyncio.sleep(_CHECK_INTERVAL_S)

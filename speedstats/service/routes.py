"""The service's routes."""

import dataclasses
import logging
from typing import get_args

import prometheus_client as prometheus
import sqlalchemy as sa
from aiohttp import web
from aiohttp.typedefs import Handler

from speedstats.dashboard.site import STATIC
from speedstats.service import metrics
from speedstats.service.auth import Doors
from speedstats.service.history_service import Archive
from speedstats.service.jobs import State
from speedstats.service.queue import Queue
from speedstats.service.webhook import Webhook

_LISTED_JOBS = 200
_log = logging.getLogger(__name__)


def make_app(
    queue: Queue, webhook: Webhook | None, archive: Archive, doors: Doors
) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except sa.exc.DBAPIError as error:
            _log.error("The database failed: %s", error.orig)
            raise web.HTTPServiceUnavailable(text="The database is unavailable.\n") from error

    async def count(request: web.Request, response: web.StreamResponse) -> None:
        if request.path == "/webhook":
            metrics.WEBHOOKS.labels(response.status).inc()

    async def health(request: web.Request) -> web.Response:
        await queue.ping()
        return web.Response(text="ok\n")

    async def figures(request: web.Request) -> web.Response:
        doors.require_api(request)
        counts = await queue.counts()
        for state in get_args(State):
            metrics.JOBS.labels(state).set(sum(n for (s, _), n in counts.items() if s == state))
        metrics.OWED.set(sum(n for (_, is_owed), n in counts.items() if is_owed))
        headers = {"Content-Type": prometheus.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus.generate_latest(), headers=headers)

    async def listing(request: web.Request) -> web.Response:
        doors.require_api(request)
        shown = (
            "id",
            "repo",
            "number",
            "kind",
            "sha",
            "suite",
            "sender",
            "state",
            "note",
            "is_owed",
        )
        found = map(dataclasses.asdict, await queue.newest(_LISTED_JOBS))
        return web.json_response({"jobs": [{key: job[key] for key in shown} for job in found]})

    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(count)
    if webhook:
        app.router.add_post("/webhook", webhook.receive)
    app.router.add_get("/healthz", health)
    app.router.add_get("/metrics", figures)
    app.router.add_get("/jobs", listing)
    app.router.add_post("/runs", archive.upload)
    app.router.add_static("/static", STATIC)
    app.router.add_get("/{path:.*}", archive.page)
    return app

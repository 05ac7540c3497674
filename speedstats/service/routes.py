"""The service's HTTP routes."""

import logging
from typing import get_args

import prometheus_client as prometheus
import sqlalchemy as sa
from aiohttp import web
from aiohttp.typedefs import Handler

from speedstats.dashboard.site import NUMBER, STATIC
from speedstats.database.engine import failure_text
from speedstats.service import metrics
from speedstats.service.auth import Auth
from speedstats.service.history_service import HistoryService
from speedstats.service.jobs import State
from speedstats.service.queue import Queue
from speedstats.service.webhook import Webhook

_LISTED_JOBS = 200
_LISTED = ("id", "repo", "number", "kind", "sha", "suite", "sender", "state", "note", "is_owed")
_log = logging.getLogger(__name__)


def make_app(
    queue: Queue, webhook: Webhook | None, history: HistoryService, auth: Auth
) -> web.Application:
    @web.middleware
    async def database_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except sa.exc.DBAPIError as error:
            _log.error("The database failed: %s", error.orig)
            raise web.HTTPServiceUnavailable(text=f"{failure_text(error)}\n") from error

    async def count_webhooks(request: web.Request, response: web.StreamResponse) -> None:
        if request.path == "/webhook":
            metrics.WEBHOOKS.labels(response.status).inc()

    async def health(request: web.Request) -> web.Response:
        await queue.check_writable()
        return web.Response(text="ok\n")

    async def show_metrics(request: web.Request) -> web.Response:
        auth.require_api_token(request)
        counts = await queue.counts()
        for state in get_args(State):
            metrics.JOBS.labels(state).set(sum(n for (s, _), n in counts.items() if s == state))
        metrics.OWED.set(sum(n for (_, is_owed), n in counts.items() if is_owed))
        headers = {"Content-Type": prometheus.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus.generate_latest(), headers=headers)

    async def list_jobs(request: web.Request) -> web.Response:
        auth.require_api_token(request)
        jobs = await queue.newest(_LISTED_JOBS)
        return web.json_response({"jobs": [{n: getattr(job, n) for n in _LISTED} for job in jobs]})

    app = web.Application(middlewares=[database_errors])
    app.on_response_prepare.append(count_webhooks)
    if webhook:
        app.router.add_post("/webhook", webhook.receive)
    app.router.add_get("/healthz", health)
    app.router.add_get("/metrics", show_metrics)
    app.router.add_get("/jobs", list_jobs)
    app.router.add_post("/runs", history.upload)
    app.router.add_post(f"/alerts/{{number:{NUMBER}}}.html", history.act_on_alert)
    app.router.add_static("/static", STATIC)
    app.router.add_get("/{path:.*}", history.page)
    return app

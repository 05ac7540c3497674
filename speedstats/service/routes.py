"""The service's routes, and who may use them."""

import dataclasses
import hmac
import logging
from typing import get_args

import prometheus_client as prometheus
import sqlalchemy as sa
from aiohttp import web
from aiohttp.typedefs import Handler

from speedstats.service import metrics
from speedstats.service.jobs import State
from speedstats.service.queue import Queue
from speedstats.service.webhook import Webhook

_OPEN = ("/webhook", "/healthz")
_LISTED_JOBS = 200
_log = logging.getLogger(__name__)


def make_app(queue: Queue, webhook: Webhook, api_token: str | None) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in _OPEN:
                _require_token(request, api_token)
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
        counts = await queue.counts()
        for state in get_args(State):
            metrics.JOBS.labels(state).set(sum(n for (s, _), n in counts.items() if s == state))
        metrics.OWED.set(sum(n for (_, is_owed), n in counts.items() if is_owed))
        headers = {"Content-Type": prometheus.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus.generate_latest(), headers=headers)

    async def listing(request: web.Request) -> web.Response:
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
    app.router.add_post("/webhook", webhook.receive)
    app.router.add_get("/healthz", health)
    app.router.add_get("/metrics", figures)
    app.router.add_get("/jobs", listing)
    return app


def _require_token(request: web.Request, token: str | None) -> None:
    given, wanted = (
        text.encode(errors="surrogateescape")
        for text in (request.headers.get("Authorization", ""), f"Bearer {token}")
    )
    if not (token and hmac.compare_digest(given, wanted)):
        raise web.HTTPUnauthorized(
            text="Send the service's SPEEDSTATS_API_TOKEN as a bearer token.\n",
            headers={"WWW-Authenticate": "Bearer"},
        )

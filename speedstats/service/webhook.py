"""The webhook's route: it checks the signature, stores the job and responds."""

import asyncio
import hmac
import logging
import re
import tempfile
from collections.abc import Collection
from typing import IO
from urllib.parse import parse_qsl

from aiohttp import web

from speedstats.service.events import to_job
from speedstats.service.queue import Queue

MAX_BYTES = 25 * 2**20
_IN_MEMORY_BYTES = 2**17
_READ_TIMEOUT_S = 10
_log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, queue: Queue, secret: str, repos: Collection[str]) -> None:
        self._queue, self._repos = queue, repos
        self._secret = secret.encode(errors="surrogateescape")

    async def receive(self, request: web.Request) -> web.Response:
        body = await self._signed_body(request)
        event, delivery = (request.headers.get(f"X-GitHub-{n}") for n in ("Event", "Delivery"))
        if not (event and delivery):
            raise web.HTTPBadRequest(text="X-GitHub-Event or X-GitHub-Delivery is missing.\n")
        try:
            job = to_job(event, delivery, _json_of(body, request.content_type))
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"The payload cannot be read: {error}.\n") from error
        if not job:
            return web.Response(text="Nothing to do.\n")
        if job.repo not in self._repos:
            _log.warning("Refused a webhook for %s, which no --repo names", job.repo)
            raise web.HTTPForbidden(text="This repository is not served. Add it with --repo.\n")
        if not await self._queue.add(job):
            return web.Response(text="Stored already.\n")
        return web.Response(status=202, text="Stored.\n")

    async def _signed_body(self, request: web.Request) -> bytes:
        """Return the verified body. A large body stays on disk until its signature is checked."""
        if (request.content_length or 0) > MAX_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BYTES, request.content_length or 0)
        claimed = request.headers.get("X-Hub-Signature-256", "")
        if re.fullmatch("sha256=[0-9a-f]{64}", claimed):
            with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
                try:
                    signature = await asyncio.wait_for(self._spool(request, file), _READ_TIMEOUT_S)
                except (asyncio.TimeoutError, ConnectionError):
                    raise web.HTTPRequestTimeout from None
                except web.RequestPayloadError:
                    raise web.HTTPBadRequest(text="The body is damaged.\n") from None
                if hmac.compare_digest(claimed, f"sha256={signature}"):
                    file.seek(0)
                    return file.read()
        raise web.HTTPUnauthorized(text="The signature is wrong. Check the webhook's secret.\n")

    async def _spool(self, request: web.Request, file: IO[bytes]) -> str:
        digest = hmac.new(self._secret, digestmod="sha256")
        async for chunk in request.content.iter_any():
            digest.update(chunk)
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_BYTES, file.tell())
        return digest.hexdigest()


def _json_of(body: bytes, content_type: str) -> bytes:
    if content_type == "application/x-www-form-urlencoded":
        return dict(parse_qsl(body.decode(), max_num_fields=10)).get("payload", "").encode()
    if content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Set the webhook's content type to JSON.\n")
    return body

"""Connecting the parts of the service, starting it and stopping it."""

import asyncio
import contextlib
import gc
import logging
import signal
from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

import sqlalchemy as sa
from aiohttp import web

from speedstats.core.errors import InputError
from speedstats.core.files import require_folder
from speedstats.database.engine import open_database
from speedstats.github.client import api_url, connect
from speedstats.github.repo import server_url
from speedstats.plan.config import Config
from speedstats.service.auth import read_auth
from speedstats.service.catch_up import CatchUp
from speedstats.service.confinement import Confinement
from speedstats.service.dispatcher import Dispatcher
from speedstats.service.forge import Forge
from speedstats.service.history_service import HistoryService
from speedstats.service.measurer import Measurer
from speedstats.service.ownership import take_ownership
from speedstats.service.queue import Queue
from speedstats.service.routes import make_app
from speedstats.service.runner import Runner
from speedstats.service.settings import ForgeAccess, Settings
from speedstats.service.webhook import Webhook

_RETRY_S = 2
_SHUTDOWN_S = 5
_log = logging.getLogger(__name__)
Step = Callable[[], Awaitable[None]]


async def serve(settings: Settings, access: ForgeAccess | None, config: Config) -> None:
    """Run until SIGTERM or Ctrl-C. An interrupted job is measured again at the next start."""
    stop, confinement = asyncio.Event(), Confinement(settings) if access else None
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    auth = read_auth(settings.data, is_public=settings.is_public, url=settings.url)
    engine = open_database(settings.database)
    history = HistoryService(
        engine, auth, config, server_url(api_url().rstrip("/")) if access else ""
    )
    webhook, steps = None, list[Step]([history.step])
    async with contextlib.AsyncExitStack() as stack:
        if access and confinement:
            require_folder(settings.work)
            locked, private = stack.enter_context(take_ownership(settings.data, engine))
            queue = Queue(locked)
            settings.work.mkdir(parents=True, exist_ok=True)
            confinement.remove_leftovers()
            await confinement.check([*private, access.key_file] if access.key_file else private)
            client = await stack.enter_async_context(connect(api_url()))
            forge = Forge(client, access.credentials, settings.repos)
            webhook = Webhook(queue, access.webhook_secret, settings.repos)
            steps.append(Dispatcher(queue, forge, settings).step)
            steps.append(CatchUp(queue, forge, settings).step)
            steps.append(Measurer(queue, forge, Runner(settings, confinement), history).step)
        else:
            queue = Queue(engine)
        app = make_app(queue, webhook, history, auth)
        gc.freeze()  # Otherwise webhooks wait while each full collection walks all the libraries.
        server = await _listen(app, settings)
        url = settings.url.rstrip("/") or _local_url(server)
        print(f"The dashboard: {url}/?{urlencode({'token': auth.dashboard_token})}", flush=True)
        tasks = [asyncio.create_task(_repeat(step, stop)) for step in steps]
        await stop.wait()
        _log.info("Stopping")
        for task in tasks:
            task.cancel()
        await server.cleanup()
        await asyncio.wait(tasks)


def _local_url(server: web.AppRunner) -> str:
    host, port = server.addresses[0][:2]
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _listen(app: web.Application, settings: Settings) -> web.AppRunner:
    server = web.AppRunner(
        app, access_log=None, shutdown_timeout=_SHUTDOWN_S, auto_decompress=False
    )
    await server.setup()
    try:
        await web.TCPSite(server, settings.host, settings.port).start()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Give another --host or --port."
        ) from error
    _log.info("Listening on %s, port %d", *server.addresses[0][:2])
    return server


async def _repeat(step: Step, stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await step()
        except Exception as error:
            is_outage = isinstance(error, sa.exc.DBAPIError)
            _log.error(
                "Continuing after: %s", getattr(error, "orig", error), exc_info=not is_outage
            )
            await asyncio.sleep(_RETRY_S)

"""Starting the service, and stopping it."""

import asyncio
import gc
import logging
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

import sqlalchemy as sa
from aiohttp import web

from speedstats.database.engine import open_database
from speedstats.errors import InputError
from speedstats.files import require_folder
from speedstats.github.client import connect
from speedstats.service.clerk import Clerk
from speedstats.service.confinement import Confinement
from speedstats.service.forge import Forge
from speedstats.service.measurer import Measurer
from speedstats.service.ownership import own_database, own_folder
from speedstats.service.queue import Queue
from speedstats.service.routes import make_app
from speedstats.service.runner import Runner
from speedstats.service.settings import Access, Settings
from speedstats.service.webhook import Webhook

_RECOVERING_S = 2
_DRAINING_S = 5
_log = logging.getLogger(__name__)


async def serve(settings: Settings, access: Access) -> None:
    """Until SIGTERM or Ctrl-C. A job that is cut short is measured again at the next start."""
    stop, confinement = asyncio.Event(), Confinement(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    require_folder(settings.work)
    with (
        own_folder(settings.data) as inside,
        own_database(engine := open_database(settings.database)),
    ):
        database = Path(str(engine.url.database)) if engine.name == "sqlite" else None
        settings.work.mkdir(parents=True, exist_ok=True)
        confinement.remove_leftovers()
        await confinement.check([inside, *filter(None, [database, access.key_file])])
        async with connect(access.api_url) as client:
            queue, forge = Queue(engine), Forge(client, access.credentials, settings.repos)
            app = make_app(
                queue, Webhook(queue, access.webhook_secret, settings.repos), access.api_token
            )
            gc.freeze()  # Or each full collection walks all the libraries, while webhooks wait.
            server = await _listen(app, settings)
            workers = (Clerk(queue, forge), Measurer(queue, forge, Runner(settings, confinement)))
            tasks = [asyncio.create_task(_repeat(each.work, stop)) for each in workers]
            await stop.wait()
            _log.info("Stopping")
            for task in tasks:
                task.cancel()
            await server.cleanup()
            await asyncio.wait(tasks)


async def _listen(app: web.Application, settings: Settings) -> web.AppRunner:
    server = web.AppRunner(
        app, access_log=None, shutdown_timeout=_DRAINING_S, auto_decompress=False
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


async def _repeat(work: Callable[[], Awaitable[None]], stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await work()
        except Exception as error:
            is_outage = isinstance(error, sa.exc.DBAPIError)
            _log.error("Going on after: %s", getattr(error, "orig", error), exc_info=not is_outage)
            await asyncio.sleep(_RECOVERING_S)

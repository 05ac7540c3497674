"""Starting the service, and stopping it."""

import asyncio
import contextlib
import gc
import logging
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlencode

import sqlalchemy as sa
from aiohttp import web

from speedstats.core.errors import InputError
from speedstats.core.files import require_folder
from speedstats.database.engine import open_database
from speedstats.github.client import connect
from speedstats.plan.config import Config
from speedstats.service.auth import read_doors
from speedstats.service.confinement import Confinement
from speedstats.service.dispatcher import Clerk
from speedstats.service.forge import Forge
from speedstats.service.history_service import Archive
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


Work = Callable[[], Awaitable[None]]


async def serve(settings: Settings, access: Access | None, config: Config) -> None:
    """Until SIGTERM or Ctrl-C. A job that is cut short is measured again at the next start."""
    stop, confinement = asyncio.Event(), Confinement(settings) if access else None
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    doors = read_doors(settings.data, is_public=settings.is_public, url=settings.url)
    engine = open_database(settings.database)
    queue, archive = Queue(engine), Archive(engine, doors, config)
    async with contextlib.AsyncExitStack() as stack:
        webhook, works = None, list[Work]([archive.check])
        if access and confinement:
            await _take_over(stack, settings, engine, confinement, access.key_file)
            client = await stack.enter_async_context(connect(access.api_url))
            forge, runner = (
                Forge(client, access.credentials, settings.repos),
                Runner(settings, confinement),
            )
            webhook = Webhook(queue, access.webhook_secret, settings.repos)
            works += [
                Clerk(queue, forge, settings.url).work,
                Measurer(queue, forge, runner, archive).work,
            ]
        app = make_app(queue, webhook, archive, doors)
        gc.freeze()  # Or each full collection walks all the libraries, while webhooks wait.
        server = await _listen(app, settings)
        print(
            f"The dashboard: {_address(server, settings)}/?{urlencode({'token': doors.viewing})}",
            flush=True,
        )
        tasks = [asyncio.create_task(_repeat(work, stop)) for work in works]
        await stop.wait()
        _log.info("Stopping")
        for task in tasks:
            task.cancel()
        await server.cleanup()
        await asyncio.wait(tasks)


async def _take_over(
    stack: contextlib.AsyncExitStack,
    settings: Settings,
    engine: sa.Engine,
    confinement: Confinement,
    key_file: Path | None,
) -> None:
    """Becomes the one service that measures here, and checks what its jobs can reach."""
    require_folder(settings.work)
    inside = stack.enter_context(own_folder(settings.data))
    stack.enter_context(own_database(engine))
    database = Path(str(engine.url.database)) if engine.name == "sqlite" else None
    settings.work.mkdir(parents=True, exist_ok=True)
    confinement.remove_leftovers()
    await confinement.check([inside, *filter(None, [database, key_file])])


def _address(server: web.AppRunner, settings: Settings) -> str:
    host, port = server.addresses[0][:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return settings.url.rstrip("/") or f"http://{host}:{port}"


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


async def _repeat(work: Work, stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await work()
        except Exception as error:
            is_outage = isinstance(error, sa.exc.DBAPIError)
            _log.error("Going on after: %s", getattr(error, "orig", error), exc_info=not is_outage)
            await asyncio.sleep(_RECOVERING_S)

"""`speedstats history add --to`: uploads a run to a service."""

import asyncio
import gzip
import os
import re
from dataclasses import asdict

import aiohttp

from speedstats.core.errors import InputError
from speedstats.github.client import proxy_for
from speedstats.history.adding import Added
from speedstats.history.records import Placement
from speedstats.results import store
from speedstats.results.records import Result

_UPLOAD_TIMEOUT_S = 300


def upload(url: str, result: Result, placement: Placement) -> Added:
    if not re.match(r"https?://", url):
        raise InputError(f"{url[:200]!r} is not a URL. Give the service's address, with https://.")
    if not (token := os.environ.get("SPEEDSTATS_UPLOAD_TOKEN", "").strip()):
        raise InputError("SPEEDSTATS_UPLOAD_TOKEN is not set. Set it to a token of the service.")
    return asyncio.run(_upload(f"{url.rstrip('/')}/runs", token, result, placement))


async def _upload(url: str, token: str, result: Result, placement: Placement) -> Added:
    try:
        async with aiohttp.request(
            "POST",
            url,
            params={key: str(value) for key, value in asdict(placement).items() if value},
            data=gzip.compress(store.encode(result)),
            headers={"Authorization": f"Bearer {token}"},
            timeout=aiohttp.ClientTimeout(total=_UPLOAD_TIMEOUT_S),
            allow_redirects=False,
            proxy=proxy_for(url),
        ) as answer:
            if answer.status not in (200, 201):
                text = (await answer.text(errors="replace"))[:500].strip()
                raise InputError(f"The service answered {answer.status}: {text}")
            return Added(str((await answer.json())["key"]), answer.status == 201)
    except (aiohttp.ClientError, asyncio.TimeoutError, KeyError, ValueError) as error:
        cause = str(error) or "it timed out"
        raise InputError(
            f"The upload failed: {cause}. Check --to and try again. A run is never stored twice."
        ) from error

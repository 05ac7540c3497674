"""Requests to the API, and the two ways in which one fails."""

import asyncio
import contextlib
import json
import os
import time
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import TypeVar
from urllib.parse import urlsplit

import aiohttp
from gidgethub.aiohttp import GitHubAPI

from speedstats.core.errors import InputError

DEFAULT_API_URL = "https://api.github.com"
Answer = TypeVar("Answer")
_TIMEOUT_S = 30
_LIMITED_S = 60
_LONGEST_BACKOFF_S = 900
_TRIES = 6


class Refused(Exception):
    """Asking again would not help."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(Exception):
    """Asking again may help. The request may have taken effect all the same."""

    def __init__(
        self, message: str, *, is_limit: bool = False, told_s: float | None = None
    ) -> None:
        super().__init__(message)
        self.is_limit, self._told_s = is_limit, told_s

    def wait_s(self, earlier_failures: int) -> float:
        if self._told_s is not None:
            return max(self._told_s, 1)
        first_s = _LIMITED_S if self.is_limit else 1
        return min(first_s << min(earlier_failures, 10), _LONGEST_BACKOFF_S)


class Unauthorized(Unavailable):
    """A token that has run out, or was never good. A new one would help."""


class Client(GitHubAPI):
    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[int, Mapping[str, str], bytes]:
        place = urlsplit(url)
        asked = f"{method} {place.path}"
        if place[:2] != urlsplit(self.base_url)[:2]:
            raise Refused(f"The next page is on {place.netloc}, which must not get the token")
        try:
            async with self._session.request(
                method, url, headers=headers, data=body, proxy=proxy_for(url)
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, asyncio.TimeoutError) as error:
            raise Unavailable(f"{asked}: {str(error) or 'no answer in time'}") from error
        if response.status >= 300:
            raise _failure(asked, response.status, response.headers, content)
        try:
            is_null = bool(content) and json.loads(content) is None
        except ValueError:
            raise Refused(f"{asked} did not answer in JSON. Check GITHUB_API_URL") from None
        # Gitea writes some empty lists as null.
        return response.status, response.headers, b"[]" if is_null else content


def api_url() -> str:
    return os.environ.get("GITHUB_API_URL") or DEFAULT_API_URL


@contextlib.asynccontextmanager
async def connect(url: str) -> AsyncIterator[Client]:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"GITHUB_API_URL is no web address. Write it like {DEFAULT_API_URL}.")
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session:
        yield Client(session, "speedstats", base_url=url.rstrip("/"))


async def patiently(work: Callable[[], Awaitable[Answer]], say: Callable[[str], None]) -> Answer:
    """Repeats all of the work, since a lone POST that is repeated could take effect twice."""
    for failures in range(_TRIES - 1):
        try:
            return await work()
        except Unavailable as error:
            wait_s = error.wait_s(failures)
            if isinstance(error, Unauthorized) or wait_s > _LONGEST_BACKOFF_S:
                raise
            say(f"{error}. Trying again in {wait_s:.0f} s.")
            await asyncio.sleep(wait_s)
    return await work()


def _failure(asked: str, status: int, headers: Mapping[str, str], content: bytes) -> Exception:
    reason = ""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        reason = f" ({str(json.loads(content)['message'])[:300]})"
    message, told_s = f"{asked} answered {status}{reason}", _told_s(headers)
    is_limit = status == 429 or (status == 403 and (told_s is not None or "rate limit" in reason))
    if is_limit or status >= 500 or status == 408:
        return Unavailable(message, is_limit=is_limit, told_s=told_s)
    return Unauthorized(message) if status == 401 else Refused(message, status)


def _told_s(headers: Mapping[str, str]) -> float | None:
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    is_spent = headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
    return int(reset) - time.time() + 1 if is_spent else None


def proxy_for(url: str) -> str | None:
    """aiohttp reads the proxy variables only with ~/.netrc, which would clash with the token."""
    place = urlsplit(url)
    is_direct = urllib.request.proxy_bypass(place.netloc)
    return None if is_direct else urllib.request.getproxies().get(place.scheme)

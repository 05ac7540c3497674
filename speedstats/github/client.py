"""Requests to the forge's API, their errors, and retries."""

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
T = TypeVar("T")
_TIMEOUT_S = 30
_RATE_LIMIT_WAIT_S = 60
_MAX_BACKOFF_S = 900
_TRIES = 6


class Refused(Exception):
    """The request failed, and a retry would not help."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(Exception):
    """A retry may help. The failed request may still have taken effect."""

    def __init__(self, message: str, *, is_limit: bool = False, after_s: float | None = None):
        super().__init__(message)
        self.is_limit, self._after_s = is_limit, after_s

    def wait_s(self, earlier_failures: int) -> float:
        """Use the delay that the server asked for, or else exponential backoff."""
        if self._after_s is not None:
            return max(self._after_s, 1)
        first_s = _RATE_LIMIT_WAIT_S if self.is_limit else 1
        return min(first_s << min(earlier_failures, 10), _MAX_BACKOFF_S)


class Unauthorized(Unavailable):
    """The token has expired or was never valid. A new token would help."""


class Client(GitHubAPI):
    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[int, Mapping[str, str], bytes]:
        parts = urlsplit(url)
        request = f"{method} {parts.path}"
        if parts[:2] != urlsplit(self.base_url)[:2]:
            raise Refused(f"The next page is on {parts.netloc}, which must not get the token")
        try:
            async with self._session.request(
                method, url, headers=headers, data=body, proxy=proxy_for(url)
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, asyncio.TimeoutError) as error:
            raise Unavailable(f"{request}: {str(error) or 'timed out'}") from error
        if response.status >= 300:
            raise _failure(request, response.status, response.headers, content)
        try:
            is_null = bool(content) and json.loads(content) is None
        except ValueError:
            raise Refused(f"{request} did not answer in JSON. Check GITHUB_API_URL") from None
        # Gitea writes some empty lists as null.
        return response.status, response.headers, b"[]" if is_null else content


def api_url() -> str:
    return os.environ.get("GITHUB_API_URL") or DEFAULT_API_URL


@contextlib.asynccontextmanager
async def connect(url: str) -> AsyncIterator[Client]:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"GITHUB_API_URL is not a URL. Write it like {DEFAULT_API_URL}.")
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session:
        yield Client(session, "speedstats", base_url=url.rstrip("/"))


async def with_retries(work: Callable[[], Awaitable[T]], say: Callable[[str], None]) -> T:
    """Retry the work as a whole, because a POST that is retried alone could take effect twice."""
    for failures in range(_TRIES - 1):
        try:
            return await work()
        except Unavailable as error:
            wait_s = error.wait_s(failures)
            if isinstance(error, Unauthorized) or wait_s > _MAX_BACKOFF_S:
                raise
            say(f"{error}. Trying again in {wait_s:.0f} s.")
            await asyncio.sleep(wait_s)
    return await work()


def _failure(request: str, status: int, headers: Mapping[str, str], content: bytes) -> Exception:
    reason = ""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        answer = json.loads(content)
        # The message of a 422 is only "Validation Failed". Its errors say what failed.
        parts = [answer["message"], *map(_error_text, answer.get("errors") or ())]
        reason = f" ({': '.join(map(str, parts))[:300]})"
    message, after_s = f"{request} answered {status}{reason}", retry_after_s(headers)
    is_limit = status == 429 or (status == 403 and (after_s is not None or "rate limit" in reason))
    if is_limit or status >= 500 or status == 408:
        return Unavailable(message, is_limit=is_limit, after_s=after_s)
    return Unauthorized(message) if status == 401 else Refused(message, status)


def _error_text(error: object) -> object:
    if isinstance(error, dict):
        return error.get("message") or f"{error.get('field')} is {error.get('code')}"
    return error


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    is_spent = headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
    return int(reset) - time.time() + 1 if is_spent else None


def proxy_for(url: str) -> str | None:
    """aiohttp's `trust_env` would also read ~/.netrc, whose login clashes with the token."""
    parts = urlsplit(url)
    is_direct = urllib.request.proxy_bypass(parts.netloc)
    return None if is_direct else urllib.request.getproxies().get(parts.scheme)

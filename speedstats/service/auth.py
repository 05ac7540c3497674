"""Who may see the dashboard, read the service's figures and upload runs."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from aiohttp import web

from speedstats.core.errors import InputError

_COOKIE_S = 90 * 24 * 3600


@dataclass(frozen=True, kw_only=True, repr=False)
class Doors:
    viewing: str
    api: str | None
    uploading: tuple[str, ...]
    is_public: bool
    is_secure: bool
    """Whether people reach it over HTTPS."""

    def require_api(self, request: web.Request) -> None:
        _require_bearer(request, [self.api], "SPEEDSTATS_API_TOKEN")

    def require_uploader(self, request: web.Request) -> None:
        _require_bearer(request, self.uploading, "SPEEDSTATS_UPLOAD_TOKEN")

    def admit(self, request: web.Request) -> bool:
        """To a page. Returns whether with its logs."""
        if _is_one_of(request.query.get("token", ""), [self.viewing]):
            # The token leaves the address, where it would be copied and kept.
            rest = urlencode([pair for pair in request.query.items() if pair[0] != "token"])
            page = quote(request.path.rpartition("/")[2])
            onward = web.HTTPSeeOther(f"./{page}{rest and f'?{rest}'}")
            onward.set_cookie(
                self._cookie,
                self.viewing,
                max_age=_COOKIE_S,
                samesite="Lax",
                httponly=True,
                secure=self.is_secure,
            )
            raise onward
        given = (request.cookies.get(self._cookie, ""), _bearer(request))
        is_known = any(_is_one_of(each, [self.viewing, self.api]) for each in given)
        if not (is_known or self.is_public):
            raise web.HTTPUnauthorized(
                text="Open the link that speedstats serve printed when it started, and then this "
                "page again.\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        return is_known

    @property
    def _cookie(self) -> str:
        """Browsers share cookies between a host's ports, so each service names its own."""
        return f"speedstats-{hashlib.sha256(self.viewing.encode()).hexdigest()[:8]}"


def read_doors(data: Path, *, is_public: bool, url: str) -> Doors:
    uploading = os.environ.get("SPEEDSTATS_UPLOAD_TOKEN", "").split(",")
    return Doors(
        viewing=os.environ.get("SPEEDSTATS_DASHBOARD_TOKEN")
        or _kept_token(data / "dashboard-token"),
        api=os.environ.get("SPEEDSTATS_API_TOKEN"),
        uploading=tuple(each.strip() for each in uploading),
        is_public=is_public,
        is_secure=url.startswith("https://"),
    )


def _kept_token(file: Path) -> str:
    """The same after a restart, so that people stay signed in."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        if not (token := file.read_text().strip()):
            file.write_text(token := secrets.token_urlsafe(24))
    except OSError as error:
        raise InputError(
            f"Cannot use {file.parent}: {error.strerror}. Give --data a folder of your own."
        ) from error
    return token


def _bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme == "Bearer" else ""


def _is_one_of(given: str, tokens: Iterable[str | None]) -> bool:
    def raw(text: str) -> bytes:
        return text.encode(errors="surrogateescape")

    return any(hmac.compare_digest(raw(given), raw(token)) for token in tokens if token)


def _require_bearer(request: web.Request, tokens: Iterable[str | None], variable: str) -> None:
    if not _is_one_of(_bearer(request), tokens):
        raise web.HTTPUnauthorized(
            text=f"Send the service's {variable} as a bearer token.\n",
            headers={"WWW-Authenticate": "Bearer"},
        )

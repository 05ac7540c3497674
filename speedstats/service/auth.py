"""Who may see the dashboard, accept alerts, read the service's metrics and upload runs."""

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
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Auth:
    dashboard_token: str
    api_token: str | None
    upload_tokens: tuple[str, ...]
    is_public: bool
    is_https: bool

    def require_api_token(self, request: web.Request) -> None:
        _require_bearer(request, [self.api_token], "SPEEDSTATS_API_TOKEN")

    def require_upload_token(self, request: web.Request) -> None:
        _require_bearer(request, self.upload_tokens, "SPEEDSTATS_UPLOAD_TOKEN")

    def check_page_access(self, request: web.Request) -> bool:
        """Check access to a page. Return whether the visitor may see logs."""
        if _is_one_of(request.query.get("token", ""), [self.dashboard_token]):
            # Move the token from the URL to a cookie, because people copy and share URLs.
            rest = urlencode([pair for pair in request.query.items() if pair[0] != "token"])
            page = quote(request.path.rpartition("/")[2])
            redirect = web.HTTPSeeOther(f"./{page}?{rest}" if rest else f"./{page}")
            redirect.set_cookie(
                self._cookie,
                self.dashboard_token,
                max_age=_COOKIE_S,
                samesite="Lax",
                httponly=True,
                secure=self.is_https,
            )
            raise redirect
        given = (request.cookies.get(self._cookie, ""), _bearer(request))
        is_known = any(_is_one_of(each, [self.dashboard_token, self.api_token]) for each in given)
        if not (is_known or self.is_public):
            text = "Open the link that speedstats serve printed when it started, then try again.\n"
            raise web.HTTPUnauthorized(text=text, headers=_CHALLENGE)
        return is_known

    def form_token(self, request: web.Request) -> str:
        """Return the value that a signed-in visitor's forms carry, which no other site can read."""
        if not _is_one_of(request.cookies.get(self._cookie, ""), [self.dashboard_token]):
            return ""
        return hmac.new(self.dashboard_token.encode(), b"form", "sha256").hexdigest()

    def require_own_form(self, request: web.Request, given: str) -> None:
        """Refuse a form unless a signed-in visitor sent it from one of the dashboard's pages."""
        is_own = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not (is_own and _is_one_of(given, [self.form_token(request)])):
            raise web.HTTPForbidden(
                text="Nothing was changed. Open the link that speedstats serve printed when it "
                "started, and send the form from the alert's own page.\n"
            )

    @property
    def _cookie(self) -> str:
        """Browsers share cookies between a host's ports, so each service names its own."""
        return f"speedstats-{hashlib.sha256(self.dashboard_token.encode()).hexdigest()[:8]}"


def read_auth(data: Path, *, is_public: bool, url: str) -> Auth:
    token = os.environ.get("SPEEDSTATS_DASHBOARD_TOKEN") or _stored_token(data / "dashboard-token")
    upload_tokens = os.environ.get("SPEEDSTATS_UPLOAD_TOKEN", "").split(",")
    return Auth(
        dashboard_token=token,
        api_token=os.environ.get("SPEEDSTATS_API_TOKEN"),
        upload_tokens=tuple(each.strip() for each in upload_tokens),
        is_public=is_public,
        is_https=url.startswith("https://"),
    )


def _stored_token(file: Path) -> str:
    """The token is kept in a file, so that people stay signed in after a restart."""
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
        text = f"Send the service's {variable} as a bearer token.\n"
        raise web.HTTPUnauthorized(text=text, headers=_CHALLENGE)

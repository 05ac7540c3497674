"""The service's options, and its secrets for the forge."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.github.credentials import App, Credentials, Token


@dataclass(frozen=True, kw_only=True)
class Settings:
    repos: frozenset[str]
    """The names are in lower case. With none, the service only serves the history."""
    name: str | None
    trusted_bots: tuple[str, ...]
    url: str
    is_public: bool
    host: str
    port: int
    data: Path
    work: Path
    database: str = field(repr=False)
    run_as: str | None
    sandbox: str | None
    trusts_pr_code: bool
    ray: str | None
    passed_variables: tuple[str, ...]
    timeout_s: float


@dataclass(frozen=True, repr=False)
class ForgeAccess:
    """These come from the environment, because any user can read a command's arguments."""

    webhook_secret: str
    credentials: Credentials
    key_file: Path | None = None


def read_forge_access() -> ForgeAccess:
    if not (secret := os.environ.get("SPEEDSTATS_WEBHOOK_SECRET", "")).strip():
        raise InputError(
            "SPEEDSTATS_WEBHOOK_SECRET is not set, and without it anyone could start a job. "
            "Set it to the secret of the forge's webhook."
        )
    token = os.environ.get("GITHUB_TOKEN")
    app_id, key = os.environ.get("GITHUB_APP_ID"), os.environ.get("GITHUB_APP_KEY_FILE")
    if app_id and key and not token:
        key_file = Path(key).absolute()
        return ForgeAccess(secret, App(app_id, key_file), key_file)
    if token and not (app_id or key):
        return ForgeAccess(secret, Token(token))
    raise InputError("Set either GITHUB_TOKEN, or both GITHUB_APP_ID and GITHUB_APP_KEY_FILE.")

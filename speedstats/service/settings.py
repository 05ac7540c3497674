"""What the operator has set."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.github.client import api_url
from speedstats.github.credentials import App, Credentials, Token


@dataclass(frozen=True, kw_only=True)
class Settings:
    repos: frozenset[str]
    """In lower case. Without any, there is only the history."""
    url: str
    """At which people reach it."""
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


@dataclass(frozen=True, kw_only=True, repr=False)
class Access:
    """It comes from the environment, since anyone on the machine can read a command's arguments."""

    webhook_secret: str
    api_url: str
    credentials: Credentials
    key_file: Path | None


def read_access() -> Access:
    if not (secret := os.environ.get("SPEEDSTATS_WEBHOOK_SECRET", "")).strip():
        raise InputError(
            "SPEEDSTATS_WEBHOOK_SECRET is not set, and without it anyone could start a job. "
            "Set it to the secret of the forge's webhook."
        )
    token, app_id, key = (
        os.environ.get(f"GITHUB_{n}") for n in ("TOKEN", "APP_ID", "APP_KEY_FILE")
    )
    key_file = Path(key).absolute() if key else None
    credentials: Credentials
    if app_id and key_file and not token:
        credentials = App(app_id, key_file)
    elif token and not (app_id or key_file):
        credentials = Token(token)
    else:
        raise InputError("Set either GITHUB_TOKEN, or both GITHUB_APP_ID and GITHUB_APP_KEY_FILE.")
    return Access(
        webhook_secret=secret,
        api_url=api_url(),
        credentials=credentials,
        key_file=key_file,
    )

"""The two ways to authenticate with the forge: a token, or a GitHub App."""

import os
import time
from pathlib import Path

import jwt
from gidgethub import apps

from speedstats.core.errors import InputError
from speedstats.github.client import Client, Refused

_ACTIONS_LOGIN = "github-actions[bot]"
_REUSE_S = 45 * 60
"""An installation's token lasts for an hour."""


class Token:
    def __init__(self, token: str) -> None:
        self._token, self._login = token.strip(), ""
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError("GITHUB_TOKEN contains an invalid character. Copy it again.")

    async def token(self, client: Client, repo: str) -> str:
        return self._token

    async def login(self, client: Client) -> str:
        self._login = self._login or await self._ask_login(client)
        return self._login

    async def _ask_login(self, client: Client) -> str:
        try:
            return str((await client.getitem("/user", oauth_token=self._token))["login"])
        except Refused as error:
            refusal = error
        # An App's token has no user, but GraphQL names its bot.
        url = f"{client.base_url.removesuffix('/v3')}/graphql"
        try:
            found = await client.post(
                url, data={"query": "{viewer{login}}"}, oauth_token=self._token
            )
            return str(found["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
        except (Refused, KeyError, TypeError):
            if os.environ.get("GITHUB_ACTIONS") == "true":
                return _ACTIONS_LOGIN
        raise Refused(f"{refusal}, so the bot cannot recognise its own comment")


class App:
    def __init__(self, app_id: str, key_file: Path) -> None:
        self._id, self._login = app_id, ""
        self._tokens: dict[str, tuple[str, float]] = {}
        try:
            self._key = key_file.read_bytes()
            self._jwt()
        except (OSError, ValueError, TypeError, AttributeError, jwt.PyJWTError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not a private RSA key"
            raise InputError(
                f"Cannot use {key_file}: {cause}. Name the .pem file from the App's settings."
            ) from error

    async def token(self, client: Client, repo: str) -> str:
        """Return an installation token that is valid only for this repository."""
        token, made_at = self._tokens.get(repo, ("", 0))
        if time.time() - made_at > _REUSE_S:
            installation = await client.getitem(f"/repos/{repo}/installation", jwt=self._jwt())
            made = await client.post(
                f"/app/installations/{installation['id']}/access_tokens",
                data={"repositories": [repo.partition("/")[2]]},
                jwt=self._jwt(),
            )
            token, _ = self._tokens[repo] = made["token"], time.time()
        return token

    async def login(self, client: Client) -> str:
        if not self._login:
            self._login = f"{(await client.getitem('/app', jwt=self._jwt()))['slug']}[bot]"
        return self._login

    def forget_tokens(self) -> None:
        self._tokens.clear()

    def _jwt(self) -> str:
        return apps.get_jwt(app_id=self._id, private_key=self._key, expiration=9 * 60)


Credentials = Token | App

"""What speedstats asks of one repository. Gitea's differences end here."""

import base64
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from speedstats.core.errors import InputError
from speedstats.github.client import Client, Refused
from speedstats.github.credentials import Credentials
from speedstats.github.records import Comment, Issue, Label, Labelling, Pull, is_same

Record = TypeVar("Record")
_WRITERS = {"admin", "write", "owner"}
_DESCRIPTION_CHARACTERS = 140
_CONCLUSIONS = {"success": "success", "failure": "failure", "error": "failure"}


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}/(?!\.+$)[\w.-]{1,100}", name, re.ASCII):
        raise InputError(f"{name[:200]!r} is no repository's name. Write OWNER/NAME.")
    return name


class Repo:
    def __init__(self, client: Client, credentials: Credentials, name: str) -> None:
        self.name = checked_name(name)
        self._client, self._credentials = client, credentials
        self._is_gitea = client.base_url.endswith("/api/v1")

    @property
    def web_url(self) -> str:
        server = re.sub(r"/api/v[13]$", "", self._client.base_url)
        return f"{server.replace('//api.', '//', server == self._client.base_url)}/{self.name}"

    async def token(self) -> str:
        return await self._credentials.token(self._client, self.name)

    async def own_login(self) -> str:
        return await self._credentials.login(self._client)

    async def pull(self, number: int) -> Pull:
        return _record(await self._get(f"pulls/{number}"), Pull)

    async def open_pulls(self, owner: str, branch: str) -> list[Pull]:
        """Those from that branch. Gitea ignores the filter."""
        pages = self._pages("pulls{?per_page,state,head}", state="open", head=f"{owner}:{branch}")
        return [_record(each, Pull) async for each in pages]

    async def may_write(self, login: str) -> bool:
        with _unless_absent():
            found = await self._get("collaborators/{login}/permission", login=login)
            return found["permission"] in _WRITERS
        return False

    async def file(self, path: str, branch: str) -> bytes | None:
        with _unless_absent():
            found = await self._get("contents/{path}{?ref}", path=path, ref=branch)
            if not isinstance(found, dict) or found.get("encoding") != "base64":
                raise Refused(f"{path} is no plain file of at most 1 MiB")
            return base64.b64decode(found["content"])
        return None

    async def has_commit(self, commit: str) -> bool:
        with _unless_absent():
            return bool(await self._get(f"git/commits/{commit}"))
        return False

    async def descends(self, commit: str, ancestor: str) -> bool:
        with _unless_absent():
            found = await self._get(f"compare/{commit}...{ancestor}?per_page=1")
            return bool(found["total_commits"] == 0)
        return False

    async def comments(self, number: int) -> AsyncIterator[Comment]:
        async for each in self._pages(f"issues/{number}/comments{{?per_page}}"):
            yield _record(each, Comment)

    async def add_comment(self, number: int, body: str) -> Comment:
        return _record(await self._post(f"issues/{number}/comments", body=body), Comment)

    async def edit_comment(self, comment: Comment, body: str) -> None:
        url = self._url(f"issues/comments/{comment.id}")
        await self._client.patch(url, data={"body": body}, oauth_token=await self.token())

    async def delete_comment(self, comment: Comment) -> None:
        await self._delete(f"issues/comments/{comment.id}")

    async def own_issues(self) -> list[Issue]:
        """Open and closed, oldest first."""
        login = await self.own_login()
        by = "created_by" if self._is_gitea else "creator"
        path = f"issues{{?per_page,state,{by}}}"
        found = [_record(e, Issue) async for e in self._pages(path, state="all", **{by: login})]
        own = {each.number: each for each in found if each.user and is_same(each.user.login, login)}
        return [own[number] for number in sorted(own) if not own[number].pull_request]

    async def add_issue(self, title: str, body: str) -> Issue:
        return _record(await self._post("issues", title=title, body=body), Issue)

    async def edit_issue(self, issue: Issue, body: str, *, close: bool) -> None:
        data = {"body": body} | ({"state": "closed"} if close else {})
        url = self._url(f"issues/{issue.number}")
        await self._client.patch(url, data=data, oauth_token=await self.token())

    async def last_labelling(self, number: int, name: str) -> Labelling | None:
        last = None
        async for event in self._pages(f"issues/{number}/timeline{{?per_page}}"):
            is_added = event.get("event") == "labeled" or (
                event.get("type") == "label" and event.get("body") == "1"
            )
            if is_added and is_same((event.get("label") or {}).get("name", ""), name):
                actor = event.get("actor") or event.get("user") or {}
                last = Labelling(id=event["id"], login=actor.get("login", ""))
        return last

    async def remove_label(self, number: int, label: Label) -> None:
        which = str(label.id) if self._is_gitea else label.name
        await self._delete(f"issues/{number}/labels/{{label}}", label=which)

    async def set_status(self, commit: str, context: str, state: str, text: str, url: str) -> None:
        # GitHub refuses characters of four bytes here.
        text = "".join(each for each in text if ord(each) < 0x10000)
        if len(text) > _DESCRIPTION_CHARACTERS:
            text = f"{text[: _DESCRIPTION_CHARACTERS - 1]}…"
        link = {"target_url": url} if url else {}
        await self._post(
            f"statuses/{commit}", context=context, state=state, description=text, **link
        )

    async def add_check_run(
        self, commit: str, name: str, state: str, title: str, summary: str
    ) -> None:
        await self._post(
            "check-runs",
            name=name,
            head_sha=commit,
            status="completed",
            conclusion=_CONCLUSIONS[state],
            output={"title": title[:255], "summary": summary},
        )

    def _url(self, path: str) -> str:
        return f"/repos/{self.name}/{path}"

    async def _get(self, path: str, /, **values: str) -> Any:
        return await self._client.getitem(self._url(path), values, oauth_token=await self.token())

    async def _pages(self, path: str, /, **values: str) -> AsyncIterator[Any]:
        filled, token = {"per_page": "100", **values}, await self.token()
        async for each in self._client.getiter(self._url(path), filled, oauth_token=token):
            yield each

    async def _post(self, path: str, /, **data: Any) -> Any:
        return await self._client.post(self._url(path), data=data, oauth_token=await self.token())

    async def _delete(self, path: str, /, **values: str) -> None:
        with _unless_absent():
            await self._client.delete(self._url(path), values, oauth_token=await self.token())


@contextmanager
def _unless_absent() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.status != 404:
            raise


def _record(answer: Any, kind: type[Record]) -> Record:
    try:
        return msgspec.convert(answer, kind)
    except msgspec.ValidationError as error:
        raise Refused(f"The forge's answer is no {kind.__name__.lower()}: {error}") from error

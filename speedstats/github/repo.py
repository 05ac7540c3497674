"""The API calls on one repository. This module hides how Gitea differs from GitHub."""

import base64
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec

from speedstats.core.errors import InputError
from speedstats.github.client import Client, Refused
from speedstats.github.credentials import Credentials
from speedstats.github.records import Comment, Issue, Label, LabelEvent, Pull, PushEvent, is_same

Record = TypeVar("Record")
_WRITERS = {"admin", "write", "owner"}
_DESCRIPTION_CHARACTERS = 140


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}/(?!\.+$)[\w.-]{1,100}", name, re.ASCII):
        raise InputError(f"{name[:200]!r} is not a repository name. Write OWNER/NAME.")
    return name


def server_url(api: str) -> str:
    """Return the address of the forge's pages, from that of its API."""
    server = re.sub(r"/api/v[13]$", "", api)
    return server.replace("//api.", "//", 1) if server == api else server


class Repo:
    def __init__(self, client: Client, credentials: Credentials, name: str) -> None:
        self.name = checked_name(name)
        self._client, self._credentials = client, credentials
        self._is_gitea = client.base_url.endswith("/api/v1")

    @property
    def web_url(self) -> str:
        return f"{server_url(self._client.base_url)}/{self.name}"

    async def token(self) -> str:
        return await self._credentials.token(self._client, self.name)

    async def own_login(self) -> str:
        return await self._credentials.login(self._client)

    async def pull(self, number: int) -> Pull:
        return _record(await self._get(f"pulls/{number}"), Pull)

    async def open_pulls(self, owner: str, branch: str) -> list[Pull]:
        """Return the open pull requests from a branch. Gitea ignores the filter and gives all."""
        pages = self._pages("pulls{?per_page,state,head}", state="open", head=f"{owner}:{branch}")
        return [_record(each, Pull) async for each in pages]

    async def pulls_updated_since(self, timestamp: float) -> AsyncIterator[Pull]:
        """Yield the open pull requests that changed at or after that time, newest first."""
        order = "recentupdate" if self._is_gitea else "updated"
        path = "pulls{?per_page,state,sort,direction}"
        async for each in self._pages(path, state="open", sort=order, direction="desc"):
            pull = _record(each, Pull)
            if not pull.updated_at or pull.updated_at.timestamp() < timestamp:
                return
            yield pull

    async def push_of_head(self, pull: Pull) -> PushEvent | None:
        """Return who pushed the head commit and when, or None if the forge does not say."""
        with suppress(Refused, LookupError, TypeError, ValueError):
            sha, user, at = await self._last_push(pull)
            if sha == pull.head.sha:
                return _record({"login": user["login"], "at": at}, PushEvent)
        return None

    async def _last_push(self, pull: Pull) -> tuple[str, Any, str]:
        if self._is_gitea:
            events = self._pages(f"issues/{pull.number}/timeline{{?per_page}}")
            last = [each async for each in events if each["type"] == "pull_push"][-1]
            return json.loads(last["body"])["commit_ids"][-1], last["user"], last["created_at"]
        if not pull.head.repo:
            raise Refused("The fork was deleted")
        (last,) = await self._client.getitem(
            "/repos/{+repo}/activity{?ref,per_page}",
            {"repo": pull.head.repo.full_name, "ref": pull.head.ref, "per_page": "1"},
            oauth_token=await self.token(),
        )
        return last["after"], last["actor"], last["timestamp"]

    async def has_write_access(self, login: str) -> bool:
        with _ignoring_404():
            found = await self._get("collaborators/{login}/permission", login=login)
            return found["permission"] in _WRITERS
        return False

    async def file(self, path: str, branch: str) -> bytes | None:
        with _ignoring_404():
            found = await self._get("contents/{path}{?ref}", path=path, ref=branch)
            if not isinstance(found, dict) or found.get("encoding") != "base64":
                raise Refused(f"{path} is not a regular file of at most 1 MiB")
            return base64.b64decode(found["content"])
        return None

    async def has_commit(self, commit: str) -> bool:
        with _ignoring_404():
            return bool(await self._get(f"git/commits/{commit}"))
        return False

    async def descends(self, commit: str, ancestor: str) -> bool:
        with _ignoring_404():
            found = await self._get(f"compare/{commit}...{ancestor}?per_page=1")
            return bool(found["total_commits"] == 0)
        return False

    async def comments(self, number: int) -> AsyncIterator[Comment]:
        async for each in self._pages(f"issues/{number}/comments{{?per_page}}"):
            yield _record(each, Comment)

    async def add_comment(self, number: int, body: str) -> Comment:
        return _record(await self._post(f"issues/{number}/comments", body=body), Comment)

    async def edit_comment(self, comment: Comment, body: str) -> None:
        await self._patch(f"issues/comments/{comment.id}", body=body)

    async def delete_comment(self, comment: Comment) -> None:
        await self._delete(f"issues/comments/{comment.id}")

    async def add_reaction(self, comment_id: int, content: str) -> None:
        await self._post(f"issues/comments/{comment_id}/reactions", content=content)

    async def own_issues(self) -> list[Issue]:
        """Return the open and closed issues that the bot created, oldest first."""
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
        await self._patch(f"issues/{issue.number}", **data)

    async def last_label_event(self, number: int, name: str) -> LabelEvent | None:
        last = None
        async for event in self._pages(f"issues/{number}/timeline{{?per_page}}"):
            is_added = event.get("event") == "labeled" or (
                event.get("type") == "label" and event.get("body") == "1"
            )
            if is_added and is_same((event.get("label") or {}).get("name", ""), name):
                actor = event.get("actor") or event.get("user") or {}
                last = LabelEvent(id=event["id"], login=actor.get("login", ""))
        return last

    async def remove_label(self, number: int, label: Label) -> None:
        which = str(label.id) if self._is_gitea else label.name
        await self._delete(f"issues/{number}/labels/{{label}}", label=which)

    async def set_status(self, commit: str, context: str, state: str, text: str, url: str) -> None:
        # GitHub refuses characters that take four bytes in UTF-8 here.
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
            conclusion="success" if state == "success" else "failure",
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

    async def _patch(self, path: str, /, **data: Any) -> None:
        await self._client.patch(self._url(path), data=data, oauth_token=await self.token())

    async def _delete(self, path: str, /, **values: str) -> None:
        with _ignoring_404():
            await self._client.delete(self._url(path), values, oauth_token=await self.token())


@contextmanager
def _ignoring_404() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.status != 404:
            raise


def _record(response: Any, kind: type[Record]) -> Record:
    try:
        return msgspec.convert(response, kind)
    except msgspec.ValidationError as error:
        raise Refused(f"The forge sent an invalid {kind.__name__.lower()}: {error}") from error

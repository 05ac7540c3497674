"""A fake GitHub on loopback, with its limits. It checks every request, and git is real."""

import asyncio
import base64
import contextlib
import itertools
import json
import re
import subprocess
import threading
from datetime import datetime, timezone

import jwt
from aiohttp import web

from tests.forges import openapi

REPO, BOT, TOKEN = "acme/net", "speed-bot", "secret-token"
WRITER, STRANGER = "writer", "stranger"
_ROUTES = []


def route(method, pattern):
    def register(handler):
        _ROUTES.append((method, re.compile(pattern.replace("~", f"/repos/{REPO}")), handler))
        return handler

    return register


def now():
    return datetime.now(timezone.utc).isoformat()


class GitHub:
    def __init__(self, repository=None):
        self.repository = repository
        self.pulls, self.comments, self.timeline, self.files = {}, [], [], {}
        self.statuses, self.check_runs, self.requests, self.faults = [], [], [], []
        self.reactions, self.pushes = {}, {}
        self.issues, self.history = [], []
        """Each commit in the history is the child of the one before."""
        self.tokens = {TOKEN: BOT}
        self.app_key = None
        self._troubles, self._ids = [], itertools.count(1)

    def push(self, sha, number=1, author=WRITER, fork=False, by=None, at=None, branch="topic"):
        """Push as the author and now, unless `by` and `at` say otherwise."""
        at = at or now()
        own = {"id": 1, "full_name": REPO, "clone_url": str(self.repository)}
        head = {"ref": branch, "repo": {"id": 2, "full_name": f"{author}/net"} if fork else own}
        fresh = {"number": number, "state": "open", "user": {"login": author}, "labels": []}
        fresh |= {"head": head, "base": {"ref": "main", "sha": "0" * 40, "repo": own}}
        pull = self.pulls.setdefault(number, fresh | {"draft": False, "created_at": at})
        pull["head"]["sha"], pull["updated_at"] = sha, at
        pushed = {"after": sha, "actor": {"login": by or pull["user"]["login"]}, "timestamp": at}
        self.pushes[pull["head"]["repo"]["full_name"], pull["head"]["ref"]] = pushed
        self.history += [sha] if sha not in self.history else []
        if self.repository:
            ref = f"refs/pull/{number}/head"
            subprocess.run(["git", "-C", self.repository, "update-ref", ref, sha], check=True)
        return json.loads(json.dumps(pull))

    def label(self, name, by=WRITER, number=1):
        label = {"id": next(self._ids), "name": name}
        self.pulls[number]["labels"].append(label)
        event = {"id": label["id"], "event": "labeled", "actor": {"login": by}}
        self.timeline.append(event | {"label": {"name": name}, "number": number})

    def labels(self, number=1):
        return [label["name"] for label in self.pulls[number]["labels"]]

    def say(self, body, by=WRITER, number=1):
        comment = {"id": next(self._ids), "body": body, "user": {"login": by}, "number": number}
        comment |= {"html_url": f"{self.url}/comment/{comment['id']}", "created_at": now()}
        self.comments.append(comment)
        return comment

    def own(self, number=1):
        bots = self.tokens.values()
        mine = (each for each in self.comments if each["user"]["login"] in bots)
        return [each["body"] for each in mine if each["number"] == number]

    def states(self, sha, context="speedstats"):
        return [s["state"] for s in self.statuses if (s["sha"], s["context"]) == (sha, context)]

    def trouble(
        self, request, status, *, times=1, headers=None, message="No", after_effect=False, **more
    ):
        """Fail requests that match, such as `POST .*/comments`. A status of None lets one pass."""
        answer = {"data": {"message": message, **more}, "status": status, "headers": headers}
        self._troubles += [(request, answer, after_effect)] * times

    @contextlib.contextmanager
    def serving(self):
        openapi.faults("GET", "/user", {}, None)
        loop, app = asyncio.new_event_loop(), web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        self.env = {"GITHUB_API_URL": f"{self.url}/api/v3", "GITHUB_TOKEN": TOKEN}
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield self
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
        assert not self.faults

    async def _handle(self, request):
        path, body = request.raw_path.partition("?")[0], await request.read()
        path, body = path.removeprefix("/api/v3"), json.loads(body) if body else None
        asked = f"{request.method} {path}"
        self.requests.append(asked)
        if path != "/api/graphql":
            self.faults += openapi.faults(request.method, path, request.query, body)
        trouble = next((each for each in self._troubles if re.fullmatch(each[0], asked)), None)
        if not trouble:
            return self._answer(request, body)
        self._troubles.remove(trouble)
        if not trouble[1]["status"]:
            return self._answer(request, body)
        if trouble[2]:
            self._answer(request, body)
        return web.json_response(**trouble[1])

    def _answer(self, request, body):
        path = request.path.removeprefix("/api/v3")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if path.startswith("/app") or path.endswith("/installation"):
            claims = jwt.decode(token, self.app_key, algorithms=["RS256"])
            assert scheme.lower() == "bearer" and claims["exp"] - claims["iat"] <= 600
        elif token not in self.tokens:
            return _error(401, "Bad credentials")
        for method, pattern, handler in _ROUTES:
            if method == request.method and (match := pattern.fullmatch(path)):
                call = {"login": self.tokens.get(token), "body": body, "query": request.query}
                answer = handler(self, call, *match.groups())
                if isinstance(answer, list):
                    return _page(request, answer)
                if isinstance(answer, dict):
                    return web.json_response(answer, status=201 if method == "POST" else 200)
                return _error(404, "Not Found") if answer is None else answer
        return _error(404, "Not Found")

    @route("GET", "/user")
    def _user(self, call):
        is_app = call["login"].endswith("[bot]")
        return _error(403, "Resource not accessible") if is_app else {"login": call["login"]}

    @route("POST", "/api/graphql")
    def _viewer(self, call):
        return {"data": {"viewer": {"login": call["login"]}}}

    @route("GET", "/app")
    def _app(self, call):
        return {"slug": "speed-app"}

    @route("GET", "~/installation")
    def _installation(self, call):
        return {"id": 7}

    @route("POST", "/app/installations/7/access_tokens")
    def _mint(self, call):
        self.tokens[token := f"minted-{next(self._ids)}"] = "speed-app[bot]"
        return {"token": token}

    @route("GET", "~/pulls")
    def _pulls(self, call):
        pulls = [pull for pull in self.pulls.values() if pull["state"] == call["query"]["state"]]
        if call["query"].get("sort") == "updated":
            is_newest_first = call["query"].get("direction") == "desc"
            pulls.sort(key=lambda pull: pull["updated_at"], reverse=is_newest_first)
        return pulls

    @route("GET", "/repos/([^/]+/[^/]+)/activity")
    def _activity(self, call, repo):
        pushed = self.pushes.get((repo, call["query"]["ref"]))
        return [pushed] if pushed else []

    @route("GET", r"~/pulls/(\d+)")
    def _pull(self, call, number):
        return self.pulls.get(int(number))

    @route("GET", "~/collaborators/(.+)/permission")
    def _permission(self, call, login):
        return {"permission": "write" if login == WRITER else "read"}

    @route("GET", "~/contents/(.+)")
    def _content(self, call, path):
        assert call["query"]["ref"] == "main"
        if path not in self.files:
            return None
        return {
            "encoding": "base64",
            "content": base64.encodebytes(self.files[path].encode()).decode(),
        }

    @route("GET", r"~/git/commits/(\w+)")
    def _commit(self, call, sha):
        return {"sha": sha} if sha in self.history else None

    @route("GET", r"~/compare/(\w+)\.\.\.(\w+)")
    def _compare(self, call, base, head):
        if not {base, head} <= {*self.history}:
            return None
        return {"total_commits": max(self.history.index(head) - self.history.index(base), 0)}

    @route("GET", "~/issues")
    def _issues(self, call):
        return [each for each in self.issues if each["user"]["login"] == call["query"]["creator"]]

    @route("POST", "~/issues")
    def _open(self, call):
        issue = {"number": next(self._ids), "state": "open", "user": {"login": call["login"]}}
        self.issues.append(issue := issue | call["body"])
        self._too_long(issue["title"], 256)
        return self._too_long(issue["body"], 65_536) or issue

    @route("PATCH", r"~/issues/(\d+)")
    def _change(self, call, number):
        issue = next(each for each in self.issues if each["number"] == int(number))
        return self._too_long(call["body"]["body"], 65_536) or issue.update(call["body"]) or issue

    @route("GET", r"~/issues/(\d+)/(comments|timeline)")
    def _list(self, call, number, kind):
        return [each for each in getattr(self, kind) if each["number"] == int(number)]

    @route("POST", r"~/issues/(\d+)/comments")
    def _add(self, call, number):
        text = call["body"]["body"]
        return self._too_long(text, 65_536) or self.say(text, call["login"], int(number))

    @route("POST", r"~/issues/comments/(\d+)/reactions")
    def _react(self, call, number):
        self.reactions[int(number)] = call["body"]["content"]
        return {}

    @route("PATCH", r"~/issues/comments/(\d+)")
    def _edit(self, call, number):
        comment = self._own_comment(call, number)
        return (
            self._too_long(call["body"]["body"], 65_536) or comment.update(call["body"]) or comment
        )

    @route("DELETE", r"~/issues/comments/(\d+)")
    def _delete(self, call, number):
        self.comments.remove(self._own_comment(call, number))
        return web.Response(status=204)

    @route("DELETE", r"~/issues/(\d+)/labels/(.+)")
    def _unlabel(self, call, number, name):
        pull = self.pulls[int(number)]
        if name not in self.labels(int(number)):
            return None
        pull["labels"] = [label for label in pull["labels"] if label["name"] != name]
        return pull["labels"]

    @route("POST", r"~/statuses/(\w+)")
    def _status(self, call, sha):
        text = call["body"]["description"]
        if len(text) > 140 or max(text) > "\uffff":
            self.faults.append(f"A status cannot say {text!r}")
        self.statuses.append(call["body"] | {"sha": sha})
        return {}

    @route("POST", "~/check-runs")
    def _check_run(self, call):
        if not call["login"].endswith("[bot]"):
            return _error(403, "You must authenticate via a GitHub App.")
        self.check_runs.append(call["body"])
        return self._too_long(call["body"]["output"]["summary"], 65_535) or {}

    def _own_comment(self, call, number):
        comment = next(each for each in self.comments if each["id"] == int(number))
        if comment["user"]["login"] != call["login"]:
            self.faults.append("It touched another's comment")
        return comment

    def _too_long(self, text, most_bytes):
        if len(text.encode()) > most_bytes:
            self.faults.append(f"A text of {len(text.encode())} bytes is too long")


def _error(status, message):
    return web.json_response({"message": message}, status=status)


def _page(request, items):
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    more = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'}
    shown = items[(page - 1) * size : page * size]
    return web.json_response(shown, headers=more if page * size < len(items) else None)

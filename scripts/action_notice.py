"""Saying on a pull request that a result will follow, or that there will be none.

`action_notice.py pending` and `action_notice.py error` set the status, and take the previous result
out of the comment. They must work when speedstats could not be installed, so they use only the
standard library. The comment's format is that of `speedstats/pull_requests/sticky_comment.py`.
"""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import os
import re
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

API = os.environ.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
REPO = f"{API}/repos/{os.environ['GITHUB_REPOSITORY']}"
RUN = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format(**os.environ)
WORDS = {
    "pending": ("⏳ Measuring.", "A result will follow."),
    "error": ("❔ No verdict.", "The job failed or was cancelled. Its log says why."),
}
_HIDDEN_LINE = re.compile(r"<!-- speedstats ([A-Za-z0-9+/=]+) -->\r?\n")
_BEFORE_EARLIER = "<!-- earlier -->"
_TIMEOUT_S = 30


def main(state: str, context: str) -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if group := event.get("merge_group"):
        _set_status(group["head_sha"], context, state)
    elif pull := event.get("pull_request"):
        if (pull["head"]["repo"] or {}).get("id") != pull["base"]["repo"]["id"]:
            return  # A fork's token cannot write.
        commit = pull["head"]["sha"]
        with _warning_on_failure():
            _set_status(commit, context, state)
        if _ask(f"{REPO}/pulls/{pull['number']}")["head"]["sha"] == commit:
            for comment, memo in _own_comments(pull["number"]):
                if memo["name"] == context:
                    _replace_result(comment, memo, commit, state)
    elif run := event.get("workflow_run"):
        _report_missing_results(run, context, state)


def _report_missing_results(run: Any, context: str, state: str) -> None:
    """A fork's failed job leaves no artifact, so only its outdated comment gives its name."""
    commit, fork = run["head_sha"], run["head_repository"]
    head = quote(f"{fork['full_name'].partition('/')[0]}:{run['head_branch']}")
    for pull in _pages(f"{REPO}/pulls?state=open&head={head}&"):
        if (pull["head"]["sha"], (pull["head"]["repo"] or {}).get("id")) != (commit, fork["id"]):
            continue
        prefix = context.removesuffix(" (advisory)")
        pattern = re.compile(rf"{re.escape(prefix)}(/.+)? \(advisory\)")
        own = [each for each in _own_comments(pull["number"]) if pattern.fullmatch(each[1]["name"])]
        for comment, memo in own:
            if memo["commit"] != commit:
                _set_status(commit, memo["name"], state)
                _replace_result(comment, memo, commit, state)
        if not (own or os.environ["OUTCOME"]):
            _set_status(commit, context, state)


def _set_status(commit: str, context: str, state: str) -> None:
    status = {"context": context, "state": state, "description": WORDS[state][1], "target_url": RUN}
    _ask(f"{REPO}/statuses/{commit}", "POST", status)


def _replace_result(comment: Any, memo: Any, commit: str, state: str) -> None:
    """The old result stays in the hidden line as an earlier push, but cannot be accepted."""
    hidden = base64.b64encode(json.dumps({**memo, "acceptable": None}).encode()).decode()
    advice, headline = WORDS[state]
    _, found, earlier = comment["body"].rpartition(_BEFORE_EARLIER)
    body = (
        f"<!-- speedstats {hidden} -->\n**{advice}** {headline}\n\n"
        f"speedstats, for commit {commit} · [the job]({RUN})\n\n"
        f"{_BEFORE_EARLIER}{earlier if found else ''}"
    )
    _ask(f"{REPO}/issues/comments/{comment['id']}", "PATCH", {"body": body})


def _own_comments(number: int) -> Iterator[tuple[Any, Any]]:
    """Anyone can post the hidden line, so the author must match too."""
    login = _own_login().casefold()
    for comment in _pages(f"{REPO}/issues/{number}/comments?"):
        hidden = _HIDDEN_LINE.match(comment["body"] or "")
        if hidden and (comment["user"] or {}).get("login", "").casefold() == login:
            yield comment, json.loads(base64.b64decode(hidden[1]))


def _own_login() -> str:
    with contextlib.suppress(urllib.error.HTTPError):
        return str(_ask(f"{API}/user")["login"])
    # An App's token has no user, but GraphQL names its bot.
    with contextlib.suppress(urllib.error.HTTPError, KeyError, TypeError):
        found = _ask(f"{API.removesuffix('/v3')}/graphql", "POST", {"query": "{viewer{login}}"})
        return str(found["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
    return "github-actions[bot]"


def _pages(url: str) -> Iterator[Any]:
    for page in itertools.count(1):
        items, links = _request(f"{url}per_page=100&page={page}", "GET", None)
        yield from items or ()
        if 'rel="next"' not in links:
            return


def _ask(url: str, method: str = "GET", data: object = None) -> Any:
    return _request(url, method, data)[0]


def _request(url: str, method: str, data: object) -> tuple[Any, str]:
    body = json.dumps(data).encode() if data else None
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"}, method=method)
    request.add_unredirected_header("Authorization", f"token {os.environ['GITHUB_TOKEN'].strip()}")
    with urllib.request.urlopen(request, timeout=_TIMEOUT_S) as answer:
        return json.load(answer), answer.headers.get("Link", "")


@contextlib.contextmanager
def _warning_on_failure() -> Iterator[None]:
    """A notice that cannot be posted must not stop the measurement."""
    try:
        yield
    except (OSError, json.JSONDecodeError) as error:
        print(f"Warning: the pull request could not be updated: {error}.", file=sys.stderr)


if __name__ == "__main__":
    with _warning_on_failure():
        main(sys.argv[1], os.environ["CONTEXT"])

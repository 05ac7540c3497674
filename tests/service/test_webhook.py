"""What the service answers, and what it will not start without."""

import json
import socket
from urllib.parse import urlencode

import pytest

from speedstats.service.events import to_job
from tests.forges.bot import TRUSTING, Bot, signed
from tests.forges.downloads import npm_json
from tests.forges.github import REPO
from tests.repositories import git


def test_githubs_published_examples_are_all_understood():
    kinds = {}
    for event in npm_json("webhooks-examples", "7.6.1", "api.github.com/index.json"):
        for example in event["examples"]:
            if job := to_job(event["name"], "1", json.dumps(example).encode()):
                kinds[example["action"]] = job.kind
                if group := example.get("merge_group"):
                    assert (job.sha, job.number) == (group["head_sha"], 104)
                else:
                    assert job.sha == example["pull_request"]["head"]["sha"]
    assert kinds == {
        "opened": "opened",
        "synchronize": "pushed",
        "ready_for_review": "ready",
        "checks_requested": "enqueued",
        "reopened": "reopened",
        "closed": "closed",
        "labeled": "labelled",
        "unlabeled": "labelled",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/speedstats run", ("run", "", "")),
        (f" /speedstats run quick {'A' * 40}\r\nThanks", ("run", "a" * 40, "quick")),
        ("/speedstats cancel", ("cancel", "", "")),
        ("> /speedstats run", None),
        ("Try:\n/speedstats run", None),
        ("/speedstats running is slow", None),
    ],
)
def test_a_command_opens_its_comment(text, expected):
    events = npm_json("webhooks-examples", "7.6.1", "api.github.com/index.json")
    example = next(each for each in events if each["name"] == "issue_comment")["examples"][0]
    payload = example | {"action": "created", "comment": example["comment"] | {"body": text}}
    on_pull = payload | {"issue": example["issue"] | {"pull_request": {"url": ""}}}
    job = to_job("issue_comment", "1", json.dumps(on_pull).encode())
    assert (job and (job.kind, job.sha, job.suite)) == expected
    on_issue = payload | {"issue": {"number": 1, "pull_request": None}}
    assert to_job("issue_comment", "1", json.dumps(on_issue).encode()) is None


def test_bad_requests_get_4xx_and_store_nothing(bot, github):
    pull = github.push(git("rev-parse", "HEAD"))
    payload = {"action": "closed", "pull_request": pull, "sender": {"login": "x"}}
    good = json.dumps(payload | {"repository": {"full_name": REPO.upper()}}).encode()

    def status(body, **changes):
        headers = signed("pull_request", body) | {
            k.replace("_", "-"): v for k, v in changes.items()
        }
        return bot.ask("/webhook", body, {k: v for k, v in headers.items() if v})[0]

    for signature in (None, "sha256=" + "0" * 64, "sha1=00", "sha256=é"):
        assert status(good, X_Hub_Signature_256=signature) == 401
    odd = [
        good.replace(b'"number": 1', b'"number": 99999999999'),
        good.replace(b'"x"', b'"\\u0000"'),
    ]
    for body in (b"", b"[]", b"{}", b"\xff", good[:-1], b'{"a":' * 100_000, *odd):
        assert status(body) == 400
    assert status(good, X_GitHub_Delivery=None) == 400
    assert status(good, Content_Type="text/plain") == 415
    assert status(good.replace(b"ACME", b"other")) == 403
    with socket.create_connection(("127.0.0.1", bot.port)) as raw:
        raw.sendall(b"POST /webhook HTTP/1.1\r\nHost: x\r\nContent-Length: 30000000\r\n\r\n")
        assert b" 413 " in raw.recv(100)
    for group in (None, {"head_sha": "a" * 40, "head_ref": "refs/heads/main"}):
        assert bot.send("merge_group", {"action": "checks_requested", "merge_group": group}) == 400
    assert bot.send("ping", {}) == 200 and bot.jobs() == []
    assert status(good + b" " * 20_000_000) == 202
    form = urlencode({"payload": good}).encode()
    assert status(form, Content_Type="application/x-www-form-urlencoded") == 202
    assert [status(good, X_GitHub_Delivery="same") for _ in range(2)] == [202, 200]
    assert 'speedstats_webhooks_total{status="401"} 4.0' in bot.private("/metrics")


def test_other_routes_need_the_token(github, tmp_path):
    for token, given in (("right", "Bearer wrong"), ("", "Bearer "), ("", "Bearer None")):
        with Bot(tmp_path, github.env | {"SPEEDSTATS_API_TOKEN": token}, *TRUSTING) as bot:
            paths = ("/metrics", "/jobs", "/other")
            assert {bot.ask(path, headers={"Authorization": given})[0] for path in paths} == {401}
            assert "Listening on 127.0.0.1" in bot.log.read_text()


@pytest.mark.parametrize(
    ("env", "options", "words"),
    [
        ({"SPEEDSTATS_WEBHOOK_SECRET": ""}, TRUSTING, "SPEEDSTATS_WEBHOOK_SECRET is not set"),
        ({"GITHUB_TOKEN": ""}, TRUSTING, "Set either GITHUB_TOKEN"),
        ({}, (), "--run-as USER"),
        ({}, ("--run-as=root",), "other than root"),
        ({}, ("--sandbox=env",), "A pull request's code could read"),
        ({}, ("--sandbox=no-such-program",), "Cannot run no-such-program"),
        ({}, (*TRUSTING, "--pass-env=GITHUB_TOKEN"), "the service's secret"),
        ({}, (*TRUSTING, "--db=postgresql://a:b@127.0.0.1/c"), "Put the URL in SPEEDSTATS_DB"),
        ({}, (*TRUSTING, "--db=bench.py"), "Cannot open the database"),
        ({}, (*TRUSTING, "--name=<a>"), "Use up to 60 letters"),
        ({}, (*TRUSTING, "--repo=../x"), "Write OWNER/NAME"),
    ],
)
def test_it_will_not_start_unsafely(github, tmp_path, env, options, words):
    assert words in Bot(tmp_path, github.env | env, *options).refusal()

"""`speedstats comment`."""

import asyncio
import json
import time
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.pull_requests.from_ci import apply_accepting_label
from speedstats.results import store
from speedstats.results.records import Revision
from tests.forges.github import BOT, REPO, STRANGER, TOKEN, WRITER
from tests.reports.examples import case, crashed, gate, pull_request, result

A, B, C = "a" * 40, "b" * 40, "c" * 40
HERE = (f"--repo={REPO}", "--pr=1")
FASTER = result(case())


def slower(enforced=True):
    gates = (gate("fail", enforced=enforced),)
    slow = case(times_ms=(100, 120), verdict="slower", marker="fail", gates=gates)
    return result(slow, outcome="fail" if enforced else "pass")


def post(*results, options=HERE, status=0):
    files = [Path(f"{name}.json") for name, _ in zip(("main", "torch"), results, strict=False)]
    for each, file in zip(results, files, strict=True):
        store.save(each, file)
    done = CliRunner().invoke(main, ["comment", *map(str, files), *options], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def in_actions(monkeypatch, event):
    Path("event.json").write_text(json.dumps(event))
    names = {"EVENT_PATH": "event.json", "STEP_SUMMARY": "summary", "OUTPUT": "output"}
    for name, value in (names | {"REPOSITORY": REPO, "SHA": "f" * 40}).items():
        monkeypatch.setenv(f"GITHUB_{name}", value)


@pytest.fixture
def waits(monkeypatch):
    asked, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda s: sleep(0, asked.append(s) if s >= 1 else None))
    return asked


def test_one_comment_is_kept_among_many_and_copies_by_others(github):
    github.push(A)
    for _ in range(150):
        github.say("Looks good")
    post(slower())
    forged = github.say(github.own()[0], by=STRANGER)
    github.comments.insert(0, github.comments.pop())
    github.say(github.own()[0], by=BOT)
    github.push(B)
    post(FASTER)
    (body,) = github.own()
    assert body.splitlines()[1].startswith("**✔️ ") and f"- ❌ {A}" in body
    assert "This fails the check." in forged["body"]
    assert (github.states(A), github.states(B)) == (["failure"], ["success"])
    post(slower(), options=[*HERE, "--name=gpu"])
    assert len(github.own()) == 2 and github.states(B, "speedstats/gpu") == ["failure"]


def test_a_lead_over_pytorch_hides_no_slowdown(github):
    github.push(A)
    post(FASTER, slower())
    (body,) = github.own()
    assert body.index("### ❌ torch") < body.index("### ✔️ main") and github.states(A) == ["failure"]


def test_an_older_commit_never_replaces_a_newer_one(github):
    for sha in (A, B, C):
        github.push(sha)
    github.label("automerge")
    for sha, found, shown in ((B, FASTER, B), (A, slower(), B), (C, FASTER, C), (B, slower(), C)):
        built = replace(found.candidate, revision=Revision(commit=sha))
        post(replace(found, candidate=built))
        (body,) = github.own()
        assert f"for commit {shown}" in body and "**✔️" in body
    assert f"- ❌ {A}" in body and github.labels() == ["automerge"]
    assert (github.states(A), github.states(C)) == (["failure"], ["success"])


def test_the_list_of_earlier_pushes_stays_short(github):
    for digit in "12345678":
        github.push(digit * 40)
        post(FASTER)
    lines = github.own()[0].partition("Earlier pushes")[2].split("- ✔️ ")[1:]
    assert [line[0] for line in lines] == list("76543")


def test_only_an_enforced_gate_removes_the_label(github):
    github.files["pyproject.toml"] = "[tool.speedstats.pull_requests]\nremove_label = 'ship it/now'"
    github.push(A)
    github.label("Ship it/now")
    post(slower(enforced=False))
    assert (github.labels(), github.states(A)) == (["Ship it/now"], ["success"])
    github.label("speed-binding")
    post(slower(enforced=False))
    assert (github.labels(), github.states(A)[-1]) == (["speed-binding"], "failure")
    assert "Ship it/now was removed: an enforced gate failed" in github.own()[0]


def test_a_writer_accepts_a_slowdown_until_the_next_push(github):
    github.push(A)
    post(slower())
    github.label("speed-accepted", by=STRANGER)
    post(slower())
    github.label("speed-accepted")
    github.label("automerge")
    post(slower())
    assert github.labels() == ["speed-accepted", "automerge"]
    post(result(crashed(), outcome="error"))
    assert github.states(A) == ["failure", "failure", "success", "error"]
    github.push(B)
    github.trouble("DELETE .*/speed-accepted", 403, times=2)
    for _ in range(2):
        post(slower(), status=2)
    assert github.states(B) == ["failure", "failure"] and github.labels() == ["speed-accepted"]
    assert "not allowed to remove the label speed-accepted" in github.own()[0]


@pytest.mark.parametrize("unread", ["timeline", "contents/speedstats.toml"])
def test_an_earlier_acceptance_stays_stale_after_a_refused_look_up(github, unread):
    github.push(A)
    post(slower())
    github.label("speed-accepted")
    github.push(B)
    github.trouble(f"GET .*/{unread}", 403)
    post(slower(), status=2 if unread == "timeline" else 0)
    post(slower())
    assert "success" not in github.states(B) and not github.labels()


def test_in_actions_it_posts_to_the_head_with_the_jobs_token(github, monkeypatch):
    github.tokens[TOKEN] = "github-actions[bot]"
    in_actions(monkeypatch, {"pull_request": github.push(A, number=4)})
    merged = replace(slower().candidate, revision=Revision(commit="f" * 40))
    for _ in range(2):
        post(replace(slower(), candidate=merged), options=["--check-run", "--classic"])
    (body,) = github.own(4)
    assert "❌ Relative speed: 0.83 (= 100.0ms / 120.0ms)" in body and github.states(A)
    assert (github.check_runs[0]["head_sha"], github.check_runs[0]["conclusion"]) == (A, "failure")
    assert "This fails the check." in Path("summary").read_text()
    assert Path("output").read_text().startswith("outcome=fail\n")


def test_a_forks_file_chooses_neither_its_place_nor_its_gates(github, monkeypatch):
    github.push(A, number=1)
    github.push(A, number=2, author=STRANGER, fork=True)
    for label in ("automerge", "speed-binding"):
        github.label(label, number=2)
    github.files["speedstats.toml"] = (
        "[suites.resnet50]\nmatrix.workload = 'resnet50'\ngates = [{ max_time = '110ms' }]"
    )
    fork = {"id": 2, "full_name": f"{STRANGER}/net"}
    run = {"head_sha": A, "head_branch": "topic", "head_repository": fork, "pull_requests": []}
    in_actions(monkeypatch, {"workflow_run": run})
    claim = result(case(times_ms=(100, 120), verdict="faster", mute="Trust me"))
    post(replace(claim, settings=replace(claim.settings, tolerance=0.9)), options=[])
    (body,) = github.own(2)
    assert "slower, and " in body and "110 ms limit" in body and "Trust me" not in body
    assert "does not block the merge" in body and not github.own(1) and len(github.labels(2)) == 2
    assert (github.states(A), github.states(A, "speedstats (advisory)")) == ([], ["success"])


def test_only_on_a_problem_still_takes_a_problem_back(github):
    github.push(A)
    for found, count in ((FASTER, 0), (slower(), 1), (FASTER, 1)):
        post(found, options=[*HERE, "--only-on-problem"])
        assert len(github.own()) == count
    assert "**✔️" in github.own()[0] and github.states(A) == ["success", "failure", "success"]


def test_failures_are_retried_as_github_asks(github, waits):
    github.push(A)
    reset = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 500)}
    github.trouble("GET .*/pulls/1", 403, message="You have exceeded a secondary rate limit")
    github.trouble("GET .*/pulls/1", 429, headers={"Retry-After": "7"})
    github.trouble("GET .*/pulls/1", 403, headers=reset)
    github.trouble("POST .*/comments", 502, after_effect=True)
    post(FASTER)
    assert waits == [60, 7, pytest.approx(500, abs=30), 8] and len(github.own()) == 1
    github.trouble("POST .*", 520, times=6)
    assert "Run this again later" in post(FASTER, status=3)


def test_a_refused_comment_does_not_stop_the_status_or_the_label(github):
    github.push(A)
    github.label("automerge")
    github.trouble("POST .*/comments", 403, message="issue is locked")
    assert "issue is locked" in post(slower(), status=2)
    assert (github.states(A), github.labels()) == (["failure"], [])


def test_bad_input_and_dry_runs_write_nothing(github, monkeypatch):
    assert "fails the check" in post(slower(), options=["--dry-run"]) and not github.requests
    assert "Give --repo" in post(FASTER, options=[], status=2)
    assert "Name one with --pr" in post(FASTER, options=HERE[:1], status=2)
    assert "Check --repo and --pr" in post(FASTER, status=2)
    assert "does not exist" in post(FASTER, options=[*HERE, "none.json"], status=2)
    for token in ("wrong", "", "a\nb"):
        monkeypatch.setenv("GITHUB_TOKEN", token)
        assert "GITHUB_TOKEN" in post(FASTER, status=2)
    assert all(request.startswith("GET") for request in github.requests)


def test_a_result_stays_with_the_commit_that_was_measured(github, monkeypatch):
    def of(**revision):
        return replace(FASTER, candidate=replace(FASTER.candidate, revision=Revision(**revision)))

    github.push(A)
    assert "uncommitted changes" in post(of(commit=A, changes="1f"), status=2)
    in_actions(monkeypatch, {"pull_request": github.push(B)})
    post(of(commit=A), options=[])
    assert (github.states(A), github.states(B)) == (["success"], [])


def test_unread_settings_pass_no_failed_gate_and_a_crash_removes_the_label(github):
    github.push(A)
    github.label("automerge")
    post(result(outcome="error", complete=False))
    assert github.labels() == ["automerge"]
    post(result(crashed(), outcome="error"))
    assert github.labels() == []
    github.files["speedstats.toml"] = "pull_requests.binding_lable = 'strict'"
    post(slower(enforced=False))
    assert github.states(A)[-1] == "error" and "Did you mean binding_label" in github.own()[0]


def test_a_refusal_gives_the_forges_reasons(github):
    github.push(A)
    errors = [{"message": "Body is too long"}, {"field": "title", "code": "invalid"}]
    github.trouble("POST .*/comments", 422, message="Validation Failed", errors=errors)
    assert "Validation Failed: Body is too long: title is invalid" in post(FASTER, status=2)


def test_a_slow_line_links_to_the_repositorys_own_page(github):
    commit = (found := pull_request()).candidate.revision.commit
    github.push(commit)
    post(found)
    assert f"({github.url}/{REPO}/blob/{commit}/" in github.own()[0]


def relabel(github, monkeypatch):
    in_actions(monkeypatch, {"pull_request": github.pulls[1]})
    asyncio.run(apply_accepting_label(print))


def test_a_comment_that_turns_to_a_failure_is_posted_anew_so_that_it_notifies(github, waits):
    ids = []
    for digit, found in enumerate((FASTER, FASTER, slower(), slower(), FASTER, slower())):
        github.push(str(digit) * 40)
        if digit == 5:
            github.trouble("POST .*/comments", 502, after_effect=True)
        post(found)
        (comment,) = github.comments
        ids.append(comment["id"])
    assert ids == [1, 1, 2, 2, 2, 3] and "4" * 40 in comment["body"].partition("Earlier")[2]
    assert github.statuses[-1]["target_url"] == comment["html_url"]


def test_where_no_comment_may_be_added_the_old_one_still_shows_the_failure(github):
    github.push(A)
    post(FASTER)
    github.trouble("POST .*/comments", 403, message="issue is locked")
    post(slower())
    (body,) = github.own()
    assert "❌" in body and "✔️" not in body


def test_the_accepting_label_is_applied_and_withdrawn_without_the_results(github, monkeypatch):
    github.tokens[TOKEN] = "github-actions[bot]"
    github.push(A)
    post(slower(), options=[*HERE, "--name=gpu/1", "--check-run"])
    post(result(crashed(), outcome="error"), options=[*HERE, "--name=crash"])
    post(FASTER)
    first, *others = github.own()
    relabel(github, monkeypatch)
    assert github.own() == [first, *others]
    github.label("speed-accepted", by=STRANGER)
    relabel(github, monkeypatch)
    assert github.labels() == [] and "success" not in github.states(A, "speedstats/gpu/1")
    github.label("speed-accepted")
    relabel(github, monkeypatch)
    opening, shown = github.own()[0].split("<details><summary>The result, as it was first posted")
    assert f"{WRITER} has accepted" in opening and "❌" not in opening
    assert first.partition("\n")[2].partition("<!-- earlier")[0].strip() in shown
    assert github.states(A, "speedstats/gpu/1")[-1] == "success"
    assert github.check_runs[-1]["conclusion"] == "success" and github.own()[1:] == others
    assert (github.states(A), github.states(A, "speedstats/crash")) == (["success"], ["error"])
    github.pulls[1]["labels"].clear()
    github.label("automerge")
    relabel(github, monkeypatch)
    assert github.states(A, "speedstats/gpu/1")[-1] == "failure" and github.labels() == []


def test_the_accepting_label_passes_no_commit_that_has_no_result(github, monkeypatch):
    github.push(A)
    post(slower())
    github.push(B)
    github.label("speed-accepted")
    relabel(github, monkeypatch)
    assert (github.states(A), github.states(B)) == (["failure"], [])


def test_only_a_writers_label_passes_a_forks_numbers_and_only_for_that_commit(github, monkeypatch):
    untrusted = [*HERE, "--untrusted", "--only-on-problem"]
    github.push(A, author=STRANGER, fork=True)
    github.label("speed-accepted")
    post(FASTER, options=untrusted)
    assert github.states(A) == [] and "by adding the label speed-accepted" in github.own()[0]
    for by, state in ((STRANGER, "pending"), (WRITER, "success")):
        github.label("speed-accepted", by=by)
        relabel(github, monkeypatch)
        assert github.states(A)[-1] == state
    assert f"{WRITER} has accepted the numbers that the fork" in github.statuses[-1]["description"]
    github.pulls[1]["labels"].clear()
    relabel(github, monkeypatch)
    assert github.states(A) == ["pending", "success", "pending"]
    github.label("speed-accepted")
    in_actions(monkeypatch, {"pull_request": github.push(B)})
    post(FASTER, options=untrusted)
    assert github.states(B) == [] and github.labels() == []
    post(result(crashed(), outcome="error"), options=untrusted)
    github.label("speed-accepted")
    relabel(github, monkeypatch)
    assert github.states(B) == []


def test_a_merge_queues_commit_gets_a_status_that_honours_an_acceptance(github, monkeypatch):
    github.push(A)
    post(slower())
    before = github.own()
    group = {
        "head_sha": C,
        "base_sha": B,
        "head_ref": f"refs/heads/gh-readonly-queue/main/pr-1-{B}",
    }
    in_actions(monkeypatch, {"merge_group": group})
    post(FASTER, options=[])
    post(slower(), options=[])
    github.label("speed-accepted")
    post(slower(), options=[])
    assert github.states(C) == ["success", "failure", "success"]
    assert github.own() == before and github.states(A) == ["failure"]

"""Drafts, bots, merge queues, and pushes that the service missed."""

import pytest

from tests.forges import project
from tests.forges.bot import TRUSTING, Bot
from tests.forges.github import REPO, STRANGER, WRITER, now
from tests.running import wait_for

DEPENDABOT, LONG_AGO = "dependabot[bot]", "2020-01-01T00:00:00+00:00"


@pytest.fixture
def unconfigured(github):
    """Without a configuration a job ends at once. That is enough to see whether it may run."""
    github.files.clear()


def draft(github, sha, number=1, **how):
    github.push(sha, number, **how)
    github.pulls[number]["draft"] = True
    return github.pulls[number]


def mark_ready(bot, github, number=1):
    github.pulls[number]["draft"] = False
    bot.send_pull_event("ready_for_review", github.pulls[number])
    return bot.settle()


def enqueue(bot, sha, number=1):
    group = {"head_sha": sha, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-{number}-{sha}"}
    assert bot.send("merge_group", {"action": "checks_requested", "merge_group": group}) == 202


def states_by_pull(bot):
    bot.settle()
    return {job["number"]: job["state"] for job in bot.jobs()}


def test_a_draft_waits_without_a_comment_until_it_is_ready(unconfigured, bot, github):
    bot.send_pull_event("opened", draft(github, old := project.taking(0.3)))
    assert bot.settle() == ["draft"]
    pushed = github.push(new := project.taking(0.4))
    for _ in range(2):
        bot.send_pull_event("synchronize", pushed)
    assert bot.settle() == ["superseded", "draft", "obeyed"] and github.own() == []
    assert {*github.states(old), *github.states(new)} == {"pending"}
    assert "marked ready" in github.statuses[-1]["description"]
    assert mark_ready(bot, github) == ["superseded", "superseded", "obeyed", "done"]


def test_a_command_measures_a_draft_and_its_next_push_is_skipped(unconfigured, bot, github):
    bot.send_pull_event("opened", draft(github, project.taking(0.3)))
    bot.send_comment_event(github.say("/speedstats run"))
    assert bot.settle() == ["draft", "done"]
    assert mark_ready(bot, github)[1:] == ["done", "obeyed"]
    bot.send_pull_event("synchronize", draft(github, sha := project.taking(0.4)))
    assert bot.settle()[-1] == "draft"
    (body,) = github.own()
    assert "marked ready" in body and f"/speedstats run {sha}" in body


def test_marking_a_draft_ready_approves_nothing(unconfigured, bot, github):
    sha = project.taking(0.3)
    bot.send_pull_event("opened", draft(github, sha, author=STRANGER, fork=True), by=STRANGER)
    bot.send_pull_event("synchronize", draft(github, sha, 2, by=STRANGER), by=STRANGER)
    bot.send_comment_event(github.say("/speedstats run", number=2))
    draft(github, sha, 3, by=STRANGER)
    assert bot.settle() == ["draft", "draft", "obeyed"] and "full hash" in github.own(2)[0]
    for number in (1, 2, 3):
        assert mark_ready(bot, github, number)[-1] == "held"


def test_a_trusted_bot_runs_only_its_own_pushes_and_no_command(unconfigured, github, tmp_path):
    sha = project.taking(0.3)
    cases = [
        (DEPENDABOT, DEPENDABOT, False, "done"),
        (DEPENDABOT, WRITER, False, "done"),
        (DEPENDABOT, STRANGER, False, "held"),
        (STRANGER, DEPENDABOT, False, "held"),
        (DEPENDABOT, DEPENDABOT, True, "held"),
        ("other[bot]", "other[bot]", False, "held"),
    ]
    env = github.env | {"SPEEDSTATS_TRUSTED_BOTS": "renovate[bot] Dependabot[bot]"}
    with Bot(tmp_path, env, *TRUSTING) as bot:
        for number, (author, pusher, fork, _) in enumerate(cases, 1):
            bot.send_pull_event("synchronize", github.push(sha, number, author, fork), by=pusher)
        bot.send_comment_event(github.say(f"/speedstats run {sha}", DEPENDABOT, 4))
        assert bot.settle() == [*(case[-1] for case in cases), "ignored"]


def test_a_merge_queues_commit_follows_the_pull_requests_verdict(github, tmp_path):
    first, second, context = "1" * 40, "2" * 40, "speedstats/a100"
    with Bot(tmp_path, github.env, *TRUSTING, "--name=a100") as bot:
        github.push(sha := project.taking(0.8))
        enqueue(bot, first)
        assert bot.settle() == ["obeyed"] and github.states(first, context) == ["pending"]
        bot.send_comment_event(github.say("/speedstats run"))
        bot.settle()
        assert github.states(first, context)[-1] == github.states(sha, context)[-1] == "failure"
        github.label("speed-accepted")
        enqueue(bot, second)
        assert bot.settle() == ["obeyed", "done", "obeyed"]
    assert github.states(second, context) == ["success"] and len(github.own()) == 1
    assert {status["context"] for status in github.statuses} == {context}


def test_missed_pushes_are_caught_up_under_the_same_rule(unconfigured, github, tmp_path):
    def push(sha, number, *author, **how):
        return github.push(sha, number, *author, branch=f"topic-{number}", **how)

    old, new = project.taking(0.3), project.taking(0.4)
    for number in (1, 2, 3):
        push(old, number, at=LONG_AGO)
    with Bot(tmp_path, github.env, *TRUSTING) as bot:
        bot.send_pull_event("opened", push(old, 4))
        bot.send_pull_event("opened", draft(github, old, 5, branch="topic-5"))
        bot.send_pull_event("opened", push(old, 6))
        assert states_by_pull(bot) == {4: "done", 5: "draft", 6: "done"}
        wait_for((bot.data / "caught-up" / REPO).exists)
        bot.kill()
        github.pulls[2]["updated_at"] = now()  # Someone has commented.
        push(new, 3)
        push(new, 4, by=STRANGER)
        github.pulls[5] |= {"draft": False, "updated_at": now()}
        push(new, 7, STRANGER, fork=True)
        push(new, 8, fork=True)
        unknown = push(new, 9)
        github.pushes[REPO, "topic-9"]["after"] = old
        github.trouble("GET .*/pulls", 502)
        bot.start()
        wait_for(lambda: len(bot.jobs()) >= 9)
        missed = {3: "done", 4: "held", 5: "done", 7: "held", 8: "done", 9: "held"}
        assert states_by_pull(bot) == missed | {6: "done"} and len(bot.jobs()) == 9
        assert bot.send_pull_event("opened", unknown) == 202
        assert states_by_pull(bot)[9] == "done"

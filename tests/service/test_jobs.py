"""Which commits the service runs, and what it then says."""

import contextlib
import re
import subprocess

import psutil
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.forges import project
from tests.forges.bot import TRUSTING, Bot
from tests.forges.github import STRANGER, TOKEN
from tests.repositories import BENCH, commit, git
from tests.running import wait_for


def hanging(tmp_path):
    """Return a commit that hangs, and a function that waits for its process id."""
    file = tmp_path / "pid"
    sha = commit({"model.py": project.HANG.format(str(file))})
    return sha, lambda: int(wait_for(lambda: file.exists() and file.read_text()))


def test_the_gates_are_the_base_branchs_and_labels_count_at_once(bot, github):
    lenient = project.CONFIG.replace('suite = "main"', 'suite = "mild"')
    sha = project.taking(0.8, **{"speedstats.toml": lenient, "speedstats/__main__.py": "exit(9)"})
    pull = github.push(sha)
    github.label("automerge")
    bot.send_pull_event("opened", pull)
    bot.settle()
    assert (github.states(sha), github.labels()) == (["pending", "failure"], [])
    bot.send_comment_event(github.say("/speedstats run mild"))
    bot.settle()
    (body,) = github.own()
    assert github.states(sha)[-1] == "failure" and "✔️ Against the merge base, suite mild" in body
    bot.send_comment_event(github.say("/speedstats run mlid"))
    bot.settle()
    assert "Did you mean mild?" in github.own()[0] and github.states(sha)[-1] == "failure"
    assert [*github.reactions.values()] == ["+1", "confused"]
    github.label("speed-accepted")
    bot.send_pull_event("labeled", pull)
    assert bot.settle() == ["done", "done", "obeyed", "obeyed"]
    assert github.states(sha)[-1] == "success" and "writer has accepted" in github.own()[0]


def test_a_job_has_the_repositorys_tags(bot, github):
    git("tag", "-am", "A release", "v7.1")
    describe = "subprocess.getoutput(f'git -C {os.path.dirname(__file__)} describe --abbrev=0')"
    sha = commit({"model.py": f"import os, subprocess\nraise RuntimeError('At ' + {describe})"})
    bot.send_pull_event("opened", github.push(sha))
    bot.settle()
    assert "At v7.1" in github.own()[0]


def test_a_branch_from_before_the_workload_is_measured(bot, github):
    sha = project.taking(0.8)
    git("checkout", "-q", "main")
    commit({"speed/new.py": BENCH})
    github.files["speedstats.toml"] = project.CONFIG.replace("bench.py", "./speed/new.py")
    bot.send_pull_event("opened", github.push(sha))
    bot.settle()
    assert github.states(sha)[-1] == "failure" and "4.0× slower" in github.own()[0]


def test_the_comment_links_to_the_run_on_the_dashboard(github, tmp_path):
    with Bot(tmp_path, github.env, *TRUSTING, "--url=https://speed.test/") as bot:
        bot.send_pull_event("opened", github.push(project.taking(0.8)))
        bot.settle()
        path = re.search(r"\(https://speed.test(/runs/\w+.html)\)", github.own()[0])[1]
        assert "pull request 1" in bot.private(path) and "done" in bot.private("/jobs.html")
        assert "no history yet" in bot.private("/trends.html")


def test_a_strangers_code_runs_only_by_its_whole_hash(bot, github, tmp_path):
    reviewed = project.taking(0.8)
    bot.send_pull_event("opened", github.push(reviewed, author=STRANGER, fork=True), by=STRANGER)
    assert bot.settle() == ["held"] and f"/speedstats run {reviewed}" in github.own()[0]
    later, _ = hanging(tmp_path)
    bot.send_pull_event("synchronize", github.push(later), by=STRANGER)
    bot.send_comment_event(github.say(f"/speedstats run {later}", by=STRANGER))
    for vague in ("", later[:12]):
        bot.send_comment_event(github.say(f"/speedstats run {vague}"))
    bot.send_pull_event("reopened", github.pulls[1])
    assert "queued" not in bot.settle(busy=["new"])
    bot.send_comment_event(github.say(f"/speedstats run {reviewed}"))
    bot.settle()
    (body,) = github.own()
    assert github.states(reviewed)[-1] == "failure" and set(github.states(later)) == {"pending"}
    assert f"moved on to {later}" in body and not (tmp_path / "pid").exists()


def test_a_strangers_push_to_a_writers_pull_request_is_held(bot, github):
    bot.send_pull_event("synchronize", github.push(project.taking(0.3), fork=True), by=STRANGER)
    assert bot.settle() == ["held"]
    bot.send_pull_event("synchronize", github.push(project.taking(0.4), 2), by=STRANGER)
    for action, state in (("closed", "closed"), ("reopened", "open")):
        bot.settle()
        github.pulls[2]["state"] = state
        bot.send_pull_event(action, github.pulls[2])
    assert bot.settle() == ["held", "cancelled", "obeyed", "held"]


def test_a_push_supersedes_and_late_or_repeated_events_change_nothing(bot, github, tmp_path):
    old, its_process = hanging(tmp_path)
    opened = github.push(old)
    bot.send_pull_event("opened", opened)
    pid = its_process()
    pushed = github.push(new := project.taking(0.05))
    bot.send_pull_event("synchronize", pushed)
    assert bot.settle() == ["superseded", "done"] and not psutil.pid_exists(pid)
    (body,) = github.own()
    for action, pull in (("opened", opened), ("closed", opened), ("synchronize", pushed)):
        bot.send_pull_event(action, pull)
    assert bot.settle()[2:] == ["ignored", "ignored", "obeyed"] and github.own() == [body]
    assert github.states(old) == ["pending", "error"] and github.states(new)[-1] == "success"


def test_a_command_or_closing_cancels(bot, github, tmp_path):
    sha, its_process = hanging(tmp_path)
    bot.send_pull_event("opened", github.push(sha))
    pid, late = its_process(), github.say("/speedstats run")
    bot.send_comment_event(github.say("/speedstats cancel", by=STRANGER))
    assert bot.settle(busy=["new"]) == ["queued", "ignored"]
    bot.send_comment_event(github.say("/speedstats cancel"))
    bot.send_comment_event(late)
    assert bot.settle() == ["cancelled", "ignored", "obeyed", "ignored"]
    assert [*github.reactions.values()] == ["confused", "+1", "confused"]
    assert "cancelled" in github.own()[0] and wait_for(lambda: not psutil.pid_exists(pid))
    github.trouble("POST .*/reactions", 502)
    bot.send_comment_event(github.say("/speedstats run"))
    assert bot.settle(busy=["new"])[-1] == "queued"
    github.pulls[1]["state"] = "closed"
    bot.send_pull_event("closed", github.pulls[1])
    assert bot.settle()[-2:] == ["cancelled", "obeyed"] and len(github.own()) == 1


def test_a_stop_waits_for_a_cancelled_job_that_is_still_being_killed(bot, github, tmp_path):
    sha, its_process = hanging(tmp_path)
    bot.send_pull_event("opened", github.push(sha))
    pid = its_process()
    (supervisor,) = psutil.Process(bot.process.pid).children()
    supervisor.suspend()
    try:
        bot.send_comment_event(github.say("/speedstats cancel"))
        assert bot.settle() == ["cancelled", "obeyed"]
        bot.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            bot.process.wait(1)
    finally:
        supervisor.resume()
    assert bot.process.wait() == 0 and not psutil.pid_exists(pid)
    assert not any((tmp_path / "work").iterdir())


def test_what_broke_is_posted(github, tmp_path):
    with Bot(tmp_path, github.env, *TRUSTING, "--timeout=8s") as bot:
        sha, _ = hanging(tmp_path)
        for number, (config, words) in enumerate(
            [
                (None, "has no speedstats.toml"),
                ("sute = 1", "Did you mean suite?"),
                ("suite = 'none'", "There is no suite"),
                (project.CONFIG, "took longer than 8s"),
            ],
            1,
        ):
            github.files = {"speedstats.toml": config} if config else {}
            bot.send_pull_event("opened", github.push(sha, number))
            bot.settle()
            (body,) = github.own(number)
            assert "**❔" in body and words in body
            assert github.states(sha)[-1] == "error"


def test_an_app_runs_several_comparisons_and_renews_its_token(github, tmp_path):
    key = rsa.generate_private_key(65537, 2048)
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (tmp_path / "key.pem").write_bytes(key.private_bytes(*pem, serialization.NoEncryption()))
    github.app_key = key.public_key()
    del github.tokens[TOKEN]
    github.files["speedstats.toml"] += """
        [pull_requests]
        check = false
        comparisons = [{ name = "Base" }, { name = "Itself", baseline = "." }]
    """
    github.trouble("POST .*/comments", 401)
    app = {
        "GITHUB_TOKEN": "",
        "GITHUB_APP_ID": "5",
        "GITHUB_APP_KEY_FILE": str(tmp_path / "key.pem"),
    }
    with Bot(tmp_path, github.env | app, *TRUSTING) as bot:
        bot.send_pull_event("opened", github.push(sha := project.taking(0.8)))
        bot.settle()
    (body,) = github.own()
    assert "### ❌ Base" in body and "### ✔️ Itself" in body and "does not block" in body
    assert github.states(sha) == ["pending", "success"] and len(github.tokens) == 2


def test_no_typo_milder_suite_or_second_pull_request_changes_the_verdict(bot, github):
    bot.send_pull_event(
        "opened", github.push(sha := project.taking(0.8), author=STRANGER), by=STRANGER
    )
    bot.send_comment_event(github.say(f"/speedstats run {'f' * 40}"))
    assert bot.settle() == ["held", "obeyed"] and "there is no commit" in github.own()[0]
    bot.send_comment_event(github.say(f"/speedstats run {sha} mild"))
    assert bot.settle()[2:] == ["done", "done"] and "success" not in github.states(sha)
    states = github.states(sha)
    bot.send_pull_event("opened", github.push(sha, 2, STRANGER, fork=True), by=STRANGER)
    bot.settle()
    github.pulls[2]["state"] = "closed"
    bot.send_pull_event("closed", github.pulls[2], by=STRANGER)
    assert bot.settle()[4] == "cancelled" and github.states(sha) == states

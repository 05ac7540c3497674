"""Regression issues, on the stand-in for GitHub and on a real Gitea."""

import random
import shlex
import sys
from pathlib import Path

import pytest

from speedstats.results import store
from tests.forges import servers
from tests.forges.github import REPO
from tests.reports import examples
from tests.running import write_on_fake_clock
from tests.stored import command, diff, jitter, optim, save, torchbench

GOOD = optim()


def slow(*parts, factor=1.5):
    return optim(times=lambda name: factor if all(part in name for part in parts) else 1)


def signal(before=None, after=None, status=0, options=()):
    if before:
        diff(torchbench(before), torchbench(after, "b" * 40))
    run = command("signal", "diff.json", "--repo", REPO, *options)
    assert run.status == status, run.err
    return run


def states(github):
    return [issue["state"] for issue in github.issues]


def test_a_causes_life_on_gitea(in_tmp, monkeypatch):
    save('[[signal.owners]]\nwhere.optimizer = "Adadelta"\nnotify = ["@acme"]', "speedstats.toml")
    with servers.gitea("acme", "bot") as gitea:
        gitea.ask("acme", "POST", "/user/repos", name="net")
        monkeypatch.setenv("GITHUB_API_URL", f"{gitea.url}/api/v1")
        monkeypatch.setenv("GITHUB_TOKEN", gitea.tokens["bot"])

        def night(before, after):
            signal(before, after)
            first = gitea.ask("acme", "GET", f"/repos/{REPO}/issues?state=all")
            signal()
            assert gitea.ask("acme", "GET", f"/repos/{REPO}/issues?state=all") == first
            return sorted(first, key=lambda issue: issue["number"])

        bad = slow("Adadelta", "pt2")
        (issue,) = night(GOOD, bad)
        assert (
            issue["title"] == "Slower: 16 cases, Adadelta with pt2" and "cc @acme" in issue["body"]
        )
        gitea.ask("acme", "POST", f"/repos/{REPO}/issues", title="A copy", body=issue["body"])
        assert [each["state"] for each in night(bad, bad)] == ["open", "open"]
        better = bad | {name: 1 for name in bad if name.startswith("net3")}
        issue, copy = night(bad, better)
        assert issue["state"] == "open" and issue["body"].count("- [x] net3") == 1
        assert issue["body"].count("- [ ]") == 7 and "[x]" not in copy["body"]
        assert night(better, GOOD)[0]["state"] == "closed"
        *_, again = night(GOOD, slow("Adadelta", "pt2", factor=1.4))
        assert again["number"] == 3 and "was #1 before" in again["body"]


def test_noise_a_lone_number_and_another_machine_open_nothing(github):
    rng = random.Random(0)
    assert "No issue for" in signal(GOOD, optim(times=lambda _: jitter(rng, 0.1))).out
    signal({"a": 1}, {"a": 1.2})
    diff(torchbench(GOOD, device="A100"), torchbench(slow("SGD"), device="T4"))
    assert "the machines differ" in signal().out and not github.issues


def test_vanishing_is_a_signal_and_never_a_recovery(github):
    signal(GOOD, slow("net1"))
    gone = optim(times=lambda name: None if "net1" in name else 1)
    signal(slow("net1"), gone)
    signal(gone, gone)
    assert [each["title"] for each in github.issues] == [
        "Slower: 20 cases, net1",
        "No longer run: 20 cases, net1",
    ]
    assert states(github) == ["open", "open"]
    signal(gone, slow("net1"))
    assert states(github) == ["open", "closed"]


def test_failures_go_by_signature_and_honour_the_configuration(github):
    save(
        '[[known_failures]]\nwhere.workload = "net0"\nreason = "r"\n'
        '[[mutes]]\nwhere.optimizer = "SGD"\nreason = "r"\nuntil = 2999-01-01',
        "speedstats.toml",
    )
    errors = {
        "net0": "KeyError",
        "net1": "@all: out of memory at 0x1f",
        "net2": "@all: out of memory at 0x2e",
    }
    signal(GOOD, optim(times=lambda name: errors.get(name[:4], 2 if "SGD" in name else 1)))
    (issue,) = github.issues
    assert issue["title"].startswith("New failure in 2 models") and "@all" not in str(issue)
    signal(GOOD, optim(times=lambda name: errors["net1"] if name[:4] in ("net2", "net5") else 1))
    assert all(box in issue["body"] for box in ("[x] net1", "[ ] net2", "[ ] net5"))
    assert states(github) == ["open"]


def test_the_cap_holds_over_a_repeat_and_a_lost_answer(github):
    github.trouble("POST .*/issues", 502, after_effect=True, headers={"retry-after": "1"})
    after = optim(times=lambda name: "ABCDEFGH"[int(name[3])] + "Error")
    assert signal(GOOD, after).out.count("Held back") == 5
    asked = len(github.requests)
    signal(GOOD, after)
    assert len(github.issues) == 3 and all(r.startswith("GET") for r in github.requests[asked:])


def test_an_issue_that_a_person_closed_stays_quiet_until_it_gets_worse(github):
    signal(GOOD, slow("SGD"))
    github.issues[0]["state"] = "closed"
    signal(GOOD, slow("SGD", factor=1.51))
    assert states(github) == ["closed"]
    signal(slow("SGD"), slow("SGD", factor=2.25))
    assert states(github) == ["closed", "open"]


def test_an_older_result_changes_nothing(github):
    signal(GOOD, slow("SGD"))
    older = save(torchbench(GOOD), "metrics-20200101000000.json")
    diff(torchbench(GOOD), older)
    assert "saw a later result" in signal().out and states(github) == ["open"]


def test_a_moving_baseline_closes_only_on_a_matching_speed_up(github):
    def push(version, times_ms, verdict):
        baseline = examples.Side(target="t", version=version)
        case = examples.case(times_ms=times_ms, verdict=verdict)
        store.save(examples.result(case, baseline=baseline), Path("diff.json"))
        signal()
        return states(github)

    assert push("1", (100, 150), "slower") == push("2", (150, 150), "same") == ["open"]
    assert push("3", (150, 140), "faster") == ["open"]
    assert push("4", (150, 100), "faster") == ["closed"]


def test_thousands_of_cases_fit_one_issue(github):
    before = optim(500)
    for factor in (2, 2.1):
        signal(before, optim(500, lambda name, factor=factor: factor if "Adam" in name else 1))
    assert len(github.issues) == 2 and "no room for" in github.issues[0]["body"]


def test_a_dry_run_needs_no_token_and_writes_nothing(github, monkeypatch):
    assert "Would open: Slower" in signal(GOOD, slow("SGD"), options=["--dry-run"]).out
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "Would open: Slower" in signal(options=["--dry-run"]).out and not github.issues
    assert "GITHUB_TOKEN is not set" in signal(status=2).err


def test_a_repository_without_issues_is_told(github):
    github.trouble("POST .*/issues", 410, message="Issues are disabled for this repo")
    assert "issues switched on" in signal(GOOD, slow("SGD"), status=2).err


@pytest.mark.parametrize(("step_s", "issues"), [("0.02", 0), ("0.2", 1)])
def test_suspects_are_measured_again_as_the_configuration_says(github, step_s, issues):
    write_on_fake_clock(
        "import os\ndef f(): return lambda: time.sleep(float(os.getenv('S', 0.02)))"
    )
    python = shlex.quote(sys.executable)
    again = (
        f'test -z "$GITHUB_TOKEN" && {python} -m speedstats compare w.py:f --baseline {python} '
        f"--candidate-env S={step_s} --trials 1 --steps 2 "
        '--cases "$SPEEDSTATS_SUSPECTS" --out "$SPEEDSTATS_OUT"'
    )
    save(f"signal.remeasure = '''{again} '''", "speedstats.toml")
    signal({"w.py:f device=cpu": 1}, {"w.py:f device=cpu": 1.2})
    assert len(github.issues) == issues


def test_the_file_has_no_say_in_what_is_run(github):
    save("""signal.remeasure = 'echo "<$SPEEDSTATS_CANDIDATE>"'""", "speedstats.toml")
    diff(torchbench(GOOD), torchbench(slow("SGD"), "$(touch ran)"))
    assert "| <>" in signal(status=2).err and not (github.issues or Path("ran").exists())


def test_a_ticked_model_that_is_slow_again_keeps_the_issue_open(github):
    bad = slow("SGD")
    only_net0 = slow("SGD", "net0")
    signal(GOOD, bad)
    signal(bad, bad | {name: 1 for name in bad if "net0" in name})
    signal(only_net0, only_net0)
    assert states(github) == ["open"] and github.issues[0]["body"].count("- [ ]") == 1


def test_another_metric_machine_or_list_shows_no_recovery(github):
    def table(title, value):
        return f"name,{title}\nnet,{value}\nother,{'err' if value == 9 else 1}\n"

    for files in (
        [table("time_ms", 1), table("time_ms", 9)],
        [table("memory_MB", 1).replace("other,1\n", "")] * 2,
        [torchbench({"net": 2}, device="A100"), torchbench({"net": 0.1}, device="H100")],
        ["model,error\n"],
    ):
        diff(*files)
        signal()
        assert states(github) == ["open", "open"]


@pytest.mark.parametrize(
    ("login", "owner", "is_warned"),
    [
        ("github-actions[bot]", "@acme/vision", True),
        ("github-actions[bot]", "@ada", False),
        ("speed-app[bot]", "@acme/vision", False),
    ],
)
def test_a_team_that_the_token_cannot_notify_is_named(github, monkeypatch, login, owner, is_warned):
    github.tokens = dict.fromkeys(github.tokens, login)
    save(f'[[signal.owners]]\nwhere.optimizer = "SGD"\nnotify = ["{owner}"]', "speedstats.toml")
    monkeypatch.setenv("SPEEDSTATS_DB", "db")
    runs = [signal(GOOD, GOOD), signal(GOOD, slow("SGD"))]
    assert f"cc {owner}" in github.issues[0]["body"]
    command("history", "add", "diff.json")
    for run in (*runs, command("history", "check", "--repo", REPO)):
        assert run.out.count(f"::warning::GitHub will not notify {owner},") == is_warned

import contextlib
import http.server
import json
import threading
import time
from dataclasses import replace

import pytest

from speedstats.history import grouped_changes
from speedstats.results.records import Machine, Settings, Side
from tests.forges.github import REPO
from tests.history.nights import add, add_nights, add_table, eventful, failure_table, night, sha
from tests.stored import command, save


def check(*options):
    return command("history", "check", *options)


def slower_from_ten(model, night):
    return 0.9 if night >= 10 else 1


@contextlib.contextmanager
def chat(monkeypatch, statuses=()):
    texts, answers = [], list(statuses)

    class Webhook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = answers.pop() if answers else texts.append(body["text"]) or 200
            self.send_response_only(status)
            if status == 429:
                self.send_header("Retry-After", "2")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("SPEEDSTATS_SLACK_URL", f"http://127.0.0.1:{server.server_port}/secret")
        try:
            yield texts
        finally:
            server.shutdown()


def test_it_names_the_commits_of_a_step_and_a_failure_and_ignores_a_spike(either_db):
    add_nights(either_db, range(40), eventful)
    run = check()
    assert run.status == 1 and "2 alerts" in run.out
    assert "slower: all resnet50" in run.out and f"compare/{sha(19)}...{sha(20)}" in run.out
    assert "2 cases began to fail: CUDA out of memory" in run.out
    assert f"Last good {sha(37)[:9]}" in run.out and f"first bad {sha(38)[:9]}" in run.out
    assert command("history", "accept", 1, 2).status == 0 and check().status == 0


def test_it_finds_drift(db):
    add_nights(db, range(90), lambda model, night: 1 - night / 900 if model == "gpt_mini" else 1)
    assert "drifted" in check().out and "1 alert" in check().out


def two_drifts(model, night):
    first, last = {"resnet18": (10, 30), "gpt_mini": (60, 85)}.get(model, (0, 0))
    return 1 - 0.005 * min(max(night - first, 0), last - first)


def test_a_drift_that_begins_after_another_has_ended_gets_its_own_alert(db):
    add_nights(db, range(90), two_drifts)
    shown = check().out
    assert "2 alerts" in shown and shown.count("2 cases drifted") == 2


def test_drifts_that_were_accepted_as_one_alert_stay_accepted(db, monkeypatch):
    add_nights(db, range(90), two_drifts)
    with monkeypatch.context() as first_release:
        first_release.setattr(grouped_changes, "_has_same_cause", lambda first, later: True)
        assert "4 cases drifted" in check().out
    assert command("history", "accept", 1).status == 0 and check().status == 0


def with_workload(result, digest):
    cases = (replace(c, candidate=replace(c.candidate, workload_hash=digest)) for c in result.cases)
    return replace(result, cases=tuple(cases))


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda r: replace(r, machines={"box": replace(r.machines["box"], host="other")}), 1),
        (lambda r: replace(r, machines={"box": Machine(host="box", accelerator="T4")}), 0),
        (lambda r: replace(r, baseline=replace(r.baseline, version="2.14.0")), 0),
        (lambda r: replace(r, settings=Settings(allocator="system")), 0),
        (lambda r: with_workload(r, "other"), 0),
    ],
    ids=["host", "hardware", "reference", "allocator", "workload"],
)
def test_what_starts_a_new_segment(db, change, status):
    nights = [night(n, 19, slower_from_ten) for n in range(20)]
    add(db, *nights[:10], *map(change, nights[10:]))
    assert check().status == status


def test_it_notices_a_missing_night_and_vanished_cases(db):
    def speed(model, night):
        return None if model == "gpt_mini" and night > 6 else 1

    add_nights(db, range(10), speed, last=12)
    out = check().out
    assert "A run is overdue" in out and "stopped being run: all gpt_mini" in out
    add_nights(db, [12])
    assert check().status == 0


def test_a_failure_without_a_batch_size_stays_in_its_series():
    for day, row in enumerate(["8,1.1,5", "0,0,0"], 1):
        save(f"dev,name,batch_size,speedup,abs_latency\ncuda,net,{row}\n", "t.csv")
        command("history", "add", "t.csv", "--date", f"2020-01-0{day}")
    assert "net batch_size=8 device=cuda began to fail" in check().out


def test_mutes_and_known_failures_hold(db):
    add_nights(db, range(40), eventful)
    save(
        '[[known_failures]]\nwhere.workload = "vit*"\nreason = "r"\n'
        '[[mutes]]\nwhere.workload = "resnet50"\nreason = "r"\nuntil = 2999-01-01',
        "speedstats.toml",
    )
    assert check().status == 0


def test_each_cause_is_announced_once_over_nights_and_configurations(db, github, monkeypatch):
    def speed(model, night):
        if model == "vit_tiny" and 16 <= night < 18:
            return "<!channel> & @all"
        return 0.9 if model == "resnet50" and 10 <= night < 20 else 1

    with chat(monkeypatch) as texts:
        for number in range(26):
            for name in ("py3.11", "py3.12"):
                add_nights(
                    db, [number], speed, last=number if number == 25 else 25, configuration=name
                )
            monkeypatch.setattr("speedstats.history.checking.time", Clock(25 - number))
            assert check("--repo", REPO).status == (13 <= number < 23)
    step, failure = texts
    assert "py3.11, main, py3.12" in step and f"{sha(9)}...{sha(10)}" in step
    assert "<!channel>" not in failure and "@all" not in failure
    assert [issue["state"] for issue in github.issues] == ["closed", "closed"]
    assert f"{sha(9)}...{sha(10)}" in github.issues[0]["body"]


class Clock:
    def __init__(self, days_ago):
        self.time = lambda: time.time() - days_ago * 86400


def test_a_refused_message_is_sent_by_the_next_check(db, monkeypatch):
    add_nights(db, range(20), slower_from_ten)
    with chat(monkeypatch, [404]) as texts:
        assert "Would post" in check("--dry-run").out
        refused = check()
        assert refused.status == 2 and "answered 404" in refused.err and "secret" not in refused.err
        assert check().status == check().status == 1 and len(texts) == 1


def test_the_chat_is_tried_again_when_it_asks(db, monkeypatch):
    add_nights(db, range(20), slower_from_ten)
    with chat(monkeypatch, [429]) as texts:
        run = check()
    assert "Trying again in 2 s" in run.out + run.err and len(texts) == 1


def test_an_overdue_run_has_an_issue_until_one_arrives(db, github):
    add_nights(db, range(6), last=9)
    check("--repo", REPO)
    assert [(each["title"], each["state"]) for each in github.issues] == [
        ("[main] A run is overdue", "open")
    ]
    add(db, night(9, 9, candidate=Side(target="t")))
    check("--repo", REPO)
    assert github.issues[0]["state"] == "closed"


def test_a_failure_from_the_first_run_counts_where_the_reference_passes(db):
    add_nights(db, [38], eventful)
    assert "2 cases began to fail" in check().out


def test_accepting_a_step_hides_no_other_cases(db):
    def speed(model, night):
        return 0.9 if night >= {"resnet50": 10, "gpt_mini": 11}.get(model, 99) else 1

    add_nights(db, range(14), speed, last=14)
    assert check().status == 1 and command("history", "accept", 1).status == 0
    add_nights(db, [14], speed)
    assert "all gpt_mini" in check().out and "resnet50" not in check().out


def test_a_new_segment_is_no_recovery(db):
    nights = [night(n, 29, lambda model, n: 0.9 if 10 <= n < 25 else 1) for n in range(30)]
    add(db, *nights[:20], *(with_workload(each, "other") for each in nights[20:25]))
    assert "slower" in check().out
    add(db, *(with_workload(each, "other") for each in nights[25:]))
    assert check().status == 0


@pytest.mark.parametrize(
    ("speed", "messages"),
    [
        (lambda model, n: "OOM" if model == "vit_tiny" and n % 2 else 1, 1),
        (lambda model, n: "OOM" if n >= {"vit_tiny": 5, "gpt_mini": 15}.get(model, 99) else 1, 2),
        (lambda model, n: {"vit_tiny": 0.94, "gpt_mini": 0.5}.get(model, 1) if n >= 10 else 1, 1),
    ],
    ids=["comes and goes", "one error twice", "one commit"],
)
def test_how_many_causes_are_announced(db, monkeypatch, speed, messages):
    with chat(monkeypatch) as texts:
        for number in range(20):
            for name in ["a", "b"][: 1 if number == 10 else 2]:
                add_nights(db, [number], speed, last=19, configuration=name)
            monkeypatch.setattr("speedstats.history.checking.time", Clock(19 - number))
            check()
    assert len(texts) == messages, texts


def test_memory_is_not_called_slower():
    for day in range(1, 13):
        add_table(f"name,peak_memory_gb\nnet,{12 if day > 8 else 10}\n", day)
    assert "net began to use 20% more memory" in check().out
    assert "(10.00 GB → 12.00 GB)" in check().out
    assert "A step: 20% more memory" in command("history", "show", "net").out


def test_a_large_slowdown_is_worded_as_a_factor_as_in_a_comment():
    for day in range(1, 13):
        add_table(f"name,latency_ms\nnet,{30 if day > 8 else 10}\n", day)
    assert "net became 3.0× slower" in check().out
    assert "A step: 3.0× slower" in command("history", "show", "net").out


def test_a_list_of_failures_alerts_only_on_the_new_one_until_it_is_gone(either_db):
    add_table(failure_table("abc"), 8)
    assert check().status == 0
    add_table(failure_table("ad"), 15)
    assert "d dtype=fp16 began to fail" in check().out and "1 alert" in check().out
    add_table(failure_table(""), 16)
    assert check().status == 0 and "No failure is listed" in command("history", "list").out

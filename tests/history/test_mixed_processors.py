"""Hosted runners give each night one of several processors."""

from dataclasses import replace

import pytest

from tests.forges.github import REPO
from tests.history.nights import add, night, sha
from tests.stored import command


@pytest.fixture(autouse=True)
def never_overdue(monkeypatch):
    monkeypatch.setattr("speedstats.history.overdue.due_s", lambda times_s: None)


def add_on(db, processors, nights, speed):
    for number in nights:
        result = night(number, 60, lambda _, n: speed(processors[n], n), models=["resnet18"])
        machine = replace(result.machines["box"], cpu=processors[number])
        add(db, replace(result, machines={"box": machine}))


def statuses(db, processors, nights, speed, *options):
    for number in nights:
        add_on(db, processors, [number], speed)
        yield command("history", "check", *options).status


def test_a_step_is_found_and_closed_as_soon_as_on_one_processor(db, github):
    def speed(processor, number):
        return 0.9 if 8 <= number < 26 else 1

    found = [*statuses(db, "abc" * 15, range(45), speed, "--repo", REPO)]
    assert found == [11 <= number < 29 for number in range(45)]
    (issue,) = github.issues
    assert issue["state"] == "closed" and f"{sha(7)}...{sha(8)}" in issue["body"]
    shown = command("history", "show", "resnet18 batch_size=1", "--last", 45).out
    assert shown.count("A step") == 2 and shown.count("A new segment") == 2


@pytest.mark.parametrize("processors", ["aacaaaaaaaaabbbbbbbbbbbb", "aabaaaaaaaaabbbbbbbbbbbb"])
def test_a_processor_with_another_ratio_is_no_step(db, processors):
    found = statuses(db, processors, range(24), lambda each, _: 0.8 if each == "b" else 1)
    assert not any(found)


def test_a_slowed_night_on_a_processor_with_a_better_ratio_is_not_the_last_good_one(db):
    def speed(processor, number):
        return (1.1 if processor == "b" else 1) * (0.9 if number >= 12 else 1)

    add_on(db, "aabaacaaaaaabaaaa", range(17), speed)
    assert f"{sha(11)}...{sha(13)}" in command("history", "check").out


def test_a_slowdown_on_one_processor_stays_open_on_the_others_nights_until_it_is_retired(db):
    def speed(processor, number):
        return 0.8 if processor == "a" and number >= 10 else 1

    found = [*statuses(db, "ab" * 12 + "c" * 4, range(28), speed)]
    assert found == [16 <= number < 27 for number in range(28)]


def test_an_alert_that_was_accepted_in_one_segment_stays_accepted(db, monkeypatch):
    with monkeypatch.context() as apart:  # The first release examined only each segment.
        apart.setattr("speedstats.history.segmented_trends._shared_steps", lambda *_: ([], []))
        add_on(
            db, "ab" + "a" * 9 + "b" * 3 + "a" * 6, range(20), lambda _, n: 0.9 if n >= 11 else 1
        )
        assert f"{sha(10)}...{sha(14)}" in command("history", "check").out
        assert command("history", "accept", 1).status == 0
    assert command("history", "check").status == 0
    shown = command("history", "show", "resnet18 batch_size=1").out.splitlines()
    assert [sha(11)[:9] in line for line in shown if "A step" in line] == [True]

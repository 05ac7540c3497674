"""Programs written against a release keep working, and what it left on a forge is still read."""

import asyncio
import json
import os
import shutil
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

import speedstats
from speedstats.github.records import Comment, Issue, User
from speedstats.issues.tracked_issues import issue_body, read_tracked_issues
from speedstats.pull_requests.sticky_comment import StickyComment
from tests.interface import describe
from tests.running import NO_FRAMEWORK, ROOT, compare, write_on_fake_clock
from tests.stored import command

RELEASED = ROOT / "tests" / "released"
FIRST = RELEASED / "1"


@pytest.mark.parametrize("listing", sorted(RELEASED.glob("*/interface.txt")), ids=str)
def test_every_released_command_option_route_and_name_remains(listing):
    assert set(listing.read_text().splitlines()) - set(describe()) == set()


def test_a_released_comment_is_recognised_and_left_as_it_is():
    body = (FIRST / "comment.md").read_text().rstrip()

    async def comments(number):
        yield Comment(id=1, body=body, user=User(login="bot"))

    repo = AsyncMock(own_login=AsyncMock(return_value="bot"), comments=comments)
    comment = StickyComment(repo, 1, "gpu")
    asyncio.run(comment.read())
    assert (comment.memo.commit, comment.memo.removed) == ("b" * 40, {"automerge": "slower"})
    asyncio.run(comment.write(comment.memo, comment.text))
    assert not (repo.add_comment.called or repo.edit_comment.called)


def test_a_released_regression_issue_is_recognised_with_all_that_it_remembers():
    body = (FIRST / "issue.md").read_text().rstrip()
    repo = AsyncMock(own_issues=AsyncMock(return_value=[Issue(number=9, state="open", body=body)]))
    (ticket,) = asyncio.run(read_tracked_issues(repo, "nightly"))
    assert (ticket.memo.where, ticket.memo.cases[0].level) == ({"optimizer": "Adam"}, 0.25)
    assert issue_body(ticket.memo, "It is still slower.", ticket.report) == body


@pytest.mark.usefixtures("in_tmp")
def test_a_released_bisection_resumes_without_measuring_again():
    shutil.copy(FIRST / "bisection.json", "speedstats-bisect.json")
    write_on_fake_clock("def f(): raise NotImplementedError")
    versions = ["--versions", "2.0,3.0,4.0", "--package", "tiny"]
    run = command("bisect", "1.0", "5.0", "w.py:f", *versions, "--steps", "2", "--resume")
    assert "The failure came with one of 3.0, 4.0" in run.out
    assert Path("speedstats-bisect.json").read_bytes() == (FIRST / "bisection.json").read_bytes()


@pytest.mark.usefixtures("in_tmp")
def test_released_shards_merge_with_their_verdicts():
    shards = [FIRST / f"shard-{number}.json" for number in (1, 2)]
    assert command("merge", *shards, "--out", "all.json").status == 0
    merged = speedstats.load("all.json")
    assert merged.complete and [case.verdict for case in merged.cases] == ["slower"] * 2


@pytest.mark.usefixtures("in_tmp")
def test_a_released_run_is_resumed_with_its_trials():
    shutil.copy(FIRST / "workload.txt", "w.py")
    os.utime("w.py", (0, 0))
    options = ["w.py:f", *NO_FRAMEWORK, "--candidate-env", "SLOW=1", "--batch-size", "1,2"]
    options += ["--steps", "2", "--shard", "1/2"]
    here = compare(*options, "--trials", "1").result
    # A run is resumed only on the machine that began it, so this one stands in for that.
    stored = json.loads((FIRST / "shard-1.json").read_bytes()) | {"machines": here["machines"]}
    for role in ("baseline", "candidate"):
        of_machine = ("target", "python", "python_version", "threads")
        stored[role] |= {key: here[role][key] for key in of_machine}
    Path("result.json").write_text(json.dumps(stored))
    trials = compare(*options, "--trials", "6", "--resume").case["candidate"]["trials"]
    earlier = [trial["samples"] for trial in stored["cases"][0]["candidate"]["trials"]]
    assert (len(earlier), len(trials)) == (5, 6)
    assert [trial["samples"] for trial in trials[:5]] == earlier

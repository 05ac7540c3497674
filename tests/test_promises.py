"""Programs written against a release keep working, and what it left on a forge is still read."""

import asyncio
import shutil
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from speedstats.github.records import Comment, Issue, User
from speedstats.issues.tracked_issues import issue_body, read_tracked_issues
from speedstats.pull_requests.sticky_comment import StickyComment
from tests.interface import describe
from tests.running import ROOT, write_on_fake_clock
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

"""Keeping one regression issue for each cause."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

from speedstats.causes.changes import changed_cases
from speedstats.causes.regressions import Signal, signals
from speedstats.core.errors import InputError
from speedstats.core.text import counted
from speedstats.github.client import Refused, Unauthorized, api_url, connect, patiently
from speedstats.github.credentials import Token
from speedstats.github.repo import Repo
from speedstats.issues import issue_text, remeasuring, tracked_issues
from speedstats.issues.report_context import context_for
from speedstats.issues.tracked_issues import Memo, Ticket
from speedstats.issues.tracking import Agenda, Tracker, Update
from speedstats.plan import regating
from speedstats.plan.config import Config
from speedstats.reports import signal
from speedstats.reports.markup import escape
from speedstats.reports.sides import build_text
from speedstats.results.records import Result

Say = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Filing:
    repo: str | None = None
    """By default, that of the Actions job."""
    name: str = ""
    """Keeps one job's issues apart from another's."""
    is_dry: bool = False
    most_new: int | None = None
    """By default, as the configuration says."""


async def file_signals(
    result: Result, config: Config, filing: Filing, say: Say, given: Sequence[Signal] | None = None
) -> int:
    """Returns how many issues the result has opened. Signals that are given are not doubted.

    Raises InputError for bad input and refusals, and Unavailable once patience has run out.
    """
    try:
        async with _repo(filing, say) as repo:
            filer = _Filer(regating.excused(result, config), config, filing, repo, say)
            return await (filer.run() if given is None else filer.file(given))
    except Unauthorized as error:
        raise InputError(f"{error}. Set GITHUB_TOKEN to a token that is valid.") from error
    except Refused as error:
        raise InputError(
            f"{error}. Check --repo, that it has issues switched on, and that the token may "
            "write them."
        ) from error


@contextlib.asynccontextmanager
async def _repo(filing: Filing, say: Say) -> AsyncIterator[Repo | None]:
    name, token = filing.repo or os.environ.get("GITHUB_REPOSITORY"), os.environ.get("GITHUB_TOKEN")
    if name and token:
        async with connect(api_url()) as client:
            yield Repo(client, Token(token), name)
    elif filing.is_dry:
        say("Without a repository and GITHUB_TOKEN, this takes it that there is no issue yet.")
        yield None
    elif name:
        raise InputError("GITHUB_TOKEN is not set. Set it, or see the issues with --dry-run.")
    else:
        raise InputError("No repository is named. Give --repo OWNER/NAME, or use --dry-run.")


class _Filer:
    def __init__(
        self, result: Result, config: Config, filing: Filing, repo: Repo | None, say: Say
    ) -> None:
        self._result, self._config, self._filing = result, config, filing
        self._repo, self._say = repo, say
        self._is_remeasured = bool(config.signal.remeasure) and not filing.is_dry
        self._signals: list[Signal] = []

    async def run(self) -> int:
        self._signals = signals(self._result, with_suspects=self._is_remeasured)
        if self._is_remeasured:
            await self._remeasure((await patiently(self._agenda, self._say))[1])
        elif self._config.signal.remeasure:
            self._say("A real run would measure the suspects again first.")
        believed = {case.id for each in self._signals for case in each.cases}
        slower = changed_cases(self._result, "slower")
        if doubted := sum(case.id not in believed and not case.mute for case in slower):
            self._say(f"No issue for {counted(doubted, 'slower case')}: {self._doubt()}.")
        return await patiently(self._file, self._say)

    async def file(self, given: Sequence[Signal]) -> int:
        self._signals, self._is_remeasured = list(given), False
        return await patiently(self._file, self._say)

    def _doubt(self) -> str:
        if self._is_remeasured:
            return "within the noise, or not slower when measured again"
        if any(warning.code == "machines" for warning in self._result.warnings):
            return "the machines differ"
        return "within the noise, unconfirmed, or of a workload that changed"

    async def _agenda(self) -> tuple[Tracker, Agenda]:
        found = (
            await tracked_issues.read_tickets(self._repo, self._filing.name) if self._repo else []
        )
        tracker = Tracker(self._result, self._filing.name, found)
        return tracker, tracker.agenda(self._signals)

    async def _remeasure(self, agenda: Agenda) -> None:
        suspects = {case.id for each in agenda.new for case in each.cases}
        if not suspects or not self._room(agenda):
            return
        self._say(f"Measuring {counted(len(suspects), 'suspect')} again.")
        kept = await asyncio.to_thread(
            remeasuring.confirmed, agenda.new, self._result, self._config
        )
        cleared = suspects - {case.id for each in kept for case in each.cases}
        self._say(f"{len(cleared)} of them did not reproduce.")
        left = (
            replace(each, cases=tuple(case for case in each.cases if case.id not in cleared))
            for each in self._signals
        )
        self._signals = [each for each in left if each.cases]

    def _room(self, agenda: Agenda) -> int:
        most = self._filing.most_new
        most = self._config.signal.max_new_issues if most is None else most
        return max(most - agenda.opened_before, 0)

    async def _file(self) -> int:
        """It reads the issues anew, so that a repeat after a lost answer doubles nothing."""
        tracker, agenda = await self._agenda()
        opened = agenda.new[: self._room(agenda)]
        for update in agenda.updates:
            await self._update(update)
        for found in opened:
            await self._open(found, tracker)
        for found in agenda.new[len(opened) :]:
            self._say(
                f"Held back by signal.max_new_issues: {issue_text.title(found, self._filing.name)}"
            )
        if agenda.outdated:
            self._say(f"Left alone: {counted(agenda.outdated, 'issue')} that saw a later result.")
        if not (agenda.updates or agenda.new):
            self._say("There is nothing to open, update or close.")
        return agenda.opened_before + len(opened)

    async def _open(self, found: Signal, tracker: Tracker) -> None:
        context = self._context(found)
        memo = tracker.memo_for(found, signal.commits_text(self._seen_in(found), context))
        is_again = self._is_remeasured and found.change != "removed"
        remark = "These cases were measured again, with the same outcome." if is_again else ""
        report = issue_text.report(self._seen_in(found), context, remark)
        title, standing = issue_text.title(found, self._filing.name), self._standing(memo, report)
        if self._filing.is_dry or not self._repo:
            self._say(f"Would open: {title}\n\n{standing}\n\n{report}")
        else:
            added = await self._repo.add_issue(
                title, tracked_issues.body_of(memo, standing, report)
            )
            self._say(f"Opened {added.html_url}: {title}")

    async def _update(self, update: Update) -> None:
        ticket, memo, report = update.ticket, update.memo, update.ticket.report
        if (found := update.signal) and ticket.is_open:
            report = issue_text.report(self._seen_in(found), self._context(found), "")
        close = ticket.is_open and memo.is_recovered
        if self._repo and not self._filing.is_dry:
            body = tracked_issues.body_of(memo, self._standing(memo, report), report)
            await self._repo.edit_issue(ticket.issue, body, close=close)
        self._say(f"{_verb(ticket, close, self._filing.is_dry)} {ticket.issue.html_url}")

    def _seen_in(self, found: Signal) -> Result:
        baseline, candidate = found.sides or (self._result.baseline, self._result.candidate)
        return replace(self._result, baseline=baseline, candidate=candidate, cases=found.cases)

    def _context(self, found: Signal) -> signal.Context:
        return context_for(found.cases, self._config, self._repo.web_url if self._repo else "")

    def _standing(self, memo: Memo, report: str) -> str:
        side = self._result.candidate
        is_later = memo.opened_by != memo.last_result
        facts = [
            f"This cause was #{memo.earlier} before." if memo.earlier else "",
            f"Last checked with {escape(build_text(side), 200)}." if side and is_later else "",
            "" if memo.first_seen in report else f"First seen: {memo.first_seen}",
        ]
        return issue_text.standing(memo.cases, facts)


def _verb(ticket: Ticket, close: bool, is_dry: bool) -> str:
    if is_dry:
        return "Would close" if close else "Would update"
    return "Closed" if close else "Updated" if ticket.is_open else "Updated, and left closed,"

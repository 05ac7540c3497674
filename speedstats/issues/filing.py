"""Opens, updates and closes regression issues on the forge, one for each cause."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

from speedstats.causes.changes import changed_cases
from speedstats.causes.regressions import Signal, signals
from speedstats.core.errors import InputError
from speedstats.core.text import counted
from speedstats.github.client import Refused, Unauthorized, api_url, connect, with_retries
from speedstats.github.credentials import Token
from speedstats.github.repo import Repo
from speedstats.issues import issue_text, remeasuring
from speedstats.issues.report_context import context_for
from speedstats.issues.snapshot import Snapshot, snapshot_of
from speedstats.issues.teams import warn_of_unreached_teams
from speedstats.issues.tracked_issues import issue_body, read_tracked_issues
from speedstats.issues.tracking import Tracker, Update
from speedstats.plan import regating
from speedstats.plan.config import Config
from speedstats.reports import signal
from speedstats.results.records import Result

Say = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class FilingOptions:
    repo: str | None = None
    """The default is the repository of the Actions job."""
    name: str = ""
    """The name keeps the issues of one job apart from those of another."""
    is_dry: bool = False


async def file_result(result: Result, config: Config, options: FilingOptions, say: Say) -> None:
    """Find the regressions in a result, measure them again if so configured, and file them."""
    result = regating.with_mutes(result, config)
    snapshot, remeasure = snapshot_of(result), bool(config.signal.remeasure) and not options.is_dry
    async with _open_repo(options, say) as repo:
        await warn_of_unreached_teams(repo, config, say)
        filer = _Filer(snapshot, config, options, repo, say, is_remeasured=remeasure)
        found = signals(result, with_suspects=remeasure)
        if remeasure:
            found = await filer.drop_unconfirmed(found, result)
        elif config.signal.remeasure:
            say("Without --dry-run, the suspects would be measured again first.")
        kept = {case.id for each in found for case in each.cases}
        dropped = [c for c in changed_cases(result, "slower") if c.id not in kept and not c.mute]
        if dropped:
            say(f"No issue for {counted(len(dropped), 'slower case')}: {filer.why_dropped()}.")
        await with_retries(lambda: filer.file(found), say)


async def file_signals(
    snapshot: Snapshot, found: Sequence[Signal], config: Config, options: FilingOptions, say: Say
) -> int:
    """File regressions that are already confirmed. Return how many issues the snapshot opened."""
    async with _open_repo(options, say) as repo:
        await warn_of_unreached_teams(repo, config, say)
        filer = _Filer(snapshot, config, options, repo, say)
        return await with_retries(lambda: filer.file(found), say)


@contextlib.asynccontextmanager
async def _open_repo(options: FilingOptions, say: Say) -> AsyncIterator[Repo | None]:
    """Connect to the repository, and turn its refusals into InputError. A dry run needs none."""
    name, token = options.repo or os.getenv("GITHUB_REPOSITORY"), os.getenv("GITHUB_TOKEN")
    if name and token:
        try:
            async with connect(api_url()) as client:
                yield Repo(client, Token(token), name)
        except Unauthorized as error:
            raise InputError(f"{error}. Set GITHUB_TOKEN to a valid token.") from error
        except Refused as error:
            advice = (
                "Check --repo, that it has issues switched on, and that the token may write them."
            )
            raise InputError(f"{error}. {advice}") from error
    elif options.is_dry:
        say("Without a repository and GITHUB_TOKEN, this assumes that no issue exists yet.")
        yield None
    elif name:
        raise InputError("GITHUB_TOKEN is not set. Set it, or preview the issues with --dry-run.")
    else:
        raise InputError("No repository is named. Give --repo OWNER/NAME, or use --dry-run.")


@dataclass(frozen=True)
class _Filer:
    snapshot: Snapshot
    config: Config
    options: FilingOptions
    repo: Repo | None
    say: Say
    is_remeasured: bool = False

    async def drop_unconfirmed(self, found: list[Signal], result: Result) -> list[Signal]:
        """Measure again the cases that would open an issue, and drop those that are now fine."""
        plan = (await with_retries(self._tracker, self.say)).plan(found)
        suspects = {case.id for each in plan.new for case in each.cases}
        if not suspects or plan.opened_before >= self.config.signal.max_new_issues:
            return found
        self.say(f"Measuring {counted(len(suspects), 'suspect')} again.")
        kept = await asyncio.to_thread(remeasuring.confirmed, plan.new, result, self.config)
        cleared = suspects - {case.id for each in kept for case in each.cases}
        self.say(f"{len(cleared)} of them did not reproduce.")
        left = (replace(s, cases=tuple(c for c in s.cases if c.id not in cleared)) for s in found)
        return [each for each in left if each.cases]

    def why_dropped(self) -> str:
        if self.is_remeasured:
            return "within the noise, or not slower when measured again"
        if self.snapshot.machines_differ:
            return "the machines differ"
        return "within the noise, unconfirmed, or the workload changed"

    async def file(self, found: Sequence[Signal]) -> int:
        """Read the issues and apply the plan. A retry reads them again, so it adds no duplicate."""
        tracker = await self._tracker()
        plan = tracker.plan(found)
        opened = plan.new[: max(self.config.signal.max_new_issues - plan.opened_before, 0)]
        for update in plan.updates:
            await self._update(update)
        for each in opened:
            await self._open(each, tracker)
        for each in plan.new[len(opened) :]:
            title = issue_text.title(each, self.options.name)
            self.say(f"Held back by signal.max_new_issues: {title}")
        if plan.outdated:
            self.say(f"Skipped {counted(plan.outdated, 'issue')} that already saw a later result.")
        if not (plan.updates or plan.new):
            self.say("There is nothing to open, update or close.")
        return plan.opened_before + len(opened)

    async def _tracker(self) -> Tracker:
        tickets = await read_tracked_issues(self.repo, self.options.name) if self.repo else []
        return Tracker(self.snapshot, self.options.name, tickets)

    async def _open(self, found: Signal, tracker: Tracker) -> None:
        shown, context = self.snapshot.for_report(found), self._context(found)
        memo = tracker.memo_for(found, signal.commits_text(shown, context))
        report = issue_text.report(shown, context, self.is_remeasured and found.change != "removed")
        title = issue_text.title(found, self.options.name)
        progress = issue_text.progress(memo, self.snapshot.candidate, report)
        if self.options.is_dry or not self.repo:
            self.say(f"Would open: {title}\n\n{progress}\n\n{report}")
        else:
            added = await self.repo.add_issue(title, issue_body(memo, progress, report))
            self.say(f"Opened {added.html_url}: {title}")

    async def _update(self, update: Update) -> None:
        ticket, memo, report = update.ticket, update.memo, update.ticket.report
        close, url = ticket.is_open and memo.is_recovered, ticket.issue.html_url
        if self.options.is_dry or not self.repo:
            self.say(f"Would {'close' if close else 'update'} {url}")
            return
        if (found := update.signal) and ticket.is_open:
            report = issue_text.report(self.snapshot.for_report(found), self._context(found), False)
        progress = issue_text.progress(memo, self.snapshot.candidate, report)
        await self.repo.edit_issue(ticket.issue, issue_body(memo, progress, report), close=close)
        verb = "Updated" if ticket.is_open else "Updated, and left closed,"
        self.say(f"{'Closed' if close else verb} {url}")

    def _context(self, found: Signal) -> signal.Context:
        return context_for(found.cases, self.config, self.repo.web_url if self.repo else "")

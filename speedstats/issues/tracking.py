"""Decides which regression issues to open, update or close. This module does no I/O."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from speedstats.causes.changes import has_values
from speedstats.causes.regressions import Signal
from speedstats.core.dates import parse_date
from speedstats.core.digests import digest
from speedstats.formats.entries import case_id
from speedstats.issues.recovery import WatchedCase, has_recovered, key_of, watch
from speedstats.issues.snapshot import Snapshot
from speedstats.issues.tracked_issues import Memo, TrackedIssue, within_limit
from speedstats.results.records import Case
from speedstats.results.signatures import is_same_signature

_MUCH_SLOWER = 0.9
_MANY_CASES = 100


@dataclass(frozen=True, kw_only=True)
class Update:
    ticket: TrackedIssue
    memo: Memo
    signal: Signal | None = None
    """The signal is None if the snapshot does not show the issue's cause."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    updates: tuple[Update, ...]
    new: tuple[Signal, ...]
    opened_before: int
    """This counts the issues that an earlier attempt with the same snapshot opened."""
    outdated: int
    """This counts the issues that have already seen a later snapshot."""


class Tracker:
    def __init__(self, snapshot: Snapshot, name: str, tickets: Sequence[TrackedIssue]) -> None:
        self._now, self._name, self._tickets = snapshot, name, tickets
        cases, side = snapshot.cases, snapshot.candidate
        self._cases = {key_of(_without_batch(c)): c for c in cases if "batch_size" in c.params}
        self._cases |= {key_of(case): case for case in cases}
        values = sorted(
            repr((c.id, c.baseline and c.baseline.value, c.candidate.value, c.candidate.status))
            for c in cases
        )
        self._hash = digest(values, side and (side.commit, side.revision, side.version))

    def plan(self, signals: Sequence[Signal]) -> Plan:
        claimed: dict[int, Signal] = {}
        new = []
        # A signal goes to an open issue if one matches, and otherwise to the newest.
        tickets = sorted(self._tickets, key=lambda t: (not t.is_open, -t.issue.number))
        for found in signals:
            claiming = [ticket for ticket in tickets if self._may_claim(ticket, found)]
            if ticket := next((t for t in claiming if _has_cause(t.memo, found)), None):
                first = claimed.get(ticket.issue.number, replace(found, cases=()))
                claimed[ticket.issue.number] = replace(first, cases=first.cases + found.cases)
                continue
            watched = {c.key for t in claiming for c in t.memo.cases if not c.is_recovered}
            # A new error is a new cause, even in a case that another issue watches.
            if rest := tuple(c for c in found.cases if found.signature or key_of(c) not in watched):
                new.append(replace(found, cases=rest))
        live = [t for t in self._tickets if t.is_open or not t.memo.is_recovered]
        updates = (self._update(t, claimed.get(t.issue.number)) for t in live)
        own = [t for t in self._tickets if t.memo.opened_by == self._hash]
        return Plan(
            updates=tuple(filter(None, updates)),
            new=tuple(new),
            opened_before=sum(t in live or self._is_outdated(t) for t in own),
            outdated=sum(map(self._is_outdated, self._tickets)),
        )

    def memo_for(self, found: Signal, first_seen: str) -> Memo:
        earlier = [t.issue.number for t in self._tickets if _has_cause(t.memo, found)]
        memo = Memo(
            name=self._name,
            change=found.change,
            where={key: value for key, value in found.where.items() if len(str(value)) < 300},
            signature=found.signature[:500],
            footing=self._now.fingerprint,
            cases=tuple(watch(case, self._now) for case in found.cases),
            is_from_list=self._now.lists_only_failures,
            first_seen=first_seen,
            opened_by=self._hash,
            last_result=self._hash,
            as_of=self._now.measured_at,
            earlier=max(earlier, default=None),
        )
        return within_limit(memo)

    def _is_outdated(self, ticket: TrackedIssue) -> bool:
        # Both times are in ISO 8601 and UTC, so they sort as text.
        return "" < self._now.measured_at < parse_date(ticket.memo.as_of)

    def _may_claim(self, ticket: TrackedIssue, found: Signal) -> bool:
        """Do not file again what a person closed, until it has recovered or become worse."""
        memo = ticket.memo
        if memo.change != found.change:
            return False
        if ticket.is_open or self._is_outdated(ticket) or memo.last_result == self._hash:
            return True
        if memo.is_recovered or found.change != "slower":
            return not memo.is_recovered
        before = {case.key: case for case in memo.cases}
        again = [watch(case, self._now) for case in found.cases if key_of(case) in before]
        speeds = [self._speed_since(memo, before[now.key], now) for now in again]
        return bool(speeds) and statistics.median(speeds) > _MUCH_SLOWER

    def _speed_since(self, memo: Memo, then: WatchedCase, now: WatchedCase) -> float:
        """Return the speed now relative to the speed then, or 0 if they are not comparable."""
        ratio = (now.speed or 1) / (then.speed or 1)
        if self._now.kind == "diff" and then.level and now.level:
            return min(then.level / now.level, now.level / then.level) * ratio
        return ratio if memo.footing.baseline == self._now.fingerprint.baseline else 0

    def _update(self, ticket: TrackedIssue, found: Signal | None) -> Update | None:
        memo = ticket.memo
        if memo.last_result == self._hash or self._is_outdated(ticket):
            return None
        bad = {key_of(case): case for case in found.cases} if found else {}
        watched = {
            each.key: replace(each, is_recovered=each.key not in bad and self._is_good(memo, each))
            for each in memo.cases
        }
        watched |= {key: watch(case, self._now) for key, case in bad.items() if key not in watched}
        cases, was_measured = tuple(watched.values()), any(key in self._cases for key in watched)
        if cases == memo.cases and not (ticket.is_open and was_measured):
            return None
        memo = replace(memo, cases=cases, last_result=self._hash, as_of=self._now.measured_at)
        return Update(ticket=ticket, memo=within_limit(memo), signal=found)

    def _is_good(self, memo: Memo, before: WatchedCase) -> bool:
        if case := self._cases.get(before.key):
            return has_recovered(memo.change, before, memo.footing, case, self._now)
        is_later_list = memo.is_from_list and self._now.lists_only_failures and bool(self._cases)
        return is_later_list or before.is_recovered


def _without_batch(case: Case) -> Case:
    """Give the case the id that it would have if it failed before its batch size was known."""
    params = {key: value for key, value in case.params.items() if key != "batch_size"}
    return replace(case, id=case_id(case.workload, params))


def _has_cause(memo: Memo, found: Signal) -> bool:
    if memo.change != found.change:
        return False
    is_named = bool(found.signature) and is_same_signature(memo.signature, found.signature[:500])
    if is_named or found.change == "failed":
        return is_named
    keys = {case.key for case in memo.cases}
    shared = sum(
        key_of(c) in keys or bool(memo.where and has_values(c, memo.where)) for c in found.cases
    )
    is_scatter = shared > 0 and not (memo.where or found.where) and len(found.cases) < _MANY_CASES
    # An issue may watch only the first of thousands of cases, so it need not have half of them.
    return is_scatter or 2 * shared >= len(found.cases) or shared >= _MANY_CASES

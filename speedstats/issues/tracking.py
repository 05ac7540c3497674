"""What a result means for the regression issues: which to open, update or close."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from speedstats.causes.changes import has_values
from speedstats.causes.regressions import Signal
from speedstats.core.digests import digest
from speedstats.formats.entries import case_id, moment
from speedstats.formats.table import FAILURES_ONLY
from speedstats.issues import recovery
from speedstats.issues.recovery import Watched, key_of
from speedstats.issues.tracked_issues import Memo, Ticket, within_limit
from speedstats.results.records import Case, Result

_MUCH_SLOWER = 0.9
_MANY = 100


@dataclass(frozen=True, kw_only=True)
class Update:
    ticket: Ticket
    memo: Memo
    signal: Signal | None = None
    """What this result shows of the issue's cause."""


@dataclass(frozen=True, kw_only=True)
class Agenda:
    updates: tuple[Update, ...]
    new: tuple[Signal, ...]
    opened_before: int
    """How many issues an earlier run of this result opened."""
    outdated: int
    """How many issues have seen a later result."""


class Tracker:
    def __init__(self, result: Result, name: str, tickets: Sequence[Ticket]) -> None:
        self._result, self._name, self._tickets = result, name, tickets
        self._cases = {
            key_of(_without_batch(c)): c for c in result.cases if "batch_size" in c.params
        }
        self._cases |= {key_of(case): case for case in result.cases}
        self._footing, self._as_of = recovery.footing(result), moment(result.started_at)
        values = sorted(
            repr((c.id, c.baseline and c.baseline.value, c.candidate.value, c.candidate.status))
            for c in result.cases
        )
        side = result.candidate
        self._hash = digest(values, side and (side.commit, side.revision, side.version))

    def agenda(self, signals: Sequence[Signal]) -> Agenda:
        joined: dict[int, Signal] = {}
        new = []
        # An open issue has the first claim, and then the newest.
        tickets = sorted(self._tickets, key=lambda t: (not t.is_open, -t.issue.number))
        for found in signals:
            claiming = [ticket for ticket in tickets if self._may_claim(ticket, found)]
            if ticket := next((t for t in claiming if _has_cause(t.memo, found)), None):
                first = joined.get(ticket.issue.number)
                both = first and replace(first, cases=first.cases + found.cases)
                joined[ticket.issue.number] = both or found
                continue
            keys = {c.key for t in claiming for c in t.memo.cases if not c.is_recovered}
            is_split = not found.signature  # A new error in a failing case is a new cause.
            if rest := tuple(c for c in found.cases if not (is_split and key_of(c) in keys)):
                new.append(replace(found, cases=rest))
        live = [t for t in self._tickets if t.is_open or not t.memo.is_recovered]
        updates = (self._update(t, joined.get(t.issue.number)) for t in live)
        return Agenda(
            updates=tuple(filter(None, updates)),
            new=tuple(new),
            opened_before=sum(
                t.memo.opened_by == self._hash and (t in live or self._is_outdated(t))
                for t in self._tickets
            ),
            outdated=sum(map(self._is_outdated, self._tickets)),
        )

    def memo_for(self, found: Signal, first_seen: str) -> Memo:
        earlier = [t.issue.number for t in self._tickets if _has_cause(t.memo, found)]
        memo = Memo(
            name=self._name,
            change=found.change,
            where={key: value for key, value in found.where.items() if len(str(value)) < 300},
            signature=found.signature[:500],
            footing=self._footing,
            cases=tuple(recovery.watched(case, self._result) for case in found.cases),
            is_from_list=FAILURES_ONLY in self._result.warnings,
            first_seen=first_seen,
            opened_by=self._hash,
            last_result=self._hash,
            as_of=self._as_of,
            earlier=max(earlier, default=None),
        )
        return within_limit(memo)

    def _is_outdated(self, ticket: Ticket) -> bool:
        times = [datetime.fromisoformat(t) for t in (self._as_of, moment(ticket.memo.as_of)) if t]
        return len(times) == 2 and times[0] < times[1]

    def _may_claim(self, ticket: Ticket, found: Signal) -> bool:
        """An issue that a person closed keeps its cause quiet until it recovers or gets worse."""
        memo = ticket.memo
        if memo.change != found.change:
            return False
        if ticket.is_open or self._is_outdated(ticket) or memo.last_result == self._hash:
            return True
        if memo.is_recovered or found.change != "slower":
            return not memo.is_recovered
        before = {case.key: case for case in memo.cases}
        pairs = [
            (before.get(key_of(case)), recovery.watched(case, self._result)) for case in found.cases
        ]
        moves = [self._move(memo, then, now) for then, now in pairs if then]
        return bool(moves) and statistics.median(moves) > _MUCH_SLOWER

    def _move(self, memo: Memo, then: Watched, now: Watched) -> float:
        """The speed now against the speed then. The two may have different baselines."""
        ratio = (now.speed or 1) / (then.speed or 1)
        if self._result.kind == "diff" and then.level and now.level:
            return min(then.level / now.level, now.level / then.level) * ratio
        return ratio if memo.footing.baseline == self._footing.baseline else 0

    def _update(self, ticket: Ticket, found: Signal | None) -> Update | None:
        memo = ticket.memo
        if memo.last_result == self._hash or self._is_outdated(ticket):
            return None
        bad = {key_of(case): case for case in found.cases} if found else {}
        watched = {each.key: self._checked(memo, each, each.key in bad) for each in memo.cases}
        watched |= {
            k: recovery.watched(case, self._result) for k, case in bad.items() if k not in watched
        }
        if tuple(watched.values()) == memo.cases and not (ticket.is_open and self._has_any(memo)):
            return None
        memo = replace(
            memo, cases=tuple(watched.values()), last_result=self._hash, as_of=self._as_of
        )
        return Update(ticket=ticket, memo=within_limit(memo), signal=found)

    def _has_any(self, memo: Memo) -> bool:
        return any(each.key in self._cases for each in memo.cases)

    def _checked(self, memo: Memo, before: Watched, is_bad: bool) -> Watched:
        result, case = self._result, self._cases.get(before.key)
        if is_bad:
            return replace(before, is_recovered=False)
        if case is None:
            is_list = memo.is_from_list and FAILURES_ONLY in result.warnings and result.cases
            return replace(before, is_recovered=True) if is_list else before
        found = recovery.has_recovered(
            memo.change, before, case, result, memo.footing, self._footing
        )
        return replace(before, is_recovered=found)


def _without_batch(case: Case) -> Case:
    """As it was called if it failed before it had a batch size."""
    params = {key: value for key, value in case.params.items() if key != "batch_size"}
    return replace(case, id=case_id(case.workload, params))


def _has_cause(memo: Memo, found: Signal) -> bool:
    if memo.change != found.change:
        return False
    is_named = bool(found.signature) and memo.signature == found.signature[:500]
    if is_named or found.change == "failed":
        return is_named
    keys = {case.key for case in memo.cases}
    own = sum(
        key_of(c) in keys or bool(memo.where and has_values(c, memo.where)) for c in found.cases
    )
    # An issue may watch only the first of thousands.
    is_scatter = own > 0 and not (memo.where or found.where) and len(found.cases) < _MANY
    return is_scatter or 2 * own >= len(found.cases) or own >= _MANY

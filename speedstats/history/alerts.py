"""Stores findings as alerts, so that each cause is announced only once."""

import bisect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import sqlalchemy as sa

from speedstats.database.engine import write_transaction
from speedstats.database.tables import alerts, streams
from speedstats.history.grouped_changes import MAX_OFFSET_RUNS, StreamReport
from speedstats.history.records import SLOWDOWNS, Acceptance, Alert, Finding, RunRef, Stream
from speedstats.results.signatures import is_same_signature


@dataclass(frozen=True)
class _Start:
    """This is the part of a finding that says where it began. It is quick to decode."""

    bad: RunRef | None


def alerts_where(
    connection: sa.Connection, *conditions: "sa.ColumnElement[bool]", page: slice = slice(None)
) -> list[Alert]:
    """Return the alerts that match, newest first."""
    query = sa.select(alerts).where(*conditions).order_by(alerts.c.id.desc())
    return [*map(_alert, connection.execute(query.slice(page.start, page.stop)).mappings())]


def open_alerts(connection: sa.Connection, stream: Stream) -> list[Alert]:
    return alerts_where(connection, *_of(stream), alerts.c.is_open == sa.true())[::-1]


def find_alert(connection: sa.Connection, number: int) -> Alert | None:
    return next(iter(alerts_where(connection, alerts.c.id == number)), None)


def starting_at(connection: sa.Connection, keys: Collection[str]) -> dict[str, list[Alert]]:
    """Map each of those runs that was the first bad one to its alerts. Open ones come first."""
    found: dict[str, list[Alert]] = {}
    query = sa.select(alerts).order_by(alerts.c.is_open.desc(), alerts.c.id)
    for row in connection.execute(query).mappings():
        if (bad := msgspec.json.decode(row["finding"], type=_Start).bad) and bad.key in keys:
            found.setdefault(bad.key, []).append(_alert(row))
    return found


def reconcile(engine: sa.Engine, report: StreamReport, tolerance: float | None) -> list[Alert]:
    """Open or update an alert for each finding, and return them in order. Close all others."""
    stream = report.stream
    names = {"branch": stream.branch, "configuration": stream.configuration}
    with write_transaction(engine) as connection:
        older = alerts_where(connection, *_of(stream))
        older.sort(key=lambda alert: not alert.is_accepted)
        connection.execute(alerts.update().filter_by(**names), {"is_open": False})
        current = []
        for finding, _ in report.findings:
            row = {"is_open": True, "finding": _json(finding)}
            choices = [*_joint_acceptance(older, finding), *older]
            if alert := next((each for each in choices if _is_same(each, finding, report)), None):
                older = [each for each in older if each.id != alert.id]
                row["acceptance"] = alert.acceptance and _json(alert.acceptance)
                connection.execute(alerts.update().where(alerts.c.id == alert.id), row)
                current.append(replace(alert, is_open=True, finding=finding))
            else:
                row |= names | {"is_accepted": False, "is_notified": False}
                added = connection.execute(alerts.insert().returning(alerts), row)
                current.append(_alert(added.mappings().one()))
        checked = {"last_checked": stream.last_added, "tolerance": tolerance}
        update = streams.update().where(streams.c.id == stream.id)
        connection.execute(update, checked | {"suite_means": _json(report.suite_means)})
    return current


def mark_notified(engine: sa.Engine, numbers: Sequence[int]) -> None:
    with write_transaction(engine) as connection:
        connection.execute(alerts.update().where(alerts.c.id.in_(numbers)), {"is_notified": True})


def _of(stream: Stream) -> list["sa.ColumnElement[bool]"]:
    return [alerts.c.branch == stream.branch, alerts.c.configuration == stream.configuration]


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()


def _alert(row: sa.RowMapping) -> Alert:
    finding, acceptance = msgspec.json.decode(row["finding"], type=Finding), None
    if row["acceptance"]:
        acceptance = msgspec.json.decode(row["acceptance"], type=Acceptance)
    elif row["is_accepted"]:  # The first release kept no size, so the last known one counts.
        acceptance = Acceptance(at=None, reason="", speeds=finding.cases)
    plain = {n: row[n] for n in ("id", "branch", "configuration", "is_open", "is_notified")}
    return Alert(**plain, finding=finding, acceptance=acceptance)


def _joint_acceptance(older: Sequence[Alert], drift: Finding) -> Iterator[Alert]:
    """Accepted steps that turn out to be one drift cover it together, in the newest one's name."""
    if not (drift.trouble == "drift" and drift.good and drift.bad):
        return
    speeds: dict[str, float | None] = {}
    parts = []
    for alert in older:
        given, bad = alert.acceptance, alert.finding.bad
        is_within = bad and drift.good.at < bad.at <= drift.bad.at
        if given and is_within and alert.is_open and drift.is_of_kind(alert.finding.trouble):
            shared = given.speeds.keys() & drift.cases.keys()
            speeds |= {n: (speeds.get(n) or 1) * (given.speeds[n] or 1) for n in shared}
            parts += [(alert, given)] * bool(shared)
    if len(parts) > 1:
        alert, given = parts[0]
        yield replace(alert, acceptance=replace(given, speeds=speeds))


def _is_same(alert: Alert, now: Finding, report: StreamReport) -> bool:
    """Tell whether a finding is the one that an earlier check stored as this alert."""
    then = alert.finding
    if not (now.is_of_kind(then.trouble) and is_same_signature(then.signature, now.signature)):
        return False
    if not (then.bad and now.bad):
        return then.good == now.good
    if (accepted := alert.acceptance) and not all(
        accepted.covers(name, speed, report.tolerance) for name, speed in now.cases.items()
    ):
        return False
    first, second = (bisect.bisect_left(report.run_times_s, f.at) for f in (then.bad, now.bad))
    if first == second and then.trouble == now.trouble:
        return True
    if now.trouble not in SLOWDOWNS or then.cases.keys().isdisjoint(now.cases):
        return False
    # Later points can narrow a step's range, or show that the step was the start of a drift.
    overlaps = bool(
        then.good and now.good and max(then.good.at, now.good.at) < min(then.bad.at, now.bad.at)
    )
    is_ongoing = then.trouble == now.trouble == "drift" and alert.is_open
    return overlaps or abs(first - second) <= MAX_OFFSET_RUNS or is_ongoing

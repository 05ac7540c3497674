"""Stores findings as alerts, so that each cause is announced only once."""

import bisect
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.database.engine import write_transaction
from speedstats.database.tables import alerts, streams
from speedstats.history.grouped_changes import MAX_OFFSET_RUNS, StreamReport
from speedstats.history.records import Alert, Finding, Stream


def open_alerts(connection: sa.Connection, stream: Stream) -> list[Alert]:
    return [alert for alert in _alerts_of(connection, stream) if alert.is_open]


def _alerts_of(connection: sa.Connection, stream: Stream) -> list[Alert]:
    query = sa.select(alerts).filter_by(branch=stream.branch, configuration=stream.configuration)
    return [
        Alert(**{**row, "finding": msgspec.json.decode(row["finding"], type=Finding)})
        for row in connection.execute(query.order_by(alerts.c.id)).mappings()
    ]


def reconcile(engine: sa.Engine, report: StreamReport, tolerance: float | None) -> list[Alert]:
    """Open or update an alert for each finding, and return them in order. Close all others."""
    stream = report.stream
    names = {"branch": stream.branch, "configuration": stream.configuration}
    with write_transaction(engine) as connection:
        older = _alerts_of(connection, stream)
        connection.execute(alerts.update().filter_by(**names), {"is_open": False})
        current = []
        for finding, _ in report.findings:
            alike = (
                each for each in reversed(older) if _is_same(each, finding, report.run_times_s)
            )
            row = {"is_open": True, "finding": msgspec.json.encode(finding).decode()}
            if alert := next(alike, None):
                older.remove(alert)
                connection.execute(alerts.update().where(alerts.c.id == alert.id), row)
                current.append(replace(alert, is_open=True, finding=finding))
            else:
                row |= names | {"is_accepted": False, "is_notified": False}
                added = connection.execute(alerts.insert().returning(alerts), row).mappings().one()
                current.append(Alert(**{**added, "finding": finding}))
        checked = {"last_checked": stream.last_added, "tolerance": tolerance}
        connection.execute(streams.update().where(streams.c.id == stream.id), checked)
    return current


def mark_notified(engine: sa.Engine, numbers: Sequence[int]) -> None:
    with write_transaction(engine) as connection:
        connection.execute(alerts.update().where(alerts.c.id.in_(numbers)), {"is_notified": True})


def accept(engine: sa.Engine, numbers: Sequence[int]) -> None:
    with write_transaction(engine) as connection:
        for number in numbers:
            chosen = alerts.update().where(alerts.c.id == number)
            if not connection.execute(chosen, {"is_accepted": True}).rowcount:
                raise InputError(f"There is no alert {number}. history check lists them.")


def _is_same(alert: Alert, now: Finding, times_s: Sequence[float]) -> bool:
    """Tell whether a finding is the one that an earlier check stored as this alert."""
    then = alert.finding
    if (then.trouble, then.signature) != (now.trouble, now.signature):
        return False
    if not (then.bad and now.bad):
        return then.good == now.good
    if alert.is_accepted and not now.cases.keys() <= then.cases.keys():
        return False
    first, second = (bisect.bisect_left(times_s, mark.at) for mark in (then.bad, now.bad))
    # A step that was seen in one segment alone has a wider range, which may narrow later.
    overlaps = bool(
        then.good and now.good and max(then.good.at, now.good.at) < min(then.bad.at, now.bad.at)
    )
    is_near = now.trouble == "step" and (overlaps or abs(first - second) <= MAX_OFFSET_RUNS)
    is_ongoing = now.trouble == "drift" and alert.is_open
    shares_cases = not then.cases.keys().isdisjoint(now.cases)
    return first == second or (shares_cases and (is_near or is_ongoing))

"""Alerts: findings that are remembered, so that each cause is announced once."""

import bisect
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.database.engine import writing
from speedstats.database.tables import alerts, streams
from speedstats.history.grouped_changes import NEIGHBOURS, Report
from speedstats.history.records import Alert, Finding, Stream


def alerts_where(connection: sa.Connection, *conditions: "sa.ColumnElement[bool]") -> list[Alert]:
    rows = connection.execute(sa.select(alerts).where(*conditions).order_by(alerts.c.id)).mappings()
    return [
        Alert(**{**row, "finding": msgspec.json.decode(row["finding"], type=Finding)})
        for row in rows
    ]


def open_alerts(connection: sa.Connection) -> list[Alert]:
    return alerts_where(connection, alerts.c.is_open)


def accepted_in(connection: sa.Connection, stream: Stream) -> list[Finding]:
    own = alerts.c.branch == stream.branch, alerts.c.configuration == stream.configuration
    found = alerts_where(connection, alerts.c.is_accepted, alerts.c.is_open, *own)
    return [alert.finding for alert in found]


def reconcile(engine: sa.Engine, report: Report, tolerance: float | None) -> list[Alert]:
    """The alert of each finding. Those without a finding are closed."""
    stream = report.stream
    names = {"branch": stream.branch, "configuration": stream.configuration}
    with writing(engine) as connection:
        older = alerts_where(connection, *(alerts.c[key] == name for key, name in names.items()))
        connection.execute(alerts.update().filter_by(**names), {"is_open": False})
        current = []
        for finding, _ in report.findings:
            alike = (each for each in reversed(older) if _is_same(each, finding, report.times_s))
            row = {"is_open": True, "finding": msgspec.json.encode(finding).decode()}
            if alert := next(alike, None):
                older.remove(alert)
                connection.execute(alerts.update().where(alerts.c.id == alert.id), row)
                current.append(replace(alert, is_open=True, finding=finding))
            else:
                fresh = {"is_accepted": False, "is_notified": False}
                added = connection.execute(
                    alerts.insert().returning(alerts.c.id), names | row | fresh
                )
                current += alerts_where(connection, alerts.c.id == added.scalar_one())
        checked = {"last_checked": stream.last_added, "tolerance": tolerance}
        connection.execute(streams.update().where(streams.c.id == stream.id), checked)
    return current


def mark_notified(engine: sa.Engine, alert: Alert) -> None:
    with writing(engine) as connection:
        connection.execute(alerts.update().where(alerts.c.id == alert.id), {"is_notified": True})


def accept(engine: sa.Engine, numbers: Sequence[int]) -> None:
    with writing(engine) as connection:
        for number in numbers:
            chosen = alerts.update().where(alerts.c.id == number)
            if not connection.execute(chosen, {"is_accepted": True}).rowcount:
                raise InputError(f"There is no alert {number}. history check lists them.")


def _is_same(alert: Alert, now: Finding, times_s: Sequence[float]) -> bool:
    then = alert.finding
    if (then.trouble, then.signature) != (now.trouble, now.signature):
        return False
    if not (then.bad and now.bad):
        return then.good == now.good
    if alert.is_accepted and not now.cases.keys() <= then.cases.keys():
        return False
    first, second = (bisect.bisect_left(times_s, mark.at) for mark in (then.bad, now.bad))
    is_near = abs(first - second) <= NEIGHBOURS if now.trouble == "step" else False
    is_shared = bool(then.cases.keys() & now.cases.keys())
    return first == second or (
        is_shared and (is_near or (now.trouble == "drift" and alert.is_open))
    )

"""Accepting an alert as an intended change, and undoing that."""

import time
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.database.engine import write_transaction
from speedstats.database.tables import alerts
from speedstats.history.alerts import find_alert
from speedstats.history.points import storable
from speedstats.history.records import Acceptance, Alert

MAX_REASON_CHARACTERS = 1000


def accept(engine: sa.Engine, numbers: Sequence[int], reason: str = "") -> None:
    """Accept the alerts at their present sizes."""
    if len(reason) > MAX_REASON_CHARACTERS:
        raise InputError(
            f"The reason has more than {MAX_REASON_CHARACTERS:,} characters. Shorten it."
        )
    reason = storable(without_secrets(reason.strip()))
    with write_transaction(engine) as connection:
        for alert in [_existing(connection, number) for number in numbers]:
            kept = alert.acceptance.reason if alert.acceptance else ""
            given = Acceptance(at=time.time(), reason=reason or kept, speeds=alert.finding.cases)
            row = {"is_accepted": True, "acceptance": msgspec.json.encode(given).decode()}
            connection.execute(alerts.update().where(alerts.c.id == alert.id), row)


def reopen(engine: sa.Engine, numbers: Sequence[int]) -> None:
    with write_transaction(engine) as connection:
        for alert in [_existing(connection, number) for number in numbers]:
            row = {"is_accepted": False, "acceptance": None}
            connection.execute(alerts.update().where(alerts.c.id == alert.id), row)


def _existing(connection: sa.Connection, number: int) -> Alert:
    if not (alert := find_alert(connection, number)):
        raise InputError(f"There is no alert {number}. history check lists them.")
    return alert

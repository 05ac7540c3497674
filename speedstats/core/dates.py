"""Reading dates as people and tools write them. A time without a zone counts as UTC."""

import re
import warnings
from collections.abc import Iterable
from datetime import datetime, timezone

from speedstats.core.errors import InputError

_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
"""A text that gives two dates under these defaults lacks its year, month or day."""


def parse_date(text: str) -> str:
    return parse_dates([text])[text]


def parse_dates(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to ISO 8601 in UTC. One order of day and month must fit them all."""
    distinct = sorted({*texts} - {""})
    month_first, day_first = ({t: _parse(t, order) for t in distinct} for order in (False, True))
    if unread := [text for text in distinct if not month_first[text]]:
        raise InputError(f"{unread[0][:50]!r} is not a whole date. Write it like 2026-03-31.")
    differing = [text for text in distinct if month_first[text] != day_first[text]]
    # The parser ignores the order that was asked for if a number is too large to be a month.
    orders = {int(lead[1]) > 12 for text in {*distinct} - {*differing} if (lead := _telling(text))}
    if differing and len(orders) != 1:
        raise InputError(
            f"the date {differing[0][:50]} is ambiguous: its day or its month may come first. "
            "Write the year first, like 2026-03-31."
        )
    return {"": "", **(day_first if orders == {True} else month_first)}


def _telling(text: str) -> re.Match[str] | None:
    """Match a date such as 13/04/2026, whose numbers show which of them is the day."""
    found = re.match(r"(\d\d?)[./-](\d\d?)[./-]", text)
    return found if found and int(found[1]) != int(found[2]) else None


def _parse(text: str, is_day_first: bool) -> str:
    from dateutil import parser

    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), timezone.utc).isoformat()
    is_day_first &= not re.match(r"\d{4}", text)  # After a year, the month always comes first.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", parser.UnknownTimezoneWarning)
            found, other = (parser.parse(text, default=d, dayfirst=is_day_first) for d in _DEFAULTS)
        zoned = found if found.tzinfo else found.replace(tzinfo=timezone.utc)
        return (
            zoned.astimezone(timezone.utc).isoformat(timespec="seconds") if found == other else ""
        )
    except parser.UnknownTimezoneWarning:
        raise InputError(
            f"the time zone of {text[:50]!r} is not known. Write its offset, like -08:00."
        ) from None
    except (ValueError, ArithmeticError):
        return ""

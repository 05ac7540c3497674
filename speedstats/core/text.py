"""Plain text: making users' text harmless, and counting in words."""

import re
from collections.abc import Sequence

ANSI_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Control characters, those that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# In a name or a log, these could pass for a verdict.
_MARKER = re.compile("[✓✔✅☑✖✗✘❌❎❓❔]\ufe0f?")
_NAME_CHARACTERS = 60
_LOG_LINES = 15
_LOG_LINE_CHARACTERS = 300


def one_line(text: str) -> str:
    """Return the text on one line, with nothing that a terminal would act on."""
    text = " ".join(text.split())
    return text if text.isascii() and text.isprintable() else _printable(text)


def log_tail(log: str) -> tuple[str, ...]:
    """Return the last lines of a log without control characters, but still indented."""
    lines = [line for line in log.splitlines() if line.strip()][-_LOG_LINES:]
    return tuple(clipped(_printable(line.expandtabs(4)), _LOG_LINE_CHARACTERS) for line in lines)


def printable_log(log: str) -> str:
    return "\n".join(_printable(line.expandtabs(4)) for line in log.splitlines())


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Sequence[str], most: int, characters: int = _NAME_CHARACTERS) -> str:
    """List names as in `a, b and 3 more`."""
    shown = ", ".join(clipped(name, characters) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def abridged(text: str, most: int) -> str:
    """Leave out the middle of a long text. A name or an error often differs only at its end."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def sentence(text: str) -> str:
    """Add a full stop, unless the text is empty or already ends a sentence."""
    text = text.strip()
    return text if not text or text.endswith((".", "!", "?", "…")) else f"{text}."


def _printable(text: str) -> str:
    return _MARKER.sub("?", _UNPRINTABLE.sub("?", ANSI_ESCAPE.sub("", text)))

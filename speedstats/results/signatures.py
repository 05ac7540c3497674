"""A signature is a failure's message without the parts that vary between occurrences."""

import re

from speedstats.core.text import ANSI_ESCAPE, abridged

MAX_CHARACTERS = 500
_FIRST_RELEASE_CHARACTERS = 160
# The order matters, because paths and addresses contain numbers.
_REPLACEMENTS = (
    (ANSI_ESCAPE, ""),
    (re.compile(r"^(Rank \d+|\d+ ranks|The worker) (raised )?"), ""),
    (re.compile(r"\w+://\S+"), "<url>"),
    (
        re.compile(r"(?<![\w.])(?:~|\.{1,2}|[\w.-]+(?=(?:/[\w.+@-]+)+\.\w))?(?:/[\w.+@-]+)+/?"),
        "<path>",
    ),
    (re.compile(r"\b0x[0-9a-fA-F]+\b|\b(?=[a-f-]*\d)[0-9a-f][0-9a-f-]{7,}\b"), "N"),
    (
        re.compile(
            r"(?<![\w.])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?(?: ?(?:[kKMGT]i?B|bytes|ms|[smh])\b)?"
        ),
        "N",
    ),
    (re.compile(r"\bN(?:(?:, ?| ?[x×] ?)(?:N|\d+))+"), "N"),
)
_ERROR_CODE = re.compile(r"\b[A-Z]+_(?:ERROR|STATUS|RESULT)_[A-Z_]+\b")


def signature(message: str) -> str:
    text = message.strip().partition("\n")[0]
    for pattern, placeholder in _REPLACEMENTS:
        text = pattern.sub(placeholder, text[: 10 * MAX_CHARACTERS])
    # What follows the first sentence is advice, which changes between releases.
    first, _, rest = text.partition(". ")
    if (code := _ERROR_CODE.search(rest)) and not _ERROR_CODE.search(first):
        first += f" ({code[0]})"
    return abridged(first.rstrip("."), MAX_CHARACTERS)


def is_same_signature(stored: str, now: str) -> bool:
    """The first release kept only the start of a long signature."""
    return stored == (now[: len(stored)] if len(stored) == _FIRST_RELEASE_CHARACTERS else now)

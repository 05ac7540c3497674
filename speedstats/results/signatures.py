"""A failure's message without what varies from one occurrence to the next."""

import re

MOST_CHARACTERS = 160
# In order, since a path or an address holds numbers.
_VARYING = (
    (re.compile(r"\x1b\[[0-9;]*m"), ""),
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
    for pattern, stand_in in _VARYING:
        text = pattern.sub(stand_in, text[: 10 * MOST_CHARACTERS])
    # What follows the first sentence is advice, which changes between releases.
    first, _, rest = text.partition(". ")
    if (code := _ERROR_CODE.search(rest)) and not _ERROR_CODE.search(first):
        first += f" ({code[0]})"
    return first.rstrip(".")[:MOST_CHARACTERS]

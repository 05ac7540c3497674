"""A failure's message without what varies from one occurrence to the next."""

import re

MOST_CHARACTERS = 160
# In order, since a path or an address holds numbers.
_VARYING = (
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


def signature(message: str) -> str:
    text = message.strip().partition("\n")[0]
    for pattern, stand_in in _VARYING:
        text = pattern.sub(stand_in, text[: 10 * MOST_CHARACTERS])
    # What follows the first sentence is advice, which changes between releases.
    return text.partition(". ")[0].rstrip(".")[:MOST_CHARACTERS]

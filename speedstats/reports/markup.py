"""GitHub's Markdown, written so that users' text stays text."""

import functools
import html
import re
from collections.abc import Sequence

from speedstats.core.text import clipped, one_line

SUMMARY_BYTES = 900_000
"""A job summary takes 1 MiB."""
MOST_CHARACTERS = 1000
_CELL_CHARACTERS = 200
_RULES = {"left": ":--", "right": "--:"}
# An underscore inside a word is not markup, and parameter names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_SIGN = re.compile(r"^\\(?=[-+])")
"""It starts no list inside a table."""
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub makes links of mentions, issues and addresses, and emoji of :names:, even when escaped.
_LINK_START = re.compile(
    r"@|[#!](?=\d)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)|:(?=[\w+-]+:)", re.IGNORECASE
)
_ZERO_WIDTH_SPACE = "\u200b"


def escape(text: str, most: int = MOST_CHARACTERS) -> str:
    """Text that renders as itself, on one line, and that notifies nobody."""
    text = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", unlinked(text, most)))
    return html.escape(text, quote=False)


def unlinked(text: str, most: int) -> str:
    """For an issue's title, where there is no markup but mentions still count."""
    return _LINK_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", one_line(clipped(text, most)))


def grid(
    titles: Sequence[str],
    rows: Sequence[Sequence[str]],
    alignments: Sequence[str] = (),
    *,
    is_marked: bool = False,
) -> str:
    """A table. The first column of a marked one holds markers, which are not users' text."""
    if not rows:
        return ""
    cell = functools.cache(lambda text: _SIGN.sub("", escape(text, _CELL_CHARACTERS)))
    rules = [_RULES[each] for each in alignments or ["left"] * len(titles)]
    body = ([*row[:is_marked], *map(cell, row[is_marked:])] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (map(cell, titles), rules, *body))


def blocks(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines if line)


def folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def code(lines: Sequence[str]) -> str:
    # Other bots find their comments by such an opening, wherever it stands.
    text = "\n".join(lines).replace("<!--", f"<!{_ZERO_WIDTH_SPACE}--")
    # GitHub's renderer counts a fence only up to 255, so a longer run would close any.
    text = text.replace("`" * 20, "`" * 20 + _ZERO_WIDTH_SPACE)
    fence = "`" * (max(map(len, ["``", *re.findall("`+", text)])) + 1)
    return f"{fence}text\n{text}\n{fence}" if text else ""

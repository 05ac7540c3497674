"""Writing GitHub's Markdown, with users' text escaped so that it cannot act as markup."""

import functools
import html
import re
from collections.abc import Sequence

from speedstats.core.text import clipped, one_line

SUMMARY_BYTES = 900_000
"""GitHub limits a job summary to 1 MiB."""
_MAX_CHARACTERS = 1000
_CELL_CHARACTERS = 200
_ALIGNMENT_RULES = {"left": ":--", "right": "--:"}
# An underscore inside a word is not markup, and parameter names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_SIGN = re.compile(r"^\\(?=[-+])")
"""In a table cell a leading sign cannot start a list, so it needs no escape."""
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub makes links of mentions, issues and addresses, and emoji of :names:, even when escaped.
_LINK_START = re.compile(
    r"@|[#!](?=\d)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)|:(?=[\w+-]+:)", re.IGNORECASE
)
_ZERO_WIDTH_SPACE = "\u200b"


def escape(text: str, most: int = _MAX_CHARACTERS) -> str:
    """Return text that renders as itself, on one line, and that notifies nobody."""
    text = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", disable_links(text, most)))
    return html.escape(text, quote=False)


def disable_links(text: str, most: int) -> str:
    """Disable mentions and links only. An issue's title has no markup, but mentions work there."""
    return _LINK_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", one_line(clipped(text, most)))


def grid(
    titles: Sequence[str],
    rows: Sequence[Sequence[str]],
    alignments: Sequence[str] = (),
    raw_columns: int = 0,
) -> str:
    """Return a table. The first `raw_columns` columns hold our markers and are not escaped."""
    if not rows:
        return ""
    cell = functools.cache(lambda text: _SIGN.sub("", escape(text, _CELL_CHARACTERS)))
    rules = [_ALIGNMENT_RULES[each] for each in alignments or ["left"] * len(titles)]
    body = ([*row[:raw_columns], *map(cell, row[raw_columns:])] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (map(cell, titles), rules, *body))


def blocks(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def overflow(items: Sequence[object], most: int) -> str:
    return f"There is no room for {len(items) - most} more." if len(items) > most else ""


def bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines if line)


def folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def code(lines: Sequence[str]) -> str:
    # Other bots find their comments by an HTML comment, even one inside a code block.
    text = "\n".join(lines).replace("<!--", f"<!{_ZERO_WIDTH_SPACE}--")
    # GitHub's renderer counts a fence only up to 255, so a longer run would close any.
    text = text.replace("`" * 20, "`" * 20 + _ZERO_WIDTH_SPACE)
    fence = "`" * (max(map(len, ["``", *re.findall("`+", text)])) + 1)
    return f"{fence}text\n{text}\n{fence}" if text else ""

"""GitHub's Markdown, written so that users' text stays text."""

import html
import re
from collections.abc import Sequence

from speedstats.reports.text import one_line

MOST_CHARACTERS = 1000
# An underscore inside a word is not markup, and parameter names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub makes links of mentions, issues and addresses, and emoji of :names:, even when escaped.
_LINK_START = re.compile(
    r"@|[#!](?=\d)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)|:(?=[\w+-]+:)", re.IGNORECASE
)
_ZERO_WIDTH_SPACE = "\u200b"


def escape(text: str, most: int = MOST_CHARACTERS) -> str:
    """Text that renders as itself, on one line, and that notifies nobody."""
    text = one_line(text if len(text) <= most else f"{text[:most]}…")
    text = _LINK_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
    text = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))
    return html.escape(text, quote=False)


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

"""The pipe tables of GitHub's Markdown. Tables with the same titles are joined."""

import re

from speedstats.core.errors import InputError
from speedstats.formats.tables.sheet import Sheet

_RULE = re.compile(r"^[ \t]*\|?(?:[ \t]*:?-+:?[ \t]*\|)+(?:[ \t]*:?-+:?)?[ \t]*\r?$", re.MULTILINE)
_EMPHASIS = re.compile(r"(\*\*|`)(.+)\1")


def parse(text: str) -> Sheet | None:
    if "|" not in text or not _RULE.search(text := re.sub(r"\r\n?", "\n", text)):
        return None
    lines = text.split("\n")
    titles: list[str] = []
    rows, is_inside = [], False
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if "|" not in line:
            is_inside = False
        elif _RULE.match(following):
            if titles and _cells(line) != titles:
                raise InputError(
                    f"line {number} starts a table with other columns. Keep one table in the file."
                )
            titles, is_inside = _cells(line), True
        elif is_inside and not _RULE.match(line):
            if len(cells := _cells(line)) != len(titles):
                raise InputError(
                    f"line {number} has {len(cells)} cells under {len(titles)} titles. Fix it."
                )
            rows.append((number, cells))
    return Sheet(titles=tuple(titles), rows=tuple(rows), delimiter="|") if titles else None


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    cells = (cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", inner))
    return [_EMPHASIS.sub(r"\2", cell) for cell in cells]

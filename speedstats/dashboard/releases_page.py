"""Builds the releases page: the decision, what blocks it, and the table."""

from typing import Any

import sqlalchemy as sa

from speedstats.dashboard.paging import PER_PAGE, NoSuchPage
from speedstats.history import release_text, releases
from speedstats.history.release_rules import TONES, Cell

_MAX_RELEASES, _MAX_CHOICES, _MAX_BLOCKERS = 4, 12, 20


def page_data(connection: sa.Connection, against: str | None) -> dict[str, Any]:
    known = releases.versions(connection)
    finals = [each for each in known[:-1] if not each.is_prerelease] or known[:-1]
    if against and against not in map(str, known):
        raise NoSuchPage
    if not (against or finals):
        return {}
    table = releases.release_table(connection, against or str(finals[-1]), limit=_MAX_RELEASES)
    tones = [TONES[decision] for decision, _ in table.decisions.values()] or ["unsure"]
    blockers = table.blockers
    return {
        "against": table.against,
        "choices": [*map(str, known)][-_MAX_CHOICES:],
        "versions": table.versions,
        "decisions": [*zip(tones, release_text.decision_lines(table), strict=True)][::-1],
        "blockers": [(s.name, name, _cell(c)) for s, name, c in blockers[:_MAX_BLOCKERS]],
        "more_blockers": len(blockers[_MAX_BLOCKERS:]),
        "sheets": [
            {
                "name": sheet.name,
                "count": len(sheet.rows),
                "rows": [
                    (name, [_cell(cell) for cell in cells])
                    for name, cells in sheet.worst_first[:PER_PAGE]
                ],
            }
            for sheet in table.sheets
        ],
    }


def _cell(cell: Cell) -> dict[str, Any]:
    return {
        "text": release_text.cell_text(cell._replace(marker=None)),
        "marker": cell.marker,
        "run": cell.run,
    }

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.history.nights import add, night
from tests.stored import command


@pytest.mark.parametrize("is_reworded", [False, True])
def test_a_public_chart_shows_no_value_of_the_references_variables(db, is_reworded):
    first, second = night(0, 1), night(1, 1)
    env = {"odd.name": "private", "FLAGS": "a · private.\nprivate"}
    add(db, first, replace(second, baseline=replace(second.baseline, env=env)))
    if is_reworded:
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("UPDATE segments SET description = replace(description, '=', ':')")
    assert "private" in command("history", "show", "resnet18").out
    assert command("history", "export", "site", "--format", "site").status == 0
    ((_, _, text),) = json.loads(Path("site/data/series/1.json").read_text())["marks"]
    assert "private" not in text and "2.13.0" in text
    assert ("workload w" in text) != is_reworded

"""Time the history's commands and pages with one year and ten years of 2,000 nightly cases."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click
import sqlalchemy as sa
from tabulate import tabulate

from speedstats.dashboard.site import SECTIONS
from speedstats.database import tables
from speedstats.database.engine import open_database, write_transaction
from speedstats.history import queries
from speedstats.results import store
from tests.forges import servers
from tests.history.nights import add, night
from tests.history.serving import get, serving
from tests.running import SPEEDSTATS

MODELS = [f"net{number}" for number in range(1000)]
REAL_NIGHTS = 12
_COPY_POINTS = """
INSERT INTO points SELECT p.series, r.id, 'ok', p.is_excused, p.segment,
    ((p.series * 7919 + r.id * r.id * 104729) % 2003 - 1001) / 100000.0, p.low, p.high, NULL
FROM points p CROSS JOIN runs r WHERE p.run = 1 AND r.id > :after ORDER BY 1, 2
"""


def speed(model: str, number: int) -> float | str:
    if number > 9 and model.endswith("00"):
        return "Out of memory"
    return 1 - number / 50 if model == "net1" else 1


def lengthen(place: str, nights: int) -> None:
    """Insert earlier nights directly into the tables, because adding each would take hours."""
    engine = open_database(place)
    with write_transaction(engine) as connection:
        runs = queries.runs_of(connection, 1)
        newest = connection.scalar(sa.func.max(tables.runs.c.id))
        first = {key: value for key, value in vars(runs[0]).items() if key != "id"}
        rows = [
            first | {"key": f"{len(runs)}x{n}", "at": runs[0].at - n * 86400}
            for n in range(nights - len(runs), 0, -1)
        ]
        connection.execute(tables.runs.insert(), rows)
        connection.execute(sa.text(_COPY_POINTS), {"after": newest})
        if engine.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    engine.dispose()


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.monotonic()
        work()
        times.append(time.monotonic() - started)
    return statistics.median(times)


def history(*arguments: str) -> None:
    done = subprocess.run([*SPEEDSTATS, "history", *arguments], stdout=subprocess.DEVNULL)
    if done.returncode > 1:
        raise SystemExit(done.returncode)


def measure(place: str, nights: int, key: str) -> dict[str, float]:
    lengthen(place, nights)
    files = [f"{nights}-{n}.json" for n in range(3)]
    for name in files:
        store.save(replace(night(REAL_NIGHTS, REAL_NIGHTS, speed, MODELS), run_id=name), Path(name))
    found = {"add, s": seconds(lambda: history("add", files.pop()), len(files))}
    found["check, s"] = seconds(lambda: history("check"))
    with serving("--public") as link:
        base = link.partition("?")[0]

        def page_ms(path: str) -> float:
            if isinstance(status := get(base + path), int):
                raise SystemExit(f"{path} answered {status}.")
            return 1000 * seconds(lambda: get(base + path), 5)

        paths = [*SECTIONS, f"runs/{key}.html", "alerts/1.html", "runs.html?q=2.15"]
        paths += [f"compare.html?from=2.14.0&to={key}", "releases/2.14.0.html"]
        paths += ["data/streams/1.json", "data/suites/1.json", "data/series/3.json"]
        return found | {f"{path.replace(key, 'KEY')}, ms": page_ms(path) for path in paths}


@click.command(help=__doc__)
@click.option("--years", type=int, multiple=True, default=(1, 10), show_default=True)
def main(years: tuple[int, ...]) -> None:
    columns = {}
    for name in ("SQLite", "PostgreSQL"):
        with contextlib.ExitStack() as stack:
            os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
            place = "db" if name == "SQLite" else stack.enter_context(servers.postgres())
            os.environ["SPEEDSTATS_DB"] = place
            keys = add(place, *(night(n, REAL_NIGHTS, speed, MODELS) for n in range(REAL_NIGHTS)))
            for version in ("2.14.0", "2.15.0rc1"):
                add(place, night(1, REAL_NIGHTS, speed, MODELS), version=version, branch=version)
            for nights in sorted(365 * each for each in years):
                columns[f"{name}, {nights}"] = measure(place, nights, keys[-1])
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    print(tabulate(rows, ["", *columns], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()

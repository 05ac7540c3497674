"""What holds for every format. `UPDATE_GOLDEN=1 pytest tests/reports` rewrites the golden files."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from speedstats.core.errors import InputError
from speedstats.reports.formats import FORMATS, render
from speedstats.results.records import Interval, Measurement, Metric, Notice, Result, Side
from tests.reports import examples

GOLDEN = Path(__file__).parent / "golden"
HOSTILE = "=1+1 \x1b[31m\x9b\u202e[red]x[/] <img src=x> @team #12 a|b\n# title ``` https://a.test"
SPARSE = {
    "minimal": msgspec.convert(examples.minimal_document(), Result),
    "no cases": examples.result(outcome="error"),
    "added": examples.result(examples.unjudged(1, verdict="added", baseline=None)),
    "no value": examples.result(examples.case(candidate=Measurement(status="ok"), params={})),
    "extremes": examples.result(
        examples.case(
            candidate=examples.timed(0), relative_speed=Interval(estimate=1e-300, low=0, high=1e300)
        )
    ),
    "not a time": examples.result(
        examples.case(
            metric=Metric(name="throughput", better="higher"),
            candidate=Measurement(status="ok", value=12, unit="images/s"),
        )
    ),
}


def hostile():
    return examples.result(
        examples.case(id=HOSTILE, workload=HOSTILE, params={HOSTILE: HOSTILE}),
        examples.crashed(HOSTILE, HOSTILE),
        candidate=Side(target=HOSTILE, framework=HOSTILE, env={HOSTILE: HOSTILE}),
        warnings=(Notice(code="x", message=HOSTILE),),
        command=HOSTILE,
    )


@pytest.mark.parametrize("name", FORMATS)
def test_golden_file(name):
    golden, text = GOLDEN / f"{name}.txt", render(examples.eventful(), name)
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(text, encoding="utf-8")
    assert text == golden.read_text(encoding="utf-8")
    assert "steady" in text.lower()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("result", SPARSE.values(), ids=SPARSE)
def test_sparse_results_render(result, name):
    text = render(result, name)
    assert name == "json" or "allocator" in text.lower()
    assert "None" not in text
    assert text.endswith("\n")


@pytest.mark.parametrize("name", FORMATS)
def test_no_control_character_gets_through(name):
    assert not set(render(hostile(), name)) & {"\x1b", "\x9b", "\u202e"}


def test_the_terminal_shows_brackets_as_they_are():
    assert "[red]x[/]" in render(hostile(), "terminal")


def test_markdown_holds_no_markup_of_the_users():
    # A log or command with three backticks in it is fenced by four.
    pieces = render(hostile(), "markdown").split("````")
    assert len(pieces) == 5
    prose = "".join(pieces[::2])
    for markup in ["<img", "@team", "#12", "a|b", "[red]", "\n# title", "```", "https://"]:
        assert markup not in prose


def test_csv_holds_no_formula():
    titles, first, second = csv.reader(io.StringIO(render(hostile(), "csv")))
    assert first[0].startswith("'=1+1")
    assert len(titles) == len(first) == len(second)
    assert not [cell for cell in titles + first + second if cell.startswith(tuple("=+-@"))]


def test_an_unknown_format_lists_the_known():
    with pytest.raises(InputError, match="terminal, markdown"):
        render(examples.eventful(), "pdf")


def test_the_commands_import_no_heavy_library_until_they_run():
    code = "import sys, speedstats.cli.report, speedstats.cli.validate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "tabulate", "msgspec", "jsonschema_rs", "jsonschema"} & set(loaded)


def test_csv_keeps_the_notes_that_call_for_nothing():
    busy = Notice(code="busy", message="It was busy.")
    assert "It was busy." in render(examples.revisions(examples.slower(warnings=(busy,))), "csv")

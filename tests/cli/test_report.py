import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.reports.formats import FORMATS, render
from speedstats.results.store import save
from tests.reports import examples

COMMAND = [sys.executable, "-m", "speedstats", "report"]


@pytest.fixture
def path(tmp_path):
    save(examples.eventful(), tmp_path / "result.json")
    return str(tmp_path / "result.json")


@pytest.mark.parametrize("name", FORMATS)
def test_prints_the_format_and_exits_0_whatever_the_outcome(path, name):
    run = CliRunner().invoke(main, ["report", path, "--format", name])
    assert (run.exit_code, run.stdout) == (0, render(examples.eventful(), name))


def test_json_keeps_unknown_fields(tmp_path):
    document = examples.minimal_document() | {"later": {"a": 1}}
    (tmp_path / "r.json").write_text(json.dumps(document))
    run = CliRunner().invoke(main, ["report", str(tmp_path / "r.json"), "--format", "json"])
    assert json.loads(run.stdout) == document


def test_a_missing_file_exits_2(tmp_path):
    run = CliRunner().invoke(main, ["report", str(tmp_path / "absent.json")])
    assert (run.exit_code, run.stdout) == (2, "")
    assert "does not exist" in run.stderr


@pytest.mark.parametrize(("name", "marker"), [("terminal", "!!"), ("classic", "❌")])
def test_an_ascii_locale(path, name, marker):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    assert marker in subprocess.check_output([*COMMAND, path, "--format", name], env=env).decode()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_turned_off(path, no_color, coloured):
    reader, writer = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    shown = b""
    with subprocess.Popen([*COMMAND, path], stdout=writer, env=env):
        os.close(writer)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    assert b"1 new failure" in shown
    assert (b"\x1b[31m" in shown) == coloured

"""Help, completion, and output in a narrow terminal, a pipe and an ASCII locale."""

import os
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from speedstats.reports import terminal
from speedstats.results import store
from tests.history.nights import add_nights, eventful
from tests.reports import examples
from tests.running import SPEEDSTATS, write
from tests.stored import command, optim, save, torchbench

pytestmark = pytest.mark.usefixtures("in_tmp")


def paths(group=main, above=()):
    yield above
    for name, each in group.commands.items():
        yield from (
            paths(each, (*above, name)) if isinstance(each, click.Group) else [(*above, name)]
        )


@pytest.mark.parametrize("path", [*paths()], ids=" ".join)
def test_every_help_has_an_example_and_is_ascii(path):
    out = command(*path, "--help").out
    assert " ".join(["speedstats", *path]) in out.partition("Example")[2] and out.isascii()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("hist", "plain,history"),
        ("history rele", "plain,release"),
        ("compare --tol", "plain,--tolerance"),
        ("compare resnet5", "plain,resnet50"),
        ("compare mod", "file,mod"),
        ("compare --device cu", "plain,cuda"),
        ("compare --suite mi", "plain,mine"),
        ("compare --baseline one", "plain,oneflow"),
    ],
)
def test_completion(typed, offered):
    write("suites.mine.matrix.workload = 'resnet18'", "speedstats.toml")
    words = {"COMP_WORDS": f"speedstats {typed}", "COMP_CWORD": str(len(typed.split()))}
    env = {"_SPEEDSTATS_COMPLETE": "bash_complete", **words}
    assert CliRunner().invoke(main, prog_name="speedstats", env=env).output.split() == [offered]


def test_a_table_that_is_too_wide_is_stacked():
    text = terminal.render(examples.eventful(), terminal.Screen(width=44))
    assert max(map(len, text.splitlines())) <= 44
    assert "batch 8: same" in text and "1.152" in text
    fitted = terminal.fit_to_screen("key  " + "a long outcome " * 9, terminal.Screen(width=44))
    assert max(map(len, fitted.splitlines())) <= 44


@pytest.mark.parametrize(
    "words",
    [
        "report r.json",
        "diff a b",
        "history check",
        "history list",
        "history release --against 2.13",
    ],
)
def test_a_pipe_in_an_ascii_locale_gets_plain_ascii(words):
    store.save(examples.eventful(), Path("r.json"))
    save(torchbench(optim()), "a")
    save(torchbench(optim(times=lambda name: "err" if "SGD" in name else 2)), "b")
    add_nights("db", range(17, 40), eventful)
    plain = {"LC_ALL": "C", "PYTHONUTF8": "", "SPEEDSTATS_DB": "db"}
    done = subprocess.run(
        [*SPEEDSTATS, *words.split()], env=os.environ | plain, capture_output=True
    )
    assert done.stdout and done.stdout.isascii() and not done.stderr
    assert b"\x1b" not in done.stdout and b"?" not in done.stdout.replace(b"??", b"")

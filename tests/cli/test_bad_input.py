import subprocess
import sys

import pytest

from tests.running import NO_FRAMEWORK, SPEEDSTATS, compare, write

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("resnet5", "Did you mean resnet50?"),
        ("gone.py:f", "No such file"),
        ("w.py", "Write w.py:NAME"),
        ("w.py:g", "It defines: f"),
        ("--candidate trch", "Did you mean torch?"),
        ("--device tpu", "'cpu', 'cuda'"),
        ("--input-shape 16x", "such as 16x3x224x224"),
        ("--input-shape 4x7", "BATCHx3xHEIGHTxWIDTH"),
        ("--image-size 16", "single value"),
        ("--world-size 0", "from 1 to 1024"),
        ("--world-size 1024", "for each core"),
        ("--suite optm", "Did you mean optim?"),
        ("--filter resnet18", "--filter matches no case"),
        ("--max-memory 2", "its unit"),
        ("--meta x", "KEY=VALUE"),
        ("gpt_mini --input-shape 2x3x8x8", "BATCHxTOKENS"),
        ("--execution compile --candidate-execution compile", "set both"),
        ("--candidate .", "need a git repository"),
        ("--batch-size 4,,2", "whole number"),
        ("--min-speed nan", "such as 1.1"),
        ("--tolerance 3", "% sign"),
        ("--budget 10", "its unit"),
        ("--candidate-env X", "NAME=VALUE"),
        ("--candidate-execution graph", "needs oneflow"),
        ("--out gone/result.json", "Cannot write gone/result.json"),
    ],
)
def test_bad_input_is_refused_before_anything_is_installed(arguments, words, in_tmp, monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_CACHE", str(in_tmp / "cache"))
    write("def f(): ...")
    run = compare(*arguments.split())
    assert (run.status, run.out, run.result) == (2, "", None)
    assert words in run.err
    assert not list(in_tmp.glob("cache/envs/*"))


@pytest.mark.parametrize(
    ("source", "workload", "words"),
    [
        ("def f(): return 3", "w.py:f", "f returned int"),
        ("def f(size): ...", "w.py:f", "needs no argument"),
        ("def f(): ...", "w:g", "It defines: f"),
        ("", "absent.module:f", "no module absent"),
    ],
)
def test_a_workload_of_no_known_form(source, workload, words):
    write(source)
    run = compare(workload, *NO_FRAMEWORK)
    assert (run.status, run.result) == (2, None)
    assert words in run.err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *SPEEDSTATS[1:], "compare", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not [name for name in ("numpy", "scipy", "psutil", "jsonschema") if name in imported]
